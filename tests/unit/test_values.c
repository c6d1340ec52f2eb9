/* Units, text, percentiles, cgroup paths, USDT operands and prologues. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "base/utf8.h"
#include "discover/cgroup.h"
#include "jvm/launcher.h"
#include "jvm/prologue.h"
#include "jvm/usdt.h"
#include "model/distribution.h"
#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OUTER "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define UID "1f3c5a7e-0000-4111-8222-9b8a7c6d5e4f"
#define UID_ "1f3c5a7e_0000_4111_8222_9b8a7c6d5e4f"
#define BARE "1f3c5a7e0000411182229b8a7c6d5e4f"

static struct arena arena;

TEST(durations_need_a_unit)
{
    static const char *const bad[] = {
        "", "5", "ms", "-1s", "1.s", "1e3ms", "5 s", "5sx", "99999999999999999999s", "9999999999h"};
    int64_t ns;

    assert_true(parse_duration("1.5ms", &ns) && ns == 1500000);
    assert_true(parse_duration("250us", &ns) && ns == 250000);
    assert_true(parse_duration("5m", &ns) && ns == 300 * SECOND);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_duration(bad[i], &ns));
}

TEST(durations_round_into_the_next_unit)
{
    assert_string_equal(brief_ns(999600).text, "1.0ms");
    assert_string_equal(brief_ns(99960000).text, "100ms");
    assert_string_equal(brief_ns(999600000).text, "1.00s");
    assert_string_equal(brief_ns(3725 * SECOND).text, "1h02m");
    assert_string_equal(brief_ns(UNKNOWN).text, "-");
}

TEST(times_survive_a_round_trip)
{
    int64_t ns;

    assert_true(parse_rfc3339("2026-03-01T15:30:00.000000042+01:00", &ns));
    assert_string_equal(rfc3339(ns).text, "2026-03-01T14:30:00.000000042Z");
    assert_false(parse_rfc3339("2026-03-01T15:30:00", &ns));
    assert_false(parse_rfc3339("9999-03-01T15:30:00Z", &ns));
}

TEST(any_bytes_become_valid_text)
{
    assert_string_equal(arena_copy(&arena, "caf\xc3\xa9 \xf0\x9f\x98\x80"),
                        "caf\xc3\xa9 \xf0\x9f\x98\x80");
    assert_string_equal(arena_text(&arena, "a\xc3\xa9", 2), "a\xef\xbf\xbd");
    assert_string_equal(arena_copy(&arena, "\xc0\xaf"), "\xef\xbf\xbd\xef\xbf\xbd");
    assert_int_equal(utf8_valid_prefix("\xed\xa0\x80", 3), 0);
}

TEST(percentiles_are_exact_and_then_close)
{
    struct percentiles percentiles = {0};

    assert_int_equal(percentile(&percentiles, 50), UNKNOWN);
    for (int64_t i = 1; i <= 100000; i++) {
        percentiles_add(&percentiles, i * 997);
        if (i == 200)
            assert_int_equal(percentile(&percentiles, 99), 198 * 997);
    }
    assert_true(labs(percentile(&percentiles, 50) - 50000L * 997) < 500L * 997);
    percentiles_add(&percentiles, INT64_MAX);
    assert_true(percentile(&percentiles, 100) > INT64_MAX / 100 * 99);
    percentiles_free(&percentiles);
}

TEST(cgroup_paths_give_container_pod_and_unit)
{
    static const char *const cases[][4] = {
        {"/docker/" ID, ID},
        {"/system.slice/docker-" ID ".scope", ID},
        {"/docker/" OUTER "/docker/" ID, ID},
        {"/kubepods/burstable/pod" UID "/" ID, ID, UID},
        {"/kubepods/pod" UID "/" ID "/child", ID, UID},
        {"/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod" UID_
         ".slice/cri-containerd-" ID ".scope",
         ID, UID},
        {"/kubepods.slice/kubepods-pod" BARE ".slice/docker-" ID ".scope", ID, BARE},
        {"/kubepods/pod" UID "/crio-" ID, ID, UID},
        {"/kubepods.slice/kubepods-pod" UID_ ".slice/crio-" ID ".scope/container", ID, UID},
        {"/kubepods/pod" UID "/crio-conmon-" ID, NULL, UID},
        {"/system.slice/containerd.service/kubepods-burstable-pod" UID_ ".slice:cri-containerd:" ID,
         ID, UID},
        {"/../../pod" UID "/" ID, ID, UID},
        {"/system.slice/my\\x2dapp.service", NULL, NULL, "my-app.service"},
        {"/user.slice/user-1000.slice/user@1000.service/app.slice/ide.service", NULL, NULL,
         "ide.service"},
        {"/lxc/web", "web"},
        {"/lxc.payload.web/system.slice/tomcat.service", "web", NULL, "tomcat.service"},
        {"/machine.slice/libpod-" ID ".scope", ID},
        {"/nomad/" UID ".web", UID ".web"},
        {"/nomad/share/" UID ".web", UID ".web"},
        {"/nomad.slice/share.slice/" UID ".my-task.scope", UID ".my-task"},
        {"/nomad.slice/docker-" ID ".scope", ID},
        {"/a/nomad.slice/" UID ".web.scope", UID ".web"},
        {"/nomad.slice/share.slice"},
        {"/other.slice/" UID ".web.scope"},
        {"/hadoop-yarn/container_e17_1410901177871_0001_01_000005",
         "container_e17_1410901177871_0001_01_000005"},
        {"/hadoop-yarn/container_1555684705367_0008_01_000001/" ID, ID},
        {"/container_pool"},
        {"/ecs/" BARE "/" BARE "-3054012820", BARE "-3054012820"},
        {"/ecs/" BARE "/" ID, ID},
        {"/ecstasks.slice/ecstasks-" BARE ".slice/docker-" ID ".scope", ID},
        {"/ecs/" BARE},
        {"/podcast/f" ID},
        {"/"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *listings[] = {
            arena_printf(&arena, "0::%s\n", cases[i][0]),
            arena_printf(&arena, "3:cpuset:/x\n2:cpu,cpuacct:%s\n0::/\n", cases[i][0])};

        for (size_t version = 0; version < 2; version++) {
            struct place info;

            assert_string_equal(cgroup_describe(listings[version], &info, &arena), cases[i][0]);
            assert_string_equal(or_else(info.container_id, "-"), or_else(cases[i][1], "-"));
            assert_string_equal(or_else(info.pod_uid, "-"), or_else(cases[i][2], "-"));
            assert_string_equal(or_else(info.unit, "-"), or_else(cases[i][3], "-"));
        }
    }
}

TEST(usdt_operands_are_located_or_unknown)
{
    static const struct {
        const char *text;
        int kind, index, value;
    } cases[] = {
        {"1@$1", ARGUMENT_CONSTANT, 0, 1},
        {"1@%dil", ARGUMENT_REGISTER, 14, 0},
        {"8@%r14 8@%r15", ARGUMENT_REGISTER, 1, 0},
        {"8@-176(%rbp) 4@%eax", ARGUMENT_MEMORY, 4, -176},
        {"8@x19 8@x0", ARGUMENT_REGISTER, 19, 0},
        {"8@[sp, 16] 8@x1", ARGUMENT_MEMORY, 31, 16},
        {"1@0", ARGUMENT_CONSTANT, 0, 0},
        {"8@8(%rax,%rbx,4)", ARGUMENT_UNKNOWN, 0, 0},
        {"8@name(%rip)", ARGUMENT_UNKNOWN, 0, 0},
        {"8@%xmm0", ARGUMENT_UNKNOWN, 0, 0},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct usdt_sites sites = {0};
        char note[128] = {1};
        int length = sprintf(note + 24, "hotspot%cgc__begin%c%s", 0, 0, cases[i].text);

        usdt_add_note(&sites, note, 24 + (size_t)length + 1, 0);
        assert_int_equal(usdt_count(&sites, HOOK_USDT_GC_BEGIN), 1);
        assert_int_equal(sites.items[0].argument_kind, cases[i].kind);
        assert_int_equal(sites.items[0].register_index, cases[i].index);
        assert_int_equal(sites.items[0].value, cases[i].value);
    }
}

TEST(probes_move_only_past_known_instructions)
{
    static const struct {
        uint8_t code[PROLOGUE_BYTES];
        size_t offset;
    } cases[] = {
        {{0x55}, 0},                                                        /* push */
        {{0xf3, 0x0f, 0x1e, 0xfa, 0x41, 0x54}, 4},                          /* endbr64; push */
        {{0x48, 0x8d, 0x05, 0x55, 0x90, 0x74, 0, 0x80, 0x38, 0, 0x74}, 10}, /* lea; cmpb; je */
        {{0x48, 0x8b, 0x07, 0xff, 0x60, 0x08, 0x55}, 0}, /* mov; jmp *; padding */
        {{0x48, 0x8b, 0x3f, 0x55}, 0},                   /* writes rdi */
        {{0xf3, 0x0f, 0x1e, 0xfa, 0xc3, 0x90}, 0},       /* returns */
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(cheapest_probe_offset(cases[i].code), cases[i].offset);
}

