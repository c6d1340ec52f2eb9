#include "jvm/usdt.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/utf8.h"

#define ARGUMENT_BYTES 48

static const struct {
    const char *provider, *name;
    enum hook hook;
} probes[] = {
    {"hs_private", "safepoint__begin", HOOK_BEGIN}, {"hs_private", "safepoint__end", HOOK_END},
    {"hotspot", "vmops__begin", HOOK_VMOP_BEGIN},   {"hotspot", "vmops__end", HOOK_VMOP_END},
    {"hotspot", "gc__begin", HOOK_USDT_GC_BEGIN},   {"hotspot", "gc__end", HOOK_USDT_GC_END},
};

/* Each register's place among the saved ones, or -1. The callers narrow the value themselves. */
static int x86_register(const char *name, size_t length)
{
    static const char *const names[] = {
        " r15 r15d r15b ", " r14 r14d r14b ", " r13 r13d r13b ", " r12 r12d r12b ",
        " rbp ebp bpl ",   " rbx ebx bl ",    " r11 r11d r11b ", " r10 r10d r10b ",
        " r9 r9d r9b ",    " r8 r8d r8b ",    " rax eax al ",    " rcx ecx cl ",
        " rdx edx dl ",    " rsi esi sil ",   " rdi edi dil ",   [19] = " rsp ",
    };
    char word[8] = " ";

    if (length > sizeof(word) - 3)
        return -1;
    memcpy(word + 1, name, length);
    word[length + 1] = ' ';
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && strstr(names[i], word))
            return (int)i;
    return -1;
}

static int arm64_register(const char *name, char **end)
{
    if (starts_with(name, "sp")) {
        *end = strchr(name, 'p') + 1;
        return 31;
    }
    if ((*name != 'x' && *name != 'w') || !isdigit((unsigned char)name[1]))
        return -1;
    long number = strtol(name + 1, end, 10);

    return number < 31 ? (int)number : -1;
}

/* The assembler's operand: $1, %rdi or -176(%rbp) on x86-64; 1, x0 or [sp, 16] on arm64. */
static void parse_operand(char *text, struct hook_site *site)
{
    enum argument_kind kind = ARGUMENT_REGISTER;
    char *end = text;
    long value = 0;
    int index = 0;

    if (*text == '%') {
        index = x86_register(text + 1, strcspn(text + 1, " "));
    } else if (*text == '[') {
        kind = ARGUMENT_MEMORY;
        index = arm64_register(text + 1, &end);
        if (index >= 0 && *end == ',')
            value = strtol(end + 1, &end, 10);
        index = *end == ']' ? index : -1;
    } else if (isalpha((unsigned char)*text)) {
        index = arm64_register(text, &end);
    } else {
        value = strtol(text + (*text == '$'), &end, 10);
        kind = starts_with(end, "(%") ? ARGUMENT_MEMORY : ARGUMENT_CONSTANT;
        if (kind == ARGUMENT_MEMORY)
            index = x86_register(end + 2, strcspn(end + 2, ")"));
        else if (*end && *end != ' ')
            index = -1;
    }
    if (index < 0 || value != (int32_t)value)
        return;
    site->argument_kind = (uint8_t)kind;
    site->register_index = (uint16_t)index;
    site->value = (int32_t)value;
}

static const char *next_string(const char **at, const char *end)
{
    const char *start = *at, *nul = memchr(start, '\0', (size_t)(end - start));

    *at = nul ? nul + 1 : end;
    return nul ? start : NULL;
}

void usdt_add_note(struct usdt_sites *sites, const char *body, size_t bytes, uint64_t base)
{
    struct {
        uint64_t address, base, semaphore;
    } head;
    char first[ARGUMENT_BYTES] = "";

    if (bytes < sizeof(head) || sites->count == MAX_USDT_SITES)
        return;
    memcpy(&head, body, sizeof(head));
    const char *at = body + sizeof(head);
    const char *provider = next_string(&at, body + bytes), *name = next_string(&at, body + bytes);
    const char *arguments = next_string(&at, body + bytes);
    const char *operand = arguments ? strchr(arguments, '@') : NULL;

    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        if (!same_text(provider, probes[i].provider) || !same_text(name, probes[i].name))
            continue;
        struct hook_site *site = &sites->items[sites->count++];

        /* Prelinking moves the code and .stapsdt.base, but not the note. */
        *site =
            (struct hook_site){.address = head.address + (base && head.base ? base - head.base : 0),
                               .hook = (uint8_t)probes[i].hook,
                               .argument_kind = ARGUMENT_UNKNOWN};
        if (operand) {
            snprintf(first, sizeof(first), "%s", operand + 1);
            parse_operand(first, site);
        }
    }
}

size_t usdt_count(const struct usdt_sites *sites, enum hook hook)
{
    size_t count = 0;

    for (size_t i = 0; i < sites->count; i++)
        count += sites->items[i].hook == hook;
    return count;
}
