/*
 * The kernel emulates a probed push, jump or nop. Any other x86 instruction it single-steps, which
 * takes a second trap and, in a virtual machine, an exit to the hypervisor. So a probe moves past
 * instructions that are known byte for byte, if that brings it to one of those.
 */
#include "jvm/prologue.h"

#include <stdbool.h>
#include <string.h>

#include "base/arena.h"

#define LONGEST_BYTES 7

/* The length of an instruction that neither branches nor writes rdi, rsi or rdx, or else 0. */
static size_t harmless_bytes(const uint8_t *code)
{
    static const struct {
        const char *start;
        size_t start_bytes, bytes;
    } known[] = {
        {"\xf3\x0f\x1e\xfa", 4, 4}, /* endbr64 */
        {"\x48\x8d\x05", 3, 7},     /* lea offset(%rip), %rax */
        {"\x48\x8d\x0d", 3, 7},     /* lea offset(%rip), %rcx */
        {"\x48\x8b\x07", 3, 3},     /* mov (%rdi), %rax */
        {"\x48\x8b\x00", 3, 3},     /* mov (%rax), %rax */
        {"\x48\x39\xc8", 3, 3},     /* cmp %rcx, %rax */
        {"\x80\x38", 2, 3},         /* cmpb $imm, (%rax) */
        {"\x80\x3d", 2, 7},         /* cmpb $imm, offset(%rip) */
    };

    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (!memcmp(code, known[i].start, known[i].start_bytes))
            return known[i].bytes;
    return 0;
}

static bool is_emulated(const uint8_t *code)
{
    bool push = (code[code[0] == 0x41] & 0xf8) == 0x50;
    bool branch = (code[0] & 0xf0) == 0x70 || (code[0] == 0x0f && (code[1] & 0xf0) == 0x80);

    return push || branch || code[0] == 0x90;
}

size_t cheapest_probe_offset(const uint8_t code[PROLOGUE_BYTES])
{
    for (size_t at = 0, bytes = 1; bytes && at + LONGEST_BYTES <= PROLOGUE_BYTES; at += bytes) {
        if (is_emulated(code + at))
            return at;
        bytes = harmless_bytes(code + at);
    }
    return 0;
}
