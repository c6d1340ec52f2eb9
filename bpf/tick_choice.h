/* Which ticks speak for a long pause. The BPF programs and the loader must choose alike. */
#pragma once

#define GOLDEN_RATIO 0x9e3779b9U /* its fraction, in 32 bits */

/*
 * True of one tick in `stride`, and only of those that every smaller stride keeps. They are spread
 * evenly but with no period, since threads that share a CPU take turns by the tick.
 */
static inline __attribute__((always_inline)) int is_tick_kept(unsigned tick, unsigned stride)
{
    return tick * GOLDEN_RATIO <= ~0U / stride;
}
