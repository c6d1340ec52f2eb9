/*
 * The probes in libjvm. One program serves every site, USDT or symbol, and tells them apart by
 * address: that needs no cookies, and lets a newer kernel attach and detach them all at once.
 */
#pragma once

#include "collections.h"
#include "evidence.h"
#include "flush.h"
#include "handshakes.h"
#include "memory_limits.h"
#include "requester.h"
#include "statistics.h"

INLINE void close_pause(struct jvm_slot *slot)
{
    slot->open_ns = 0;
    __sync_fetch_and_add(&process_cell(slot->tgid)->open_pauses, -1);
    __sync_fetch_and_add(&gate.open_pauses, -1);
}

INLINE void prepare_pause(struct jvm_slot *slot)
{
    struct pause_event *pause = &slot->pause;

    __builtin_memset(&slot->vm, 0, sizeof(slot->vm));
    clock_begin(&pause->clock);
    pause->heap_reached_bytes = pause->heap_released_bytes = pause->cleanup_ns = -1;
    __builtin_memset(&pause->heap, -1, sizeof(pause->heap));
    pause->lost = (struct pause_losses){};
    pause->client = (struct client_entry){};
    pause->operation_count = pause->gc_count = 0;
    clear_statistics(slot);
    clear_lanes(slot);
    slot->vm_path[0] = '\0';
    slot->vm_blocked_ns = slot->operation.identity = 0;
    slot->scanned_tid = slot->segments = slot->names = slot->crowded = slot->operation_depth = 0;
    slot->samples = slot->late_count = slot->is_urgent = slot->has_compared_clocks = 0;
}

INLINE void start_vm_thread(struct task_struct *task, enum access access, struct jvm_slot *slot)
{
    slot->tgid = (__u32)READ(access, task, tgid);
    slot->vm_tid = (__u32)READ(access, task, pid);
    read_counters(task, access, &slot->vm.at_switch_in);
    slot->vm.counting = true;
    describe_thread(task, access, slot, &slot->vm.event, 0);
}

/* Tracking is on before the clock starts, so no switch falls between the two. */
INLINE void open_pause(struct jvm_slot *slot)
{
    gate.spares_bystanders = false;
    process_cell(slot->tgid)->index = slot_index(slot);
    __sync_fetch_and_add(&process_cell(slot->tgid)->open_pauses, 1);
    __sync_fetch_and_add(&gate.open_pauses, 1);
    __u64 now = bpf_ktime_get_ns();

    slot->vm.event.head.pause_ns = now;
    barrier();
    slot->open_ns = now;
}

GLOBAL begin_pause(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot)
        return 0;
    struct pause_event *pause = &slot->pause;

    if (slot->open_ns) { /* its end never came */
        close_pause(slot);
        slot->lost_pauses += pause->seq != 0;
    }
    pause->seq = ++slot->begun;
    pause->unseen_ns = 0;
    pause->first_gc_id = slot->layout.abandons_collections ? user_int(slot->layout.next_gc_id) : -1;
    pause->operation_type = user_int(slot->layout.operation_type);
    prepare_pause(slot);
    FOR_CURRENT(start_vm_thread, slot);
    open_pause(slot);
    return 0;
}

GLOBAL reach_safepoint(__u32 index)
{
    struct jvm_slot *slot = paused_slot(index);

    if (!slot || slot->pause.clock.reached_ns != NOT_YET)
        return 0;
    __u64 at_ns = pause_age_ns(slot);

    mark_reached(slot, at_ns, read_count(slot->layout.heap.used));
    read_statistics_table(slot);
    return 0;
}

GLOBAL release_threads(__u32 index)
{
    struct jvm_slot *slot = paused_slot(index);

    if (!slot || clock_released(&slot->pause.clock))
        return 0;
    __u64 now = pause_age_ns(slot);

    slot->pause.clock.released_ns = now;
    slot->pause.heap_released_bytes = read_count(slot->layout.heap.used);
    read_statistics(slot_index(slot));
    FOR_CURRENT(add_counters, &slot->vm,
                elapsed_ns(slot->vm.event.times.charged_ns[CLOCK_PAUSE], now));
    send_late_stacks(slot);
    return 0;
}

