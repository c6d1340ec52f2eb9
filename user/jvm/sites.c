#include "jvm/sites.h"

#include "jvm/prologue.h"

static bool is_code(const struct jvm *jvm, uint64_t linked_address)
{
    const struct region *region = libjvm_region(jvm->library, linked_address);

    return linked_address && region && region->executable;
}

bool has_function(const struct jvm *jvm, enum symbol symbol)
{
    return is_code(jvm, jvm->library->symbols[symbol]);
}

void add_site(struct jvm *jvm, struct hook_site site)
{
    if (!is_code(jvm, site.address) || jvm->site_count == MAX_SITES)
        return;
    site.address += jvm->bias;
    for (size_t i = 0; i < jvm->site_count; i++)
        if (jvm->layout.sites[i].address == site.address)
            return;
    jvm->layout.sites[jvm->site_count++] = site;
}

bool hook_function(struct jvm *jvm, enum symbol symbol, enum hook hook)
{
    size_t before = jvm->site_count;

    add_site(jvm,
             (struct hook_site){.address = jvm->library->symbols[symbol], .hook = (uint8_t)hook});
    return jvm->site_count > before;
}

bool has_hook(const struct jvm *jvm, enum hook hook)
{
    for (size_t i = 0; i < jvm->site_count; i++)
        if (jvm->layout.sites[i].hook == hook)
            return true;
    return false;
}

void move_to_cheap_instructions(struct jvm *jvm, struct libjvm_file file)
{
#ifdef __x86_64__
    uint8_t code[PROLOGUE_BYTES];

    for (size_t i = 0; i < jvm->site_count; i++) {
        struct hook_site *site = &jvm->layout.sites[i];
        uint64_t address = site->address - jvm->bias;

        /* That hook reads a fourth argument. */
        if (site->argument_kind != ARGUMENT_CALL || site->hook == HOOK_Z_STALL_WITH_TIMER ||
            !libjvm_bytes(file, address, code, sizeof(code)))
            continue;
        size_t offset = cheapest_probe_offset(code);

        if (is_code(jvm, address + offset))
            site->address += offset;
    }
#else
    (void)jvm, (void)file;
#endif
}

void hook_usdt(struct jvm *jvm, enum hook hook)
{
    for (size_t i = 0; i < jvm->library->usdt.count; i++)
        if (jvm->library->usdt.items[i].hook == hook)
            add_site(jvm, jvm->library->usdt.items[i]);
}
