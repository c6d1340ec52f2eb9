/* What the names of HotSpot's VM operations and GC tracers mean. */
#pragma once

#include "model/record.h"

struct tracer_kind {
    const char *class_name;
    const char *collection; /* as JFR names it */
    enum gc_kind kind;      /* GC_OTHER for a concurrent cycle */
};

/* NULL for a tracer that stands for no collection of its own. */
const struct tracer_kind *tracer_named(const char *class_name);
/* From an operation's class, or the prose that USDT gives for some, to the log's spelling. */
const char *operation_as_logged(const char *name);
/* Is it a heap dump or the like, which collects only on the way? */
bool operation_serves_a_tool(const char *operation);
/* Does its requester only happen to need memory? */
bool operation_is_for_allocation(const char *operation);
bool operation_collects(const char *operation);
/* Is it the cause of a collection that one piece of code brings about? */
bool gc_cause_has_a_caller(const char *cause);
/* The kind of pause that this operation is in a concurrent cycle, or GC_NONE. */
enum gc_kind cycle_operation_kind(const char *operation);
