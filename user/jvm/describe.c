#include "jvm/describe.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/host.h"
#include "base/utf8.h"

#define COMMAND_BYTES 1024
#define NAME_BYTES 200
#define CMDLINE_BYTES 65536
#define MAX_OPTIONS 4096
#define LARGEST_SIZE (INT64_C(1) << 48) /* beyond this, a flag means that there is no limit */

static uint64_t fnv1a(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (; *text; text++)
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    return hash;
}

/* Made only of things that every tracer of this JVM sees alike, in whatever namespace. */
static const char *make_id(const struct process *process, struct arena *arena)
{
    struct stat namespace = {0};
    char boot[64] = "", seed[160];

    read_small_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot, sizeof(boot));
    fstatat(process->directory, "ns/pid", &namespace, 0);
    snprintf(seed, sizeof(seed), "%ju %d %" PRIu64 " %s", (uintmax_t) namespace.st_ino,
             process->ns_pid, process->start_ticks, boot);
    return arena_printf(arena, "%016" PRIx64, fnv1a(seed));
}

void describe_process(struct jvm *jvm)
{
    jvm->about = (struct record){.type = RECORD_JVM,
                                 .jvm_id = make_id(&jvm->process, &jvm->arena),
                                 .pid = jvm->process.pid,
                                 .time_ns = clock_ns(CLOCK_REALTIME),
                                 .jvm = {.host = host_name(&jvm->arena),
                                         .name = arena_copy(&jvm->arena, jvm->process.comm),
                                         .ns_pid = jvm->process.ns_pid,
                                         .gc_workers = UNKNOWN,
                                         .sizes = unknown_sizes,
                                         .paused = not_paused}};
}

/* The JVM joins the jar and its arguments with spaces, so only the command line shows where it
 * ends. */
static size_t main_length(const struct jvm *jvm, const char *command)
{
    char *arguments = must_alloc(CMDLINE_BYTES);
    ssize_t bytes = read_small_file(jvm->process.directory, "cmdline", arguments, CMDLINE_BYTES);
    size_t length = strcspn(command, " ");
    const char *jar = bytes > 0 ? memmem(arguments, (size_t)bytes, "\0-jar\0", 6) : NULL;

    if (jar && jar[6] && starts_with(command, jar + 6))
        length = strlen(jar + 6);
    free(arguments);
    return length;
}

static const char *read_name(struct jvm *jvm)
{
    char command[COMMAND_BYTES];

    if (!memory_string(&jvm->vm.memory, vm_static(&jvm->vm, VM_JAVA_COMMAND, 8), command,
                       sizeof(command)) ||
        !*command) {
        /* An embedded JVM. The process may have run exec since it was opened. */
        process_thread_comm(&jvm->process, jvm->process.pid, command);
        return *command ? arena_copy(&jvm->arena, command) : jvm->about.jvm.name;
    }
    command[main_length(jvm, command)] = '\0';
    const char *slash = strrchr(command, '/');

    return arena_text(&jvm->arena, slash ? slash + 1 : command, NAME_BYTES);
}

static const char *read_version(struct jvm *jvm)
{
    char release[64];

    if (!memory_string(&jvm->vm.memory, vm_static(&jvm->vm, VM_RELEASE, 8), release,
                       sizeof(release)))
        return NULL;
    release[strcspn(release, "+-")] = '\0';
    /* Until the versions were unified, HotSpot 25.N was the JVM of Java 8 update N. */
    if (!vm_has(&jvm->vm, VM_SECURITY_VERSION) && vm_has(&jvm->vm, VM_FIRST_THREAD))
        return starts_with(release, "25.") ? arena_printf(&jvm->arena, "1.8.0_%s", release + 3)
                                           : NULL;
    return arena_copy(&jvm->arena, release);
}

/* No flag holds it. The options may hold secrets, so nothing else is taken from them. */
static bool logs_asynchronously(const struct vm *vm)
{
    uint64_t options = vm_static(vm, VM_OPTIONS, 8), count = vm_static(vm, VM_OPTION_COUNT, 4);
    char option[32];

    for (uint64_t i = 0; options && i < count && i < MAX_OPTIONS; i++)
        if (starts_with(memory_string(&vm->memory, memory_word(&vm->memory, options + 8 * i),
                                      option, sizeof(option)),
                        "-Xlog:async"))
            return true;
    return false;
}