#define NAME_IN(words) or_else(name_in_command(words, sizeof(words), &arena), "?")

TEST(a_rival_jvm_is_named_by_its_class_or_jar_and_never_by_an_argument)
{
    assert_string_equal(NAME_IN("java\0-Dkey=secret\0-cp\0lib\0com.acme.Main\0secret"),
                        "com.acme.Main");
    assert_string_equal(NAME_IN("java\0-jar\0/opt/batch.jar\0secret"), "batch.jar");
    assert_string_equal(NAME_IN("java\0-p\0mods\0--module=shop/com.acme.Main"), "com.acme.Main");
    assert_string_equal(NAME_IN("java\0@options\0secret"), "?");
    assert_string_equal(NAME_IN("java\0-version"), "?");
}

RUN_TESTS(CASE(durations_need_a_unit), CASE(durations_round_into_the_next_unit),
          CASE(times_survive_a_round_trip), CASE(any_bytes_become_valid_text),
          CASE(percentiles_are_exact_and_then_close),
          CASE(cgroup_paths_give_container_pod_and_unit),
          CASE(usdt_operands_are_located_or_unknown),
          CASE(probes_move_only_past_known_instructions),
          CASE(a_rival_jvm_is_named_by_its_class_or_jar_and_never_by_an_argument))
