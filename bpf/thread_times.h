/*
 * The state machine that divides a thread's share of a pause among the scheduler's states.
 * It compiles for BPF and for the host, where the unit tests drive it.
 *
 * All times count from the pause's begin. A thread is unknown until its first event, which tells
 * what it was doing until then; the caller stores that in `state` first. Each interval is charged
 * on three clocks, because the breakdown asks what a thread did while another waited for it.
 */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define NOT_YET (~0ULL)
#define TIMES_FN static inline __attribute__((always_inline, unused))

enum sched_state {
    SCHED_ON_CPU,
    SCHED_QUEUED_OWN,   /* behind this JVM's threads; also any queue wait not yet divided */
    SCHED_QUEUED_RIVAL, /* behind another process */
    SCHED_QUEUED_IDLE,  /* while an idle CPU woke up */
    SCHED_THROTTLED,
    SCHED_BLOCKED,
    SCHED_STOPPED,
    SCHED_SLEEP,
    SCHED_STATES, /* a power of two: an index is masked for the verifier */
};

enum pause_clock_kind {
    CLOCK_PAUSE,    /* runs throughout */
    CLOCK_REACHING, /* runs until the safepoint is reached */
    CLOCK_AWAITED,  /* runs after that, whenever the VM thread sleeps or is queued */
    CLOCK_KINDS,
};

struct pause_clock {
    __u64 reached_ns;
    __u64 released_ns;
    /* One word, as other CPUs read it unlocked. Stopped: reading * 2. Running: origin * 2 + 1. */
    __u64 awaited;
};

struct thread_times {
    __u64 ns[CLOCK_KINDS][SCHED_STATES];
    __u64 charged_ns[CLOCK_KINDS];
    __u64 made_up_ns; /* charged without the event that would have told its state */
    __u32 state;
    __u32 switches;
};

/* How a finished queue wait divides. What is not named here was spent behind the JVM itself. */
struct queue_split {
    __u64 throttled_from_ns;
    __u64 throttled_until_ns;
    __u64 rival_ns;
    __u64 idle_ns;
};

TIMES_FN __u64 min_ns(__u64 a, __u64 b)
{
    return a < b ? a : b;
}

/* Zero rather than negative: events on two CPUs may be stamped slightly out of order. */
TIMES_FN __u64 elapsed_ns(__u64 from, __u64 to)
{
    return to > from ? to - from : 0;
}

/* The same two, for what is not a time. */
TIMES_FN __u64 min_u64(__u64 a, __u64 b)
{
    return min_ns(a, b);
}

TIMES_FN __u64 sub_or_zero(__u64 a, __u64 b)
{
    return elapsed_ns(b, a);
}

TIMES_FN bool is_runnable(__u32 state)
{
    return state <= SCHED_THROTTLED;
}

TIMES_FN void clock_begin(struct pause_clock *clock)
{
    clock->reached_ns = NOT_YET;
    clock->released_ns = NOT_YET;
    clock->awaited = 0;
}

TIMES_FN bool clock_released(const struct pause_clock *clock)
{
    return clock->released_ns != NOT_YET;
}

TIMES_FN __u64 clock_awaited(const struct pause_clock *clock, __u64 now)
{
    __u64 word = *(const volatile __u64 *)&clock->awaited;

    return word & 1 ? elapsed_ns(word >> 1, now) : word >> 1;
}

/* To be called after each of the VM thread's events. */
TIMES_FN void clock_follow_vm(struct pause_clock *clock, __u64 now, __u32 vm_state)
{
    if (clock_released(clock))
        return;
    __u64 reading = clock_awaited(clock, now);
    bool waits = vm_state == SCHED_SLEEP || vm_state == SCHED_QUEUED_OWN;

    clock->awaited = waits && now >= clock->reached_ns ? (now - reading) << 1 | 1 : reading << 1;
}

TIMES_FN void times_add(struct thread_times *times, int kind, __u32 state, __u64 ns)
{
    times->ns[kind][state & (SCHED_STATES - 1)] += ns;
    times->charged_ns[kind] += ns;
}

/* Charges the next `ns` that are not yet accounted for, up to `now`. */
TIMES_FN void times_charge(struct thread_times *times, const struct pause_clock *clock, __u64 now,
                           __u32 state, __u64 ns)
{
    __u64 from = times->charged_ns[CLOCK_PAUSE];
    __u64 span = min_ns(ns, elapsed_ns(from, now));
    __u64 reaching = min_ns(span, elapsed_ns(from, clock->reached_ns));
    __u64 awaited = elapsed_ns(times->charged_ns[CLOCK_AWAITED], clock_awaited(clock, now));

    times_add(times, CLOCK_PAUSE, state, span);
    times_add(times, CLOCK_REACHING, state, reaching);
    times_add(times, CLOCK_AWAITED, state, min_ns(awaited, span - reaching));
}

TIMES_FN void times_enter(struct thread_times *times, const struct pause_clock *clock, __u64 now,
                          __u32 state)
{
    times_charge(times, clock, now, times->state, NOT_YET);
    times->state = state;
}

