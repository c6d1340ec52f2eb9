/* A sum over an array of pointers in the current process. */
#pragma once

#include "core.h"

#define SUM_BATCH 256

/* Defines name(index, array, count), which adds up term(index, place) for each place. It gives -1
 * if any term does, or if there are too many. */
#define SUM_OVER_POINTERS(name, term)                                                              \
    __noinline __s64 name##_batch(__u32 index, __u64 array, __u32 count)                           \
    {                                                                                              \
        __s64 sum = 0, signs = 0;                                                                  \
                                                                                                   \
        for (__u32 i = 0; i < SUM_BATCH && i < count; i++) {                                       \
            __s64 value = term(index, array + i * sizeof(__u64));                                  \
                                                                                                   \
            sum += value;                                                                          \
            signs |= value;                                                                        \
        }                                                                                          \
        return signs < 0 ? -1 : sum;                                                               \
    }                                                                                              \
    __noinline __s64 name(__u32 index, __u64 array, __u32 count)                                   \
    {                                                                                              \
        __s64 sum = 0, signs = 0;                                                                  \
                                                                                                   \
        if (count > SUM_BATCH * SUM_BATCH)                                                         \
            return -1;                                                                             \
        for (__u32 done = 0; done < SUM_BATCH * SUM_BATCH && done < count; done += SUM_BATCH) {    \
            __s64 value = name##_batch(index, array + done * sizeof(__u64), count - done);         \
                                                                                                   \
            sum += value;                                                                          \
            signs |= value;                                                                        \
        }                                                                                          \
        return signs < 0 ? -1 : sum;                                                               \
    }
