/*
 * Reads a Java thread's name while the thread is sure to be there: it may have exited by the time
 * that user space looks. Each thread is read once in some seconds, however often it takes part.
 */
#pragma once

#include "hotspot.h"
#include "ring.h"

#define NAME_EPOCH_BITS 33 /* 8.6 s */
#define NAMES_PER_PAUSE 64
#define AWAITED_NAMES_PER_PAUSE 256
#define WIDE_HEADER_BYTES 16

INLINE __u64 uncoloured(const struct name_layout *names, __u64 pointer)
{
    return names->coloured ? without_colour(pointer) : pointer;
}

static __noinline __u64 object_field(const struct name_layout *names, __u64 object, __u32 offset)
{
    __u32 narrow = 0;

    if (!object)
        return 0;
    if (!names->compressed)
        return uncoloured(names, user_word(object + offset));
    bpf_probe_read_user(&narrow, sizeof(narrow), (void *)(object + offset));
    return narrow ? names->oop_base + ((__u64)narrow << (names->oop_shift & 15)) : 0;
}

INLINE __u64 thread_object(const struct name_layout *names, __u64 field)
{
    __u64 object = user_word(field);

    return names->has_handle && object ? uncoloured(names, user_word(object + names->handle_object))
                                       : object;
}

struct name_chars {
    __u64 at;
    __u32 count, wide;
};

/* False for a thread that is not a Java thread, or whose object a collector is moving just now. */
INLINE bool find_name(const struct jvm_layout *layout, __u64 thread, __s32 ns_tid,
                      struct name_chars *name)
{
    const struct name_layout *names = &layout->names;
    __u64 object = thread_object(names, thread + names->thread_object);

    if (!object || user_word(object + names->eetop) != thread ||
        ns_tid_of(layout, thread) != ns_tid)
        return false;
    __u64 string = object_field(names, object, names->name);
    __u64 array = object_field(names, string, names->value);

    if (!array)
        return false;
    /* Without a coder the value is a char[]; with one, bytes of Latin-1 or UTF-16. */
    name->wide = names->coder ? (__u8)user_int(string + names->coder) : 1;
    name->at = array + names->array_length;
    name->count = (__u32)user_int(name->at) >> (names->coder ? name->wide & 1 : 0);
    name->at += sizeof(__u32);
    if (names->array_length == WIDE_HEADER_BYTES && !user_int(name->at)) /* older releases pad it */
        name->at += sizeof(__u32);
    return name->wide <= 1 && name->count && name->count <= MAX_PLAUSIBLE_CHARS;
}

GLOBAL send_name(__u32 index, __u64 thread, __s32 ns_tid, __u32 tid)
{
    struct jvm_slot *slot = slot_at(index);
    struct name_chars found = {};

    if (!slot || !thread || !find_name(&slot->layout, thread, ns_tid, &found))
        return false;
    struct name_event *name = reserve(slot, EVENT_NAME, sizeof(*name), ESSENTIAL);

    if (!name)
        return false;
    __u64 chars = min_u64(found.count, MAX_NAME_CHARS), bytes = chars << (found.wide & 1);

    barrier_var(bytes);
    if (bytes <= sizeof(name->bytes) && !bpf_probe_read_user(name->bytes, bytes, (void *)found.at))
        name->chars = (__u16)chars;
    name->head.tid = tid;
    name->head.pause_ns = bpf_ktime_get_ns();
    name->thread = thread;
    name->ns_tid = ns_tid;
    name->wide = (__u16)found.wide;
    bpf_ringbuf_submit(name, BPF_RB_NO_WAKEUP);
    return true;
}

INLINE __u64 name_tag(const struct jvm_slot *slot, __u32 ns_tid)
{
    return ((__u64)slot->tgid << 42) + ((__u64)ns_tid << 20) +
           (slot->vm.event.head.pause_ns >> NAME_EPOCH_BITS);
}

/* The threads of containers have the same small ids, so the process spreads them out. */
INLINE struct tid_cell *name_cell(const struct jvm_slot *slot, __u32 ns_tid)
{
    return slot->layout.names.eetop ? cell_of(ns_tid + slot->tgid * 257) : NULL;
}

/* In the JVM's own context. A read that fails is tried again, unless this is the `last_chance`. */
INLINE void name_thread(struct jvm_slot *slot, struct thread_entry *entry, bool last_chance)
{
    const struct thread_event *event = &entry->event;
    struct tid_cell *cell = name_cell(slot, event->ns_tid);
    __u64 tag = name_tag(slot, event->ns_tid);

    if (cell && cell->named != tag) {
        if (slot->names >= (entry->event.holds_up ? AWAITED_NAMES_PER_PAUSE : NAMES_PER_PAUSE))
            return;
        __sync_fetch_and_add(&slot->names, 1);
        if (!send_name(slot_index(slot), hotspot_thread(&slot->layout, event->pthread),
                       (__s32)event->ns_tid, event->head.tid) &&
            !last_chance)
            return;
        cell->named = tag;
    }
    entry->named = true;
}

/* For a thread that has no entry. */
static __noinline void send_name_once(struct jvm_slot *slot, __u64 thread, __s32 ns_tid)
{
    struct tid_cell *cell = ns_tid > 0 ? name_cell(slot, (__u32)ns_tid) : NULL;
    __u64 tag = name_tag(slot, (__u32)ns_tid);

    if (!cell || cell->named == tag)
        return;
    cell->named = tag;
    send_name(slot_index(slot), thread, ns_tid, 0);
}