/* When the list is full the shortest is dropped, so the longest is always known. */
GLOBAL finish_operation(__u32 index, __u64 now)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot || !slot->operation.identity)
        return 0;
    struct operation_entry *operations = slot->pause.operations;
    __u32 place = slot->pause.operation_count;

    slot->operation.duration_ns = elapsed_ns(slot->operation.start_ns, now);
    if (place < MAX_OPERATIONS) {
        slot->pause.operation_count++;
    } else {
        place = 1; /* the first marks the end of the clean-up */
        for (__u32 i = 2; i < MAX_OPERATIONS; i++)
            if (operations[i].duration_ns < operations[place].duration_ns)
                place = i;
    }
    operations[place] = slot->operation;
    slot->operation.identity = 0;
    return 0;
}

GLOBAL evaluate_operation(__u32 index, __u64 operation)
{
    struct jvm_slot *slot = paused_slot(index);

    if (!slot)
        return 0;
    __u64 now = pause_age_ns(slot);

    finish_operation(index, now);
    slot->operation.identity = user_word(operation);
    slot->operation.start_ns = now;
    read_requester(&slot->layout, operation, &slot->operation);
    send_name_once(slot, slot->operation.requester, slot->operation.requester_ns_tid);
    return 0;
}

/* Without symbols, the first operation's begin and the last one's end stand in for the phases. */
GLOBAL begin_vmop(__u32 index, __u64 name)
{
    struct jvm_slot *slot = paused_slot(index);

    if (!slot || slot->operation_depth++)
        return 0;
    slot->operation = (struct operation_entry){.identity = name ?: NOT_YET,
                                               .start_ns = pause_age_ns(slot),
                                               .requester_ns_tid = -1,
                                               .requester_gc_id = -1};
    return reach_safepoint(index);
}

GLOBAL end_vmop(__u32 index)
{
    struct jvm_slot *slot = paused_slot(index);

    if (!slot || !slot->operation_depth || --slot->operation_depth)
        return 0;
    finish_operation(index, pause_age_ns(slot));
    return slot->layout.releases_early ? release_threads(index) : 0;
}

INLINE void read_circumstances(struct jvm_slot *slot)
{
    const struct jvm_layout *layout = &slot->layout;
    struct pause_event *pause = &slot->pause;

    read_label(pause->cycle_cause, layout->cause_outlasts_pauses ? layout->cause : 0);
    pause->quota_ns = pause->period_ns = 0;
    if (kernel_throttles() && pause->clock.released_ns > WORTH_EVIDENCE_NS) {
        struct task_group *group = (struct task_group *)group_of(limiting_queue(current_task()));

        pause->quota_ns = group ? BPF_CORE_READ(group, cfs_bandwidth.quota) : 0;
        pause->period_ns = group ? (__u64)BPF_CORE_READ(group, cfs_bandwidth.period) : 0;
    }
    if (layout->operation) {
        read_requester(layout, user_word(layout->operation), &pause->operations[0]);
        send_name_once(slot, pause->operations[0].requester, pause->operations[0].requester_ns_tid);
        pause->operation_count = 1;
    }
}

GLOBAL longest_operation(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);
    __u32 longest = 0;

    for (__u32 i = 1; slot && i < MAX_OPERATIONS && i < slot->pause.operation_count; i++)
        if (slot->pause.operations[i].duration_ns > slot->pause.operations[longest].duration_ns)
            longest = i;
    return (int)longest;
}

/* Returns whether there was one. */
GLOBAL end_pause(__u32 index)
{
    struct jvm_slot *slot = paused_slot(index);

    if (!slot)
        return 0;
    struct pause_event *pause = &slot->pause;
    bool released = clock_released(&pause->clock);

    if (slot->layout.releases_early) /* they are running again, and their stacks have moved on */
        slot->late_count = 0;
    release_threads(index);
    pause->end_ns = released ? pause_age_ns(slot) : pause->clock.released_ns;
    finish_operation(index, pause->clock.released_ns);
    read_circumstances(slot);
    if (pause->clock.released_ns >= WORTH_A_LIMIT_NS)
        report_memory_limit(index);
    read_heap_after_pause(index);
    if (pause->operation_count)
        explain_request(index, (__u32)longest_operation(index));
    scan_run_queues(index);
    slot->ending = true;
    barrier();
    close_pause(slot);
    pause->vm = slot->vm.event;
    pause->vm.head.type = EVENT_PAUSE;
    return true;
}

GLOBAL find_site(__u32 index, __u64 address)
{
    struct jvm_slot *slot = slot_at(index);

    for (int i = 0; slot && i < MAX_SITES; i++)
        if (slot->layout.sites[i].address == address)
            return i;
    return MAX_SITES;
}

