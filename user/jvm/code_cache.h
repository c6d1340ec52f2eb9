/* HotSpot's generated code: which blob holds an address, and which methods were compiled there. */
#pragma once

#include "jvm/vmstructs.h"

enum blob_kind {
    BLOB_NONE,
    BLOB_COMPILED,
    BLOB_NATIVE_WRAPPER,
    BLOB_INTERPRETER,
    BLOB_POLL_HANDLER,
    BLOB_INTRINSICS, /* array copies and the like */
    BLOB_STUB,
};

struct blob {
    uint64_t address;
    enum blob_kind kind;
    uint64_t method; /* that it was compiled from, or 0 */
    uint64_t frame_words;
};

struct blob blob_at(const struct vm *vm, uint64_t pc);
/*
 * The methods at a call or a poll in compiled code, innermost first. Returns how many there are,
 * of which `room` are stored; 0 if `pc` is no such place, or anything there is amiss.
 */
size_t methods_at(const struct vm *vm, const struct blob *blob, uint64_t pc, uint64_t *methods,
                  size_t room);
bool method_is_native(const struct vm *vm, uint64_t method);
/* In words from an interpreted frame's pointer. */
int32_t interpreter_method_slot(const struct vm *vm);
