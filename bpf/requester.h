/* Who is behind an operation: a Java thread's stack, or the tool that talks to the JVM. */
#pragma once

#include "java_stacks.h"

#define COSTLY_OPERATION_NS 1000000
#define DESCRIPTOR_BATCH 128
#define RECENT_DESCRIPTORS 8
#define FILE_TYPE_MASK 0170000
#define SOCKET_FILE 0140000
#define UNIX_FAMILY 1
#define ESTABLISHED 1

/* The JVM accepts one tool at a time, and an accepted socket has the listener's address. */
INLINE struct pid *attached_peer(struct file *file)
{
    char path[16] = {};

    if (!bpf_core_type_exists(struct unix_sock) || !file ||
        (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) != SOCKET_FILE)
        return NULL;
    struct socket *socket = BPF_CORE_READ(file, private_data);
    struct sock *sock = BPF_CORE_READ(socket, sk);
    struct unix_sock *local = (struct unix_sock *)sock;

    if (BPF_CORE_READ(sock, __sk_common.skc_family) != UNIX_FAMILY ||
        BPF_CORE_READ(sock, __sk_common.skc_state) != ESTABLISHED)
        return NULL;
    __u64 address =
        (__u64)BPF_CORE_READ(local, addr) + bpf_core_field_offset(struct unix_address, name);

    bpf_probe_read_kernel(path, sizeof(path), (void *)(address + sizeof(__u16)));
    return STARTS_WITH(path, "/tmp/.java_pid") ? BPF_CORE_READ(sock, sk_peer_pid) : NULL;
}

GLOBAL try_descriptor(__u32 index, __u64 place)
{
    struct pid *peer = attached_peer((struct file *)kernel_word(place));
    struct jvm_slot *slot = peer ? slot_at(index) : NULL;

    if (!slot)
        return false;
    struct task_struct *task = task_of_pid(peer);

    slot->pause.client.pid = visible_number(peer);
    if (task)
        BPF_CORE_READ_INTO(&slot->pause.client.comm, task, comm);
    return true;
}

/* Downwards from `first`, and round from the table's end. */
GLOBAL try_descriptors(__u32 index, __u64 files, __u32 count, __u32 first)
{
    for (__u32 i = 0; i < DESCRIPTOR_BATCH && i < count; i++)
        if (try_descriptor(index, files + (first + count - i) % count * sizeof(void *)))
            return true;
    return false;
}

/* The connection is new, so it lies just below the next free descriptor unless one was closed. */
GLOBAL find_client(__u32 index, __u64 address)
{
    struct task_struct *task = (struct task_struct *)address;
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    __u64 files = (__u64)BPF_CORE_READ(table, fd);
    __u32 count = BPF_CORE_READ(table, max_fds);
    __u32 first = BPF_CORE_READ(task, files, next_fd) + RECENT_DESCRIPTORS + count;

    for (__u32 tried = 0; tried < count && tried < MAX_SEARCHED_DESCRIPTORS;
         tried += DESCRIPTOR_BATCH)
        if (try_descriptors(index, files, count, first - tried))
            break;
    return 0;
}

INLINE bool is_attach_listener(const struct jvm_layout *layout,
                               const struct operation_entry *operation)
{
    struct name_chars name = {};
    char start[12] = {};

    if (!layout->names.eetop ||
        !find_name(layout, operation->requester, operation->requester_ns_tid, &name))
        return false;
    bpf_probe_read_user(start, sizeof(start), (void *)name.at);
    return name.wide ? STARTS_WITH(start, "A\0t\0t\0a\0c\0h") : STARTS_WITH(start, "Attach Liste");
}

/* Not whoever happened to fill the heap. PerfData's words serve where the codes are unknown. */
INLINE bool was_asked_for(const struct jvm_layout *layout, const struct gc_entry *gc)
{
    if (layout->requested_causes && gc->cause_code >= 0)
        return layout->requested_causes >> (gc->cause_code & 63) & 1;
    return STARTS_WITH(gc->cause, "Syst") || STARTS_WITH(gc->cause, "Heap") ||
           STARTS_WITH(gc->cause, "Diag") || STARTS_WITH(gc->cause, "Jvmt");
}

/* For where the requester is a collector's own thread, or is not known. */
INLINE bool has_tools_cause(const struct pause_event *pause,
                            const struct operation_entry *operation)
{
    if (operation->requester_ns_tid > 0)
        return operation->requester_gc_id >= 0 && STARTS_WITH(pause->cycle_cause, "Diag");
    return pause->gc_count &&
           (STARTS_WITH(pause->gcs[0].cause, "Diag") || STARTS_WITH(pause->gcs[0].cause, "Heap"));
}

/* In the end probe: the requester goes on only after it. */
GLOBAL explain_request(__u32 index, __u32 place)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot)
        return 0;
    const struct pause_event *pause = &slot->pause;
    const struct operation_entry *operation = &pause->operations[place % MAX_OPERATIONS];

    if (has_tools_cause(pause, operation))
        return find_client(index, bpf_get_current_task());
    if (operation->requester_ns_tid <= 0 || !slot->layout.last_sp ||
        (pause->gc_count && !was_asked_for(&slot->layout, &pause->gcs[0])))
        return 0;
    __u64 sp = user_word(operation->requester + slot->layout.last_sp);

    if (!sp)
        return is_attach_listener(&slot->layout, operation) &&
               find_client(index, bpf_get_current_task());
    /* An operation that is not on its requester's stack was left for later, and it has moved on. */
    if (sp - operation->address < VM_FRAMES_BYTES &&
        (pause->gc_count ||
         elapsed_ns(pause->clock.reached_ns, pause->clock.released_ns) >= COSTLY_OPERATION_NS))
        send_java_stack(index, operation->requester, EVENT_STACK);
    return 0;
}

/* For System.gc() where the operation does not tell: a collector's own thread asks for that. */
GLOBAL note_gc_caller(__u32 index)
{
    struct jvm_slot *slot = slot_at(index);

    if (!slot)
        return 0;
    __u64 thread = current_hotspot_thread(&slot->layout);

    __sync_fetch_and_add(&slot->pause.gc_calls, 1);
    send_name_once(slot, thread, ns_tid_of(&slot->layout, thread));
    return send_java_stack(index, thread, EVENT_CALLER);
}