static int64_t if_a_size(int64_t bytes)
{
    return bytes > 0 && bytes < LARGEST_SIZE ? bytes : UNKNOWN;
}

static struct jvm_sizes read_sizes(const struct vm *vm)
{
    const int64_t *flags = vm->flags;
    bool has_young = !vm_flag_on(vm, FLAG_Z) && !vm_flag_on(vm, FLAG_SHENANDOAH);
    bool has_goal = vm_flag_on(vm, FLAG_G1) && flags[FLAG_PAUSE_GOAL] > 0 &&
                    flags[FLAG_PAUSE_GOAL] <= INT32_MAX;

    return (struct jvm_sizes){
        .heap_initial_bytes = if_a_size(flags[FLAG_HEAP_INITIAL]),
        .heap_max_bytes = if_a_size(flags[FLAG_HEAP_MAX]),
        .young_min_bytes = has_young ? if_a_size(flags[FLAG_YOUNG_MIN]) : UNKNOWN,
        .young_max_bytes = has_young ? if_a_size(flags[FLAG_YOUNG_MAX]) : UNKNOWN,
        .region_bytes = if_a_size((int64_t)vm_static(vm, VM_G1_REGION_BYTES, 8)),
        .metaspace_threshold_bytes = if_a_size(flags[FLAG_METASPACE_THRESHOLD]),
        .metaspace_max_bytes = if_a_size(flags[FLAG_METASPACE_MAX]),
        .code_cache_bytes = if_a_size(flags[FLAG_CODE_CACHE]),
        .direct_max_bytes = if_a_size(flags[FLAG_DIRECT_MAX]),
        .pause_goal_ns = has_goal ? flags[FLAG_PAUSE_GOAL] * MS : UNKNOWN};
}

void describe_vm(struct jvm *jvm)
{
    static const char *const collectors[] = {
        [FLAG_SERIAL] = "Serial",  [FLAG_PARALLEL] = "Parallel",     [FLAG_CMS] = "CMS",
        [FLAG_G1] = "G1",          [FLAG_SHENANDOAH] = "Shenandoah", [FLAG_Z] = "ZGC",
        [FLAG_EPSILON] = "Epsilon"};
    static const enum vm_flag advised_on[] = {FLAG_PRETOUCH, FLAG_LOOP_SAFEPOINTS,
                                              FLAG_CONCURRENT_EXPLICIT_GC, FLAG_DUMP_ON_OOM};
    struct jvm_info *info = &jvm->about.jvm;
    struct vm *vm = &jvm->vm;

    for (size_t flag = 0; flag < COUNT_OF(collectors); flag++)
        if (vm_flag_on(vm, (enum vm_flag)flag))
            info->collector = collectors[flag];
    /* Java 8 on a small machine runs Serial without setting its flag, and ParNew has its heap. */
    if (!info->collector && vm->flags[FLAG_SERIAL] == 0 && vm_has(vm, VM_GENERATIONS)) {
        vm->flags[FLAG_SERIAL] = true;
        info->collector = vm_flag_on(vm, FLAG_PAR_NEW) ? "ParNew" : collectors[FLAG_SERIAL];
    }
    info->name = read_name(jvm);
    info->java_version = read_version(jvm);
    info->gc_workers =
        same_text(info->collector, collectors[FLAG_SERIAL]) ? 0 : vm->flags[FLAG_GC_WORKERS];
    info->sizes = read_sizes(vm);
    info->flags.items = arena_alloc(&jvm->arena, (COUNT_OF(advised_on) + 1) * sizeof(char *));
    for (size_t i = 0; i < COUNT_OF(advised_on); i++)
        if (vm_flag_on(vm, advised_on[i]))
            info->flags.items[info->flags.count++] = vm_flag_names[advised_on[i]];
    if (logs_asynchronously(vm))
        info->flags.items[info->flags.count++] = "Xlog:async";
}