/* For an event that cannot follow the present state: one in between was missed. */
TIMES_FN void times_count_made_up(struct thread_times *times, __u64 now)
{
    times->made_up_ns += elapsed_ns(times->charged_ns[CLOCK_PAUSE], now);
}

/* For a thread that leaves a CPU which it was not seen to take: when its turn of `ran_ns` began. */
TIMES_FN __u64 times_turn_start(const struct thread_times *times, __u64 now, __u64 ran_ns)
{
    return now - min_ns(ran_ns, elapsed_ns(times->charged_ns[CLOCK_PAUSE], now));
}

TIMES_FN void times_recover_turn(struct thread_times *times, const struct pause_clock *clock,
                                 __u64 start)
{
    if (!is_runnable(times->state))
        times_count_made_up(times, start);
    times_enter(times, clock, start, SCHED_ON_CPU);
}

/* After the release the times stand still, so that they can be collected without a lock. */
TIMES_FN void times_switch_out(struct thread_times *times, const struct pause_clock *clock,
                               __u64 now, __u32 state)
{
    if (clock_released(clock))
        return;
    if (times->state != SCHED_ON_CPU)
        times_count_made_up(times, now);
    times_enter(times, clock, now, state);
    times->switches++;
}

TIMES_FN void times_wake(struct thread_times *times, const struct pause_clock *clock, __u64 now,
                         bool throttled)
{
    if (!clock_released(clock) && !is_runnable(times->state))
        times_enter(times, clock, now, throttled ? SCHED_THROTTLED : SCHED_QUEUED_OWN);
}

TIMES_FN void times_switch_in(struct thread_times *times, const struct pause_clock *clock,
                              __u64 now, const struct queue_split *split)
{
    if (clock_released(clock))
        return;
    if (times->state != SCHED_ON_CPU && is_runnable(times->state)) {
        times_charge(times, clock, now, SCHED_THROTTLED,
                     elapsed_ns(split->throttled_from_ns, split->throttled_until_ns));
        times_charge(times, clock, now, SCHED_QUEUED_IDLE, split->idle_ns);
        times_charge(times, clock, now, SCHED_QUEUED_RIVAL, split->rival_ns);
        times->state = SCHED_QUEUED_OWN;
    } else {
        times_count_made_up(times, now);
    }
    times_enter(times, clock, now, SCHED_ON_CPU);
}

/* Ranks a thread when room is short: its CPU time, or its time awake if it may have been late. */
TIMES_FN __u64 times_activity_ns(const struct thread_times *times, __u64 released_ns, bool holds_up)
{
    __u32 state = holds_up ? SCHED_SLEEP : SCHED_ON_CPU;
    __u64 ns =
        holds_up ? times->ns[CLOCK_PAUSE][SCHED_SLEEP] : times->ns[CLOCK_PAUSE][SCHED_ON_CPU];

    if (times->state == state)
        ns += elapsed_ns(times->charged_ns[CLOCK_PAUSE], released_ns);
    return holds_up ? elapsed_ns(ns, released_ns) : ns;
}

#ifndef __bpf__
/*
 * For a thread that was seen in `state` at `seen_ns`, and whose next switch may never come. Only
 * that would make up for a missed switch-in, or tell what kind of wait it is in.
 */
TIMES_FN void times_seen(struct thread_times *times, const struct pause_clock *clock, __u32 state,
                         __u64 seen_ns, __u64 ran_ns)
{
    if (times->charged_ns[CLOCK_PAUSE] >= seen_ns)
        return;
    if (state == SCHED_ON_CPU && times->state != SCHED_ON_CPU)
        times_recover_turn(times, clock, times_turn_start(times, seen_ns, ran_ns));
    else if (is_runnable(state) && times->state == SCHED_QUEUED_OWN)
        times->state = state;
}

/* Takes back what was charged past `limit` by an event that raced with the end of a phase. */
TIMES_FN void times_trim(struct thread_times *times, int kind, __u64 limit)
{
    __u64 sum = 0;

    /* Sleep comes last, so it is the first to be cut. */
    for (int state = 0; state < SCHED_STATES; state++) {
        __u64 ns = min_ns(times->ns[kind][state], times->ns[CLOCK_PAUSE][state]);

        times->ns[kind][state] = min_ns(ns, limit - sum);
        sum += times->ns[kind][state];
    }
    times->charged_ns[kind] = sum;
}

/* Afterwards the times on CLOCK_PAUSE sum to the pause exactly, even after a torn read. What that
 * took is added to `made_up_ns`. */
TIMES_FN void times_close(struct thread_times *times, const struct pause_clock *clock)
{
    __u64 end = clock->released_ns, sum = 0;
    __u64 charged = min_ns(times->charged_ns[CLOCK_PAUSE], end);

    for (int state = 0; state < SCHED_STATES; state++)
        sum += times->ns[CLOCK_PAUSE][state];
    times->made_up_ns += sum > charged ? sum - charged : charged - sum;
    times_trim(times, CLOCK_PAUSE, end);
    times_charge(times, clock, end, times->state, NOT_YET);
    times_trim(times, CLOCK_REACHING, min_ns(clock->reached_ns, end));
    times_trim(times, CLOCK_AWAITED, clock_awaited(clock, end));
}
#endif
