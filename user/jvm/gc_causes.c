/*
 * No table lists the causes, but on x86-64 GCCause::to_string compiles to a jump table whose every
 * case loads one string. That is read from the file, and believed only if case 0 is System.gc().
 */
#include "jvm/gc_causes.h"

#include <string.h>

#include "base/utf8.h"

#define SEARCHED_BYTES 48
#define LEA_BYTES 7
#define COMPARE_ARGUMENT "\x83\xff" /* cmp $imm8, %edi */
#define INDEX_TABLE "\x48\x63"      /* movslq (table, index, 4) */

/* The address in `lea offset(%rip), %register`, or 0 for another instruction. */
static uint64_t loaded_address(const uint8_t *code, uint64_t address)
{
    int32_t offset;

    if (code[0] != 0x48 || code[1] != 0x8d || (code[2] & 0xc7) != 0x05)
        return 0;
    memcpy(&offset, code + 3, sizeof(offset));
    return address + LEA_BYTES + (uint64_t)(int64_t)offset;
}

static const char *read_case(struct libjvm_file file, uint64_t table, size_t index,
                             struct arena *arena)
{
    uint8_t code[LEA_BYTES];
    char text[LABEL_BYTES];
    int32_t jump;

    if (!libjvm_bytes(file, table + index * sizeof(jump), &jump, sizeof(jump)))
        return NULL;
    uint64_t target = table + (uint64_t)(int64_t)jump;
    uint64_t string =
        libjvm_bytes(file, target, code, sizeof(code)) ? loaded_address(code, target) : 0;

    return string ? arena_copy(arena, libjvm_string(file, string, text, sizeof(text))) : NULL;
}

text_list read_gc_causes(struct libjvm_file file, struct arena *arena)
{
    uint64_t function = file.library->symbols[SYM_CAUSE_TO_STRING], table = 0;
    uint8_t code[SEARCHED_BYTES];

    if (!function || !libjvm_bytes(file, function, code, sizeof(code)))
        return (text_list){0};
    const uint8_t *compare = memmem(code, sizeof(code) - 1, COMPARE_ARGUMENT, 2);
    const uint8_t *indexing = memmem(code, sizeof(code), INDEX_TABLE, 2);

    for (const uint8_t *at = compare; at && indexing && at + LEA_BYTES <= indexing && !table; at++)
        table = loaded_address(at, function + (uint64_t)(at - code));
    if (!table)
        return (text_list){0};
    text_list causes = {arena_alloc(arena, (compare[2] + 1U) * sizeof(char *)), compare[2] + 1U};

    for (size_t i = 0; i < causes.count; i++)
        causes.items[i] = read_case(file, table, i, arena);
    return same_text(causes.items[0], "System.gc()") ? causes : (text_list){0};
}
