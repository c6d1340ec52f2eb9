#include "assemble/culprit.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "assemble/stacks.h"
#include "base/utf8.h"
#include "jvm/operations.h"
#include "model/syscalls.h"

/* The kernel has given the directory that a relative path starts from. */
static const char *given_file(const struct evidence_event *evidence, struct arena *arena)
{
    const char *given = arena_text(arena, evidence->given_path, sizeof(evidence->given_path));
    const char *directory = path_of(&evidence->path, arena);
    bool is_cut = strnlen(evidence->given_path, GIVEN_PATH_BYTES) >= GIVEN_PATH_BYTES - 1;

    if (!*given)
        return NULL;
    if (is_cut)
        given = arena_printf(arena, "%s...", given);
    if (*given == '/')
        return given;
    return arena_printf(arena, "%s/%s", same_text(directory, "/") ? "" : directory, given);
}

static const char *file_of(struct assembly *assembly, const struct evidence_event *evidence)
{
    struct arena *arena = &assembly->arena;

    if (syscall_takes_path(evidence->syscall))
        return given_file(evidence, arena);
    if (syscall_subject(evidence->syscall) == ON_MAPPING)
        return resolve(assembly, FILE_MAPPED_AT, evidence->address);
    if (!evidence->inode)
        return NULL;
    if (evidence->path.bytes)
        return path_of(&evidence->path, arena);
    if (S_ISFIFO(evidence->file_mode) || S_ISSOCK(evidence->file_mode))
        return arena_printf(arena, "%s:[%llu]", S_ISFIFO(evidence->file_mode) ? "pipe" : "socket",
                            evidence->inode);
    return NULL;
}

/*
 * The suspect's heaviest evidence of a kind, or else a GC thread's or the VM thread's. `*suspect`
 * becomes the thread that it is from.
 */
static const struct evidence_event *weightiest(const struct pause_parts *parts,
                                               enum evidence_kind kind, size_t *suspect)
{
    const struct evidence_event *best = NULL;
    size_t wanted = *suspect;

    for (size_t i = 0; i < parts->facts.count; i++) {
        if (i != wanted && parts->facts.items[i].role != ROLE_GC && i != 0)
            continue;
        LIST_EACH (evidence, parts->raw->evidence) {
            if (evidence->kind != kind || evidence->head.tid != parts->events[i]->head.tid)
                continue;
            if (!best || (*suspect == i ? evidence->weight_ns > best->weight_ns : i == wanted)) {
                best = evidence;
                *suspect = i;
            }
        }
    }
    return best;
}

static void name_thread(struct culprit *culprit, const struct pause_parts *parts, size_t index)
{
    culprit->tid = parts->pause->threads.items[index].tid;
    culprit->thread = parts->pause->threads.items[index].name;
}

/* From the middle of the time for which it was late. */
static const char *running_method(struct assembly *assembly, const struct raw_pause *raw,
                                  uint32_t tid)
{
    const struct sample_event *middle = NULL;
    int64_t middle_ns = (int64_t)(raw->event->clock.reached_ns / 2);

    LIST_EACH (sample, raw->samples)
        if (sample->head.tid == tid && sample->at_ns < raw->event->clock.reached_ns &&
            (!middle || (int64_t)sample->at_ns <= middle_ns))
            middle = sample;
    return middle ? assembly->resolver->running_method(assembly->resolver, middle, &assembly->arena)
                  : NULL;
}

/* After a long loop it may have called on to the next poll. Those frames are not to blame. */
static void explain_straggler(struct assembly *assembly, const struct pause_parts *parts,
                              size_t suspect, struct culprit *culprit)
{
    const struct thread_event *thread = parts->events[suspect];
    const char *running = running_method(assembly, parts->raw, thread->head.tid);
    text_list *stack = &culprit->java.stack;

    name_thread(culprit, parts, suspect);
    culprit->method =
        assembly->resolver->method(assembly->resolver, &thread->arrival, &assembly->arena);
    for (size_t depth = 0; !same_text(running, culprit->method) && depth < stack->count; depth++) {
        if (same_text(stack->items[depth], running)) {
            culprit->method = running;
            *stack = (text_list){stack->items + depth, stack->count - depth};
        }
    }
    if (running && !stack->count)
        culprit->method = running;
}

