/* Names of pods and containers, paths in another root, addresses and queries. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/rooted.h"
#include "base/utf8.h"
#include "discover/cgroup_view.h"
#include "discover/engines.h"
#include "discover/kubelet.h"
#include "discover/selection.h"
#include "jvm/process.h"
#include "model/place.h"
#include "serve/address.h"
#include "serve/query.h"
#include "unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcde0"
#define UID "1f3c5a7e-0000-4111-8222-9b8a7c6d5e4f"
#define assert_text(text, wanted) assert_string_equal(or_else(text, "-"), wanted)

static struct arena arena;
static char scratch[32];
static int root;

static void make_root(void)
{
    snprintf(scratch, sizeof(scratch), "/tmp/gcbpf-XXXXXX");
    assert_non_null(mkdtemp(scratch));
    root = open(scratch, O_PATH | O_CLOEXEC);
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int kind __attribute__((unused)), struct FTW *at __attribute__((unused)))
{
    return remove(path);
}

static void remove_root(void)
{
    close(root);
    assert_int_equal(nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static void put_file(const char *path, const char *text)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        mkdirat(root, arena_text(&arena, path, (size_t)(slash - path)), 0700);
    int fd = openat(root, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
}

static const char *text_at(const char *path)
{
    int fd = reopen_regular(open_in_root(root, path));
    char *text = arena_alloc(&arena, 64);

    if (fd < 0)
        return NULL;
    assert_true(read(fd, text, 63) > 0);
    close(fd);
    return text;
}

TEST(no_path_leads_out_of_a_root)
{
    static const char *const links[][2] = {{"absolute", "/etc/passwd"},
                                           {"a/b/climbs", "../../../../../etc"},
                                           {"a/up", "b/.."},
                                           {"a/b/top", "/"},
                                           {"loop", "loop"},
                                           {"magic", "/proc/self/root"},
                                           {"deep", "a/b"}};
    static const char *const inside[] = {"/etc/passwd",           "etc//./passwd",
                                         "/../../etc/passwd",     "absolute",
                                         "a/b/climbs/passwd",     "a/up/../etc/passwd",
                                         "a/b/top/../etc/passwd", "deep/../../etc/passwd"};

    make_root();
    put_file("etc/passwd", "inside");
    put_file("a/b/file", "b");
    for (size_t i = 0; i < COUNT_OF(links); i++)
        assert_int_equal(symlinkat(links[i][1], root, links[i][0]), 0);
    for (size_t i = 0; i < COUNT_OF(inside); i++)
        assert_text(text_at(inside[i]), "inside");
    assert_text(text_at("deep/../b/file"), "b"); /* .. goes by where the link leads */
    assert_null(text_at("magic/etc/passwd"));
    assert_null(text_at("missing/../etc/passwd"));
    assert_int_equal(open_in_root(root, "loop"), -1);
    assert_int_equal(errno, ELOOP);
    remove_root();
}

static const char *kubelets_words(const char *container_id, const char *pod_uid)
{
    struct place place = {.container_id = container_id, .pod_uid = pod_uid};

    kubelet_name(root, "/var/log", &place, &arena);
    return names_in_words(&place.names, &arena);
}

TEST(the_kubelet_names_the_pod_and_then_the_container)
{
    make_root();
    assert_null(kubelets_words(ID, UID));
    put_file("var/log/pods/shop_other_2f3c5a7e-0000-4111-8222-9b8a7c6d5e4f/app/0.log", "x");
    put_file("var/log/pods/shop_cart-7.a_" UID "/app/0.log", "x");
    put_file("var/log/containers/cart-7.a_shop_side-car-" OTHER ".log", "x");
    assert_text(kubelets_words(ID, UID), "pod shop/cart-7.a");
    put_file("var/log/containers/cart-7.a_shop_my-app-" ID ".log", "x");
    assert_text(kubelets_words(ID, UID), "pod shop/cart-7.a, container my-app");
    assert_text(kubelets_words(OTHER, NULL), "pod shop/cart-7.a, container side-car");
    remove_root();
}

static const char *container_in_log(int pod_chars)
{
    struct place place = {.container_id = ID};
    const char *whole = arena_printf(&arena, "%0*d_shop_app-" ID, pod_chars, 0);

    name_by_container_log(arena_printf(&arena, "%.251s.log", whole), &place, &arena);
    return place.names.container_name;
}

TEST(a_cut_id_counts_only_in_a_cut_name_and_odd_names_never)
{
    static const char *const wrong[] = {"a_b_c-01234567.log", "a_b_-" ID ".log", "a_b_c-" ID,
                                        "a_c-" ID ".log", "$(a)_b_c-" ID ".log"};
    struct place place = {.container_id = ID, .pod_uid = UID};

    assert_text(container_in_log(177), "app");
    assert_text(container_in_log(233), "app");
    assert_null(container_in_log(234));
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_false(name_by_container_log(wrong[i], &place, &arena));
    assert_false(name_by_pod_directory("a_b'_" UID, &place, &arena));
    assert_false(name_by_pod_directory("a_b_" UID "0", &place, &arena));
}

static const char *engines_name(const char *cgroup)
{
    return engine_name(root, ID, cgroup, &arena);
}