INLINE __u64 first_argument(const struct hook_site *site, const __u64 *registers)
{
    if (site->argument_kind == ARGUMENT_CALL)
        return registers[REG_ARG0];
    if (site->argument_kind == ARGUMENT_CONSTANT)
        return (__u64)site->value;
    if (site->argument_kind == ARGUMENT_UNKNOWN)
        return 0;
    __u64 word = kernel_word(as_number(registers) + site->register_index * sizeof(__u64));

    return site->argument_kind == ARGUMENT_MEMORY ? user_word(word + (__u64)(__s64)site->value)
                                                  : word;
}

SEC("uprobe")
int on_probe(__u64 *registers)
{
    struct task_struct *task = current_task();
    struct jvm_slot *slot = slot_of(task, (__u32)(bpf_get_current_pid_tgid() >> 32));
    __u64 arg1 = registers[REG_ARG1], arg2 = registers[REG_ARG2], arg3 = registers[REG_ARG3];

    if (!slot)
        return 0;
    __u32 index = slot_index(slot);
    __u64 place = (__u32)find_site(index, registers[REG_IP]);

    barrier_var(place);
    if (place >= MAX_SITES)
        return 0;
    const struct hook_site *site = &slot->layout.sites[place];
    __u64 arg0 = first_argument(site, registers);

    if (!registers_offset)
        registers_offset = as_number(registers) - (__u64)BPF_CORE_READ(task, stack);
    switch (site->hook) {
    case HOOK_BEGIN:
        begin_pause(index);
        break;
    case HOOK_REACHED:
        reach_safepoint(index);
        break;
    case HOOK_RELEASE:
        release_threads(index);
        break;
    case HOOK_END:
        if (end_pause(index))
            flush_pause(index);
        break;
    case HOOK_EVALUATE:
        evaluate_operation(index, arg0);
        break;
    case HOOK_VMOP_BEGIN:
        begin_vmop(index, arg0);
        break;
    case HOOK_VMOP_END:
        end_vmop(index);
        break;
    case HOOK_USDT_GC_BEGIN:
        start_gc(index, 0, 0, site->argument_kind == ARGUMENT_UNKNOWN ? -1 : (__u8)arg0, -1);
        break;
    case HOOK_USDT_GC_END:
        end_gc(index, 0, 0);
        break;
    case HOOK_GC_START:
    case HOOK_GC_END:
        report_gc(index, arg0, (__s32)arg1, site->hook == HOOK_GC_START);
        break;
    case HOOK_PHASE_START:
        send_cycle_mark(index, MARK_PHASE_START, arg1, -1);
        break;
    case HOOK_PHASE_END:
        send_cycle_mark(index, MARK_PHASE_END, 0, -1);
        break;
    case HOOK_Z_STALL:
        end_z_stall(index, arg0, arg1, arg2);
        break;
    case HOOK_Z_STALL_WITH_TIMER:
        end_z_stall(index, arg0, arg2, arg3);
        break;
    case HOOK_ALLOC_FAILURE:
    case HOOK_ALLOC_FAILURE_MAY_BLOCK:
        if (site->hook == HOOK_ALLOC_FAILURE || (__u8)arg2)
            mark_thread(index, MARK_ALLOC_FAILURE, bpf_get_current_task(), 0, 0);
        break;
    case HOOK_SYSTEM_GC:
        note_gc_caller(index);
        break;
    case HOOK_CRITICAL_WAIT:
    case HOOK_CRITICAL_LEAVE:
    case HOOK_CRITICAL_SPIN:
    case HOOK_CRITICAL_ENTER:
    case HOOK_CRITICAL_BLOCK:
        follow_critical(index, site->hook);
        break;
    case HOOK_PACING_RESET:
        slot->pacing_resets++;
        break;
    case HOOK_HANDSHAKE_BEGIN:
        begin_handshake(arg0);
        break;
    case HOOK_HANDSHAKE_TURN:
        note_handshake_turn(arg0, arg1);
        break;
    case HOOK_HANDSHAKE_END:
        end_handshake(index);
        break;
    case HOOK_EVACUATION_FAILURE:
        note_evacuation_failure(index);
        break;
    case HOOK_REFERENCES:
        count_references(index, arg1);
        break;
    case HOOK_PAGE_TRAP:
        count_page_trap(index);
        break;
    case HOOK_TASK_BEGIN:
        begin_task(index, arg0, arg1);
        break;
    case HOOK_TASK_END:
        end_task(index, arg0);
        break;
    case HOOK_EVACUATE:
        measure_collection_set(index);
        break;
    case HOOK_HUMONGOUS:
        slot->pause.humongous_words = arg1;
        break;
    default:
        break;
    }
    return 0;
}