static void explain_block(struct assembly *assembly, const struct pause_parts *parts,
                          size_t suspect, struct evidence *found)
{
    struct arena *arena = &assembly->arena;
    const struct evidence_event *evidence = weightiest(parts, EVIDENCE_BLOCKED, &suspect);

    name_thread(&found->culprit, parts, suspect);
    if (parts->facts.items[suspect].role != ROLE_JAVA)
        found->culprit.java = no_culprit.java;
    if (!evidence)
        return;
    found->seen = true;
    found->in_fault = evidence->syscall < 0;
    found->awaits_io = evidence->awaits_io || syscall_takes_path(evidence->syscall);
    found->culprit.syscall = syscall_name(evidence->syscall);
    if (!found->culprit.syscall && !found->in_fault)
        found->culprit.syscall = arena_printf(arena, "syscall %d", evidence->syscall);
    found->culprit.file = file_of(assembly, evidence);
    found->culprit.kernel_stack = stack_of_wait(assembly, evidence);
}

static void explain_throttle(struct assembly *assembly, const struct pause_parts *parts,
                             size_t suspect, struct culprit *culprit)
{
    const struct evidence_event *evidence = weightiest(parts, EVIDENCE_THROTTLED, &suspect);

    if (!evidence)
        return;
    culprit->cgroup = path_of(&evidence->path, &assembly->arena);
    /* The quota may have been lifted to end the wait. */
    if ((int64_t)evidence->quota_ns > 0) {
        culprit->quota_us = (int64_t)evidence->quota_ns / US;
        culprit->period_us = (int64_t)evidence->period_ns / US;
    }
}

static struct culprit nearest_memory_limit(struct assembly *assembly,
                                           const struct pause_parts *parts)
{
    static const char *const files[MEMORY_LIMITS] = {[LIMIT_MAX] = "memory.max",
                                                     [LIMIT_HIGH] = "memory.high",
                                                     [LIMIT_OF_V1] = "memory.limit_in_bytes"};
    size_t vm_thread = 0;
    const struct evidence_event *evidence = weightiest(parts, EVIDENCE_MEMORY_LIMIT, &vm_thread);
    struct culprit culprit = no_culprit;

    if (!evidence)
        return culprit;
    culprit.cgroup = path_of(&evidence->path, &assembly->arena);
    culprit.limit = files[evidence->limit % MEMORY_LIMITS];
    culprit.limit_bytes =
        scaled(if_plausible((int64_t)evidence->limit_pages), assembly->traits.page_bytes, 1);
    return culprit;
}

/* By how long its victims waited: among many hogs, none has much of a lead over the others. */
static const struct rival *strongest_rival(const struct pause_parts *parts, size_t suspect)
{
    const struct rival *best = &parts->events[suspect]->rival;
    uint64_t best_ns = 0;

    for (size_t i = 0; parts->facts.items[suspect].role != ROLE_JAVA && i < parts->facts.count;
         i++) {
        const struct rival *rival = &parts->events[i]->rival;
        uint64_t ns = 0;

        for (size_t j = i; parts->facts.items[i].role <= ROLE_GC && j < parts->facts.count; j++)
            if (parts->facts.items[j].role <= ROLE_GC &&
                parts->events[j]->rival.tgid == rival->tgid)
                ns += (uint64_t)parts->facts.items[j].whole[SCHED_QUEUED_RIVAL];
        if (rival->tgid && ns > best_ns) {
            best = rival;
            best_ns = ns;
        }
    }
    return best;
}

/* Workers that queue behind each other lose nothing, so it is none of them. */
static const char *busiest_bystander(const struct pause_parts *parts, size_t suspect)
{
    const struct thread *busiest = NULL;

    for (size_t i = 1; i < parts->facts.count; i++) {
        const struct thread *thread = &parts->pause->threads.items[i];

        if (i != suspect && !parts->facts.items[i].is_worker &&
            thread->ns[ON_CPU] > (busiest ? busiest->ns[ON_CPU] : 0))
            busiest = thread;
    }
    return busiest ? busiest->name : NULL;
}