TEST(docker_and_podman_give_a_name_and_nothing_else)
{
    const char *config = "srv/docker/containers/" ID "/config.v2.json";

    make_root();
    put_file("var/lib/containers/storage/overlay-containers/containers.json",
             "[{\"id\":\"" OTHER "\",\"names\":[\"other\"]},{\"id\":\"" ID "\"}]");
    assert_null(engines_name("/"));
    put_file("var/lib/containers/storage/overlay-containers/volatile-containers.json",
             "[{\"names\":[\"web_1\",\"alias\"],\"flags\":{\"id\":\"x\"},\"id\":\"" ID "\"}]");
    assert_text(engines_name("/"), "web_1");
    remove_root();

    make_root();
    put_file(config,
             "{\"Config\":{\"Env\":[\"Name\",\"K=s\"],\"Name\":\"no\"},\"Name\":\"/billing\"}");
    assert_null(engines_name("/"));
    put_file("etc/docker/daemon.json", "{\"debug\": true, \"data-root\": \"/srv/docker\"}");
    assert_text(engines_name("/"), "billing");
    put_file(config, "{\"Name\":\"/a b\"}");
    assert_null(engines_name("/"));
    put_file(config, "{\"Name\":\"/bill");
    assert_null(engines_name("/"));
    remove_root();
}

TEST(a_rootless_engines_file_must_be_its_users)
{
    const char *list = "home/a/.local/share/containers/storage/overlay-containers/containers.json";
    uid_t owner = getuid() ? getuid() : 4000;

    make_root();
    put_file("etc/passwd",
             arena_printf(&arena, "a:x:%u:1::/home/a:/bin/sh\nb:x:%u:1::/home/a:/bin/sh\n", owner,
                          owner + 1));
    put_file(list, "[{\"id\":\"" ID "\",\"names\":[\"mine\"]}]");
    assert_int_equal(fchownat(root, list, owner, (gid_t)-1, 0), 0);
    assert_text(engines_name(arena_printf(&arena, "/user.slice/user-%u.slice/x", owner)), "mine");
    assert_null(engines_name(arena_printf(&arena, "/user.slice/user-%u.slice/x", owner + 1)));
    assert_null(engines_name("/system.slice/x"));
    remove_root();
}

TEST(a_container_is_selected_by_any_of_its_names)
{
    static const char *const fitting[] = {
        "0123",   "1f3c",        "shop",   "cart-7",          "app",
        "cart-*", "shop/cart-7", "shop/*", "shop/cart-7/app", "*/*/app"};
    static const char *const others[] = {"cart", "sho", "other/cart-7", "shop/app", "shop/cart-7/"};
    const struct place place = {ID, UID, NULL, {"shop", "cart-7", "app"}};

    for (size_t i = 0; i < COUNT_OF(fitting); i++)
        assert_true(is_in_container(&(struct selection){.container = fitting[i]}, &place));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(is_in_container(&(struct selection){.container = others[i]}, &place));
    assert_false(is_in_container(&(struct selection){.container = "*"}, &(struct place){0}));
    assert_text(container_in_words(&(struct place){.container_id = ID}, &arena),
                "container 0123456789ab");
    assert_text(container_in_words(&(struct place){.container_id = UID ".web"}, &arena),
                "container " UID ".web");
}

TEST(paths_from_a_cgroup_namespace_become_the_hosts)
{
    static const char *const cases[][3] = {{"/k/pod/us", "/../../other/c", "/k/other/c"},
                                           {"/k/pod/us", "/../c", "/k/pod/c"},
                                           {"/k/pod/us", "/", "/k/pod/us"},
                                           {"/k/pod/us", "/..x", "/k/pod/us/..x"},
                                           {"/k/pod/us", "/../../..", "/"},
                                           {"/k", "/../../x", "/../x"},
                                           {"", "/", "/"},
                                           {"", "/a", "/a"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(cgroup_rebase(cases[i][0], cases[i][1], &arena), cases[i][2]);
}

TEST(only_loopback_names_count_as_such)
{
    static const char *const local[] = {"localhost",      "LocalHost:80", "127.0.0.1",
                                        "127.9.0.1:9477", "[::1]",        "[::1]:1"};
    static const char *const foreign[] = {
        NULL,         "",     ":80",       "localhost.example",  "127.0.0.1.example",
        "0.0.0.0:80", "[::]", "192.0.2.1", "[::ffff:192.0.2.1]", "localhost:80@example",
        "["};

    for (size_t i = 0; i < COUNT_OF(local); i++)
        assert_true(names_loopback(local[i]));
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        assert_false(names_loopback(foreign[i]));
}

TEST(a_query_is_taken_whole_or_not_at_all)
{
    static const char *const bad[] = {
        "pid",           "pid=",      "pid=0",          "pid=-1",
        "pid=1x",        "pid=+1",    "pid=4294967297", "pid=99999999999999999999",
        "pid=1&pid=2",   "pid=1%002", "pod=",           "pod=/a",
        "pod=a/",        "pod=a/b/c", "pod=%3Cb%3E",    "pod=a%0Ab",
        "pod=%ff",       "pods=a",    "unit=",          "name=%ff",
        "unit=a&unit=b", "=1"};
    struct failure failure;
    struct history_query query;

    assert_true(parse_query("pod=shop%2Fcart-7&pid=42", &query, &failure));
    assert_int_equal(query.pid, 42);
    assert_string_equal(query.pod, "shop/cart-7");
    assert_true(parse_query("", &query, &failure) && !query.pid && !*query.pod);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_query(bad[i], &query, &failure));
    assert_false(parse_query(arena_printf(&arena, "pod=%0600d", 0), &query, &failure));
}

RUN_TESTS(CASE(no_path_leads_out_of_a_root), CASE(the_kubelet_names_the_pod_and_then_the_container),
          CASE(a_cut_id_counts_only_in_a_cut_name_and_odd_names_never),
          CASE(docker_and_podman_give_a_name_and_nothing_else),
          CASE(a_rootless_engines_file_must_be_its_users),
          CASE(a_container_is_selected_by_any_of_its_names),
          CASE(paths_from_a_cgroup_namespace_become_the_hosts),
          CASE(only_loopback_names_count_as_such), CASE(a_query_is_taken_whole_or_not_at_all))
