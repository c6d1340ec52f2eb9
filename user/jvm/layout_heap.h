/* Where each collector keeps the heap's sizes, as the sums that bpf/heap.h reads. */
#pragma once

#include "jvm/jvm.h"

/* After the threads' layout. */
void plan_heap(struct jvm *jvm);
