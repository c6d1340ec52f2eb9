/* Puts concurrent cycles together from their marks and pauses, which may interleave. */
#pragma once

#include "model/record.h"

/* A moment in a cycle, with the process's CPU time until then. */
struct cycle_point {
    int64_t at_ns;
    int64_t gc_cpu_ns, old_gc_cpu_ns, other_cpu_ns; /* UNKNOWN where it could not be read */
    int64_t heap_bytes, allocated_bytes;            /* likewise; the second is a running total */
    struct evacuation evacuation;                   /* at its end */
};

bool is_minor_cycle(const char *name);
/* Whether what a cycle left is a measure of what is live. */
bool covers_whole_heap(const struct collection *collection);

struct cycles *cycles_new(void);
void cycles_free(struct cycles *cycles);

/* `name` must outlive the cycle. */
void cycles_start(struct cycles *cycles, const char *name, int64_t gc_id, const char *cause,
                  struct cycle_point point);
bool cycles_any_open(const struct cycles *cycles);
void cycles_start_phase(struct cycles *cycles, const char *name, struct cycle_point point);
void cycles_end_phase(struct cycles *cycles, struct cycle_point point);
/* Completes `gc`, a pause of a cycle, with that cycle's id and cause. */
void cycles_identify(const struct cycles *cycles, struct gc *gc);
/* For every pause. `gc` is its entry for a cycle, or NULL. `cycle_workers_ns` is the CPU time in it
 * of threads that also do concurrent work. `shown` is whether it passed --min. */
void cycles_add_pause(struct cycles *cycles, const struct pause *pause, const struct gc *gc,
                      int64_t cycle_workers_ns, bool shown);
/* False if the start was not seen. The collection is valid until the next call. */
bool cycles_end(struct cycles *cycles, const char *name, struct cycle_point point,
                struct collection *collection, bool *shown);
/* After lost marks nothing open can be trusted. */
void cycles_forget(struct cycles *cycles);
