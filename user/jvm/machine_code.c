/*
 * Nothing here disassembles. Each pattern is too long to turn up by chance inside other
 * instructions, and a build that has none of them only loses the field or the probe.
 */
#include "jvm/machine_code.h"

#include <stdbool.h>
#include <string.h>

#include "shared.h"

#define LARGEST_THREAD_BYTES 8192

const struct machine_code *read_function(struct libjvm_file file, enum symbol symbol,
                                         struct machine_code *function)
{
    function->address = file.library->symbols[symbol];
    function->bytes = file.library->symbol_bytes[symbol];
    if (function->bytes > sizeof(function->code) ||
        !libjvm_bytes(file, function->address, function->code, function->bytes))
        function->bytes = 0;
    return function;
}

/* 0 beyond its end. */
static uint32_t bytes_at(const struct machine_code *function, size_t at, size_t count)
{
    uint32_t value = 0;

    if (at + count <= function->bytes)
        memcpy(&value, function->code + at, count);
    return value;
}

#ifdef __x86_64__

#define INSTRUCTION_STEP 1

uint32_t incremented_field(const struct machine_code *function)
{
    for (size_t at = 0; at < function->bytes; at++) {
        /* incl offset(%register), or addl $1 to the same. %r12 takes a byte more. */
        uint32_t opcode = bytes_at(function, at, 1), operand = bytes_at(function, at + 1, 1);
        size_t offset_at = at + 2 + (operand == 0x84);
        uint32_t offset = bytes_at(function, offset_at, 4);
        bool adds_one =
            opcode == 0xff || (opcode == 0x83 && bytes_at(function, offset_at + 4, 1) == 1);

        if (adds_one && (operand & 0xf8) == 0x80 && offset && offset < LARGEST_THREAD_BYTES)
            return offset;
    }
    return 0;
}

uint32_t summed_field(const struct machine_code *function)
{
    for (size_t at = 0; at < function->bytes; at++) {
        /* addsd offset(%register), %xmm0 */
        uint32_t start = bytes_at(function, at, 4), base = start >> 24 & 7;
        uint32_t offset = bytes_at(function, at + 4, (start >> 24) < 0x80 ? 1 : 4);

        if (((start & 0xf8ffffff) == 0x40580ff2 || (start & 0xf8ffffff) == 0x80580ff2) &&
            base != 4 && base != 5 && offset < LARGEST_THREAD_BYTES)
            return offset;
    }
    return 0;
}

uint32_t loaded_field(const struct machine_code *function)
{
    for (size_t at = 0; at < function->bytes; at++) {
        /* mov offset(%rsi), %register */
        uint32_t start = bytes_at(function, at, 3) & 0xc7fffb;
        uint32_t offset = bytes_at(function, at + 3, start == 0x468b48 ? 1 : 4);

        if ((start == 0x468b48 || start == 0x868b48) && offset < LARGEST_THREAD_BYTES)
            return offset;
    }
    return 0;
}

static bool follows_call(const struct machine_code *function, size_t at, uint64_t callee)
{
    return at >= 5 && bytes_at(function, at - 5, 1) == DIRECT_CALL &&
           function->address + at + (uint64_t)(int32_t)bytes_at(function, at - 4, 4) == callee;
}

static bool leaves(const struct machine_code *function, size_t at)
{
    /* Pops of %rbx, %r12 to %r15 and %rbp. */
    static const char epilogue[] = "\x5b\x41\x5c\x41\x5d\x41\x5e\x41\x5f\x5d";
    /* Newer compilers load them instead: the last mov -offset(%rbp), %register; leave; ret. */
    bool loads_last = (bytes_at(function, at, 4) & 0xc7c7fffb) == 0xc0458b48 &&
                      bytes_at(function, at + 4, 2) == 0xc3c9;

    return loads_last || (at + strlen(epilogue) <= function->bytes &&
                          !memcmp(function->code + at, epilogue, strlen(epilogue)));
}

#else

#define INSTRUCTION_STEP 4
#define RETURN 0xd65f03c0
#define LOAD_DOUBLE 0x3f5  /* the top ten bits of ldr d, [x, #offset] */
#define LOAD_POINTER 0x3e5 /* and of ldr x, [x, #offset] */
#define STACK_POINTER 31

uint32_t incremented_field(const struct machine_code *function)
{
    (void)function;
    return 0;
}

uint32_t summed_field(const struct machine_code *function)
{
    for (size_t at = 0; at < function->bytes; at += INSTRUCTION_STEP) {
        uint32_t instruction = bytes_at(function, at, 4), offset = (instruction >> 10 & 0xfff) * 8;

        if (instruction >> 22 == LOAD_DOUBLE && (instruction >> 5 & 31) != STACK_POINTER &&
            offset < LARGEST_THREAD_BYTES)
            return offset;
    }
    return 0;
}

uint32_t loaded_field(const struct machine_code *function)
{
    for (size_t at = 0; at < function->bytes; at += INSTRUCTION_STEP) {
        uint32_t instruction = bytes_at(function, at, 4), offset = (instruction >> 10 & 0xfff) * 8;

        if (instruction >> 22 == LOAD_POINTER && (instruction >> 5 & 31) == 1 &&
            offset < LARGEST_THREAD_BYTES)
            return offset;
    }
    return 0;
}

static bool follows_call(const struct machine_code *function, size_t at, uint64_t callee)
{
    uint32_t call = at ? bytes_at(function, at - 4, 4) : 0;

    return call >> 26 == 0x25 &&
           function->address + at - 4 + (uint64_t)((int32_t)(call << 6) / 16) == callee;
}

static bool leaves(const struct machine_code *function, size_t at)
{
    return bytes_at(function, at, 4) == RETURN;
}

#endif

size_t find_endings(const struct machine_code *function, uint64_t callee, uint64_t *addresses,
                    size_t room)
{
    size_t count = 0;

    for (int by_exit = 0; by_exit < 2 && !count; by_exit++) {
        for (size_t at = 0; at < function->bytes; at += INSTRUCTION_STEP) {
            if (by_exit ? !leaves(function, at) : !follows_call(function, at, callee))
                continue;
            if (count < room)
                addresses[count] = function->address + at;
            count++;
        }
    }
    return count;
}