static void explain_contention(struct assembly *assembly, const struct pause_parts *parts,
                               const struct breakdown *breakdown, struct culprit *culprit)
{
    struct arena *arena = &assembly->arena;
    const struct rival *rival = strongest_rival(parts, breakdown->suspect[PART_CPU_WAIT]);

    if (breakdown->behind_own_ns > breakdown->ns[PART_CPU_WAIT] / 2) {
        culprit->pid = assembly->traits.pid;
        culprit->comm = arena_text(arena, assembly->traits.comm, COMM_BYTES);
        culprit->cgroup = resolve(assembly, CGROUP_OF_PID, (uint64_t)culprit->pid);
        culprit->rival_thread = busiest_bystander(parts, breakdown->suspect[PART_CPU_WAIT]);
    } else if (rival->tgid) {
        /* It has no PID if it lives outside gcbpf's PID namespace. */
        culprit->pid = rival->pid ? (int64_t)rival->pid : UNKNOWN;
        culprit->comm = arena_text(arena, rival->comm, COMM_BYTES);
        culprit->cgroup = rival->pid ? resolve(assembly, CGROUP_OF_PID, rival->pid) : NULL;
        if (rival->pid && same_text(culprit->comm, "java"))
            culprit->name = resolve(assembly, MAIN_OF_PID, rival->pid);
    }
}

const char *log_after_release(struct assembly *assembly, const struct pause_parts *parts)
{
    size_t vm_thread = 0;
    const struct evidence_event *block =
        weightiest(parts, EVIDENCE_BLOCKED_AFTER_RELEASE, &vm_thread);

    if (!block || block->syscall != SYS_write ||
        block->weight_ns < (uint64_t)parts->pause->release_ns / 2)
        return NULL;
    return file_of(assembly, block);
}

struct evidence gather_evidence(struct assembly *assembly, const struct pause_parts *parts,
                                const struct breakdown *breakdown)
{
    struct arena *arena = &assembly->arena;
    size_t suspect = breakdown->suspect[breakdown->largest], vm_thread = 0;
    const struct evidence_event *release =
        weightiest(parts, EVIDENCE_BLOCKED_AFTER_RELEASE, &vm_thread);
    struct evidence found = {.culprit = no_culprit,
                             .release_file = release ? file_of(assembly, release) : NULL,
                             .memory_limit = nearest_memory_limit(assembly, parts),
                             .is_virtual = assembly->traits.is_virtual,
                             .gc_workers = most(assembly->traits.gc_workers, 0),
                             .serves_a_tool = operation_serves_a_tool(parts->pause->operation),
                             .collects = (parts->is_open || !assembly->traits.tells_collections) &&
                                         operation_collects(parts->pause->operation),
                             .fills_heap = operation_is_for_allocation(parts->pause->operation),
                             .quota_us = (int64_t)parts->raw->event->quota_ns / US,
                             .period_us = (int64_t)parts->raw->event->period_ns / US};

    if (parts->facts.items[suspect].role == ROLE_JAVA)
        found.culprit.java = java_place_of(
            assembly, stack_of_thread(parts->raw, (int32_t)parts->events[suspect]->ns_tid), arena);
    if (breakdown->largest == PART_BLOCKED) {
        explain_block(assembly, parts, suspect, &found);
    } else if (breakdown->largest == PART_THROTTLED) {
        explain_throttle(assembly, parts, suspect, &found.culprit);
    } else if (breakdown->largest == PART_CPU_WAIT) {
        explain_contention(assembly, parts, breakdown, &found.culprit);
    } else if (breakdown->largest == PART_STRAGGLER) {
        explain_straggler(assembly, parts, suspect, &found.culprit);
    } else if (breakdown->largest == PART_WORK && !found.serves_a_tool &&
               mostly_in_kernel(parts->facts, assembly->traits.fault_ns)) {
        found.in_kernel = true;
        found.culprit.kernel_stack = commonest_kernel_stack(assembly, parts);
    }
    return found;
}
