/* What HotSpot does not export, read from the instructions of a function that uses it. */
#pragma once

#include "jvm/libjvm.h"

#define MAX_FUNCTION_BYTES 8192

struct machine_code {
    uint64_t address;
    size_t bytes;
    uint8_t code[MAX_FUNCTION_BYTES];
};

/* Empty if it is not there. */
const struct machine_code *read_function(struct libjvm_file file, enum symbol symbol,
                                         struct machine_code *function);

/*
 * These three give the offset of a field in a Thread, or 0. The first that `function` increments:
 */
uint32_t incremented_field(const struct machine_code *function);
/* The first double that it adds to a sum: */
uint32_t summed_field(const struct machine_code *function);
/* The first pointer that it loads from its second argument: */
uint32_t loaded_field(const struct machine_code *function);
/*
 * Instructions that it comes to when its work is done: those after its calls to `callee`, or else
 * its ways out. Returns how many there are, of which `room` are stored.
 */
size_t find_endings(const struct machine_code *function, uint64_t callee, uint64_t *addresses,
                    size_t room);
