#include "model/record.h"

#include "base/arena.h"
#include "base/units.h"
#include "base/utf8.h"

const char *const record_type_names[] = {"header", "jvm",  "untraceable", "pause", "collection",
                                         "stall",  "lost", "summary",     NULL};
const char *const state_names[] = {"on_cpu",  "runqueue", "throttled", "blocked",
                                   "stopped", "sleep",    NULL};
const char *const role_names[] = {"vm", "gc", "java", "compiler", "other", NULL};
const char *const gc_kind_names[] = {"minor", "full", "other", "none", NULL};
const char *const cause_names[] = {
    "gc_work",    "vm_work",  "kernel_work", "cpu_contention", "cpu_throttled", "cpu_steal",
    "blocked_io", "swapping", "stopped",     "slow_safepoint", "unknown",       NULL};
const char *const refusal_names[] = {"no_hooks",      "not_hotspot", "permission", "limit",
                                     "silent_probes", "error",       NULL};

const struct culprit no_culprit = {
    .tid = UNKNOWN, .pid = UNKNOWN, .quota_us = UNKNOWN, .period_us = UNKNOWN};

bool sink_has_no_buffer(struct sink *sink)
{
    (void)sink;
    return true;
}

bool pause_passes(const struct pause *pause, int64_t min_ns)
{
    int64_t total_ns = pause->duration_ns;

    add_known(&total_ns, pause->release_ns);
    return total_ns >= min_ns;
}

enum gc_kind pause_kind(const struct pause *pause)
{
    enum gc_kind kind = pause->gc.count ? GC_OTHER : GC_NONE;

    LIST_EACH (gc, pause->gc) {
        if (gc->kind == GC_FULL)
            return GC_FULL;
        if (gc->kind == GC_MINOR)
            kind = GC_MINOR;
    }
    return kind;
}

enum cause pause_cause(const struct pause *pause)
{
    return pause->verdict.cause == UNKNOWN ? CAUSE_UNKNOWN : (enum cause)pause->verdict.cause;
}

bool cause_is_healthy(int cause)
{
    return cause == CAUSE_GC_WORK || cause == CAUSE_VM_WORK;
}

/* Did it run beside the application, rather than inside one pause? */
bool collection_is_cycle(const struct collection *collection)
{
    return collection->pauses != 1 || collection->duration_ns > collection->sum_of_pauses_ns;
}

static text_list texts_copy(struct arena *arena, text_list texts)
{
    text_list copy = {arena_alloc(arena, texts.count * sizeof(char *)), texts.count};

    for (size_t i = 0; i < texts.count; i++)
        copy.items[i] = arena_copy(arena, texts.items[i]);
    return copy;
}

struct culprit culprit_copy(struct arena *arena, const struct culprit *culprit)
{
    struct culprit copy = *culprit;
    const char **texts[] = {&copy.thread, &copy.method,  &copy.comm,
                            &copy.cgroup, &copy.syscall, &copy.file};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_copy(arena, *texts[i]);
    copy.kernel_stack = texts_copy(arena, culprit->kernel_stack);
    return copy;
}

struct jvm_info jvm_info_copy(struct arena *arena, const struct jvm_info *jvm)
{
    struct jvm_info copy = *jvm;
    const char **texts[] = {&copy.host,    &copy.name,   &copy.java_version, &copy.collector,
                            &copy.hooks,   &copy.timing, &copy.cgroup,       &copy.container_id,
                            &copy.pod_uid, &copy.unit,   &copy.message};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = arena_copy(arena, *texts[i]);
    copy.flags = texts_copy(arena, jvm->flags);
    return copy;
}

int name_index(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (same_text(names[i], name))
            return i;
    return UNKNOWN;
}
