#include "jvm/java_names.h"

#include <string.h>

#include "base/utf8.h"

#define MAX_FIELDS 256
#define ARRAY_DATA_OFFSET 4 /* of HotSpot's Array<u1> and Array<u2>, after the length */

static bool field_is_named(const struct vm *vm, uint64_t klass, uint64_t index, const char *name)
{
    char found[32];

    return same_text(name, vm_pool_symbol(vm, vm_pointer(vm, klass, VM_KLASS_CONSTANTS), index,
                                          found, sizeof(found)));
}

/* Six shorts a field: access, name, signature, value, and an offset above two tag bits. */
static uint64_t offset_in_array(const struct vm *vm, uint64_t klass, const char *name)
{
    uint64_t array = vm_pointer(vm, klass, VM_FIELD_ARRAY);
    uint64_t count = memory_number(&vm->memory, array, 4) / 6;
    uint16_t field[6];

    for (uint64_t i = 0; i < count && i < MAX_FIELDS; i++)
        if (memory_read(&vm->memory, array + ARRAY_DATA_OFFSET + i * sizeof(field), field,
                        sizeof(field)) &&
            field_is_named(vm, klass, field[1], name))
            return ((uint64_t)field[5] << 16 | field[4]) >> 2;
    return 0;
}

static uint64_t offset_in_stream(const struct vm *vm, uint64_t klass, const char *name)
{
    /* Each of these flags adds a number. */
    uint64_t optional_numbers = vm_bit(vm, VM_FIELD_IS_INITIALIZED) |
                                vm_bit(vm, VM_FIELD_IS_GENERIC) |
                                vm_bit(vm, VM_FIELD_IS_CONTENDED) | vm_bit(vm, VM_FIELD_IS_FLAT) |
                                vm_bit(vm, VM_FIELD_HAS_NULL_MARKER);
    uint64_t at = vm_pointer(vm, klass, VM_FIELD_STREAM) + ARRAY_DATA_OFFSET;
    uint64_t count = vm_packed_number(vm, &at);

    vm_packed_number(vm, &at); /* how many injected fields follow */
    for (uint64_t i = 0; i < count && i < MAX_FIELDS; i++) {
        uint64_t field[5]; /* name, signature, offset, access, flags */

        for (size_t j = 0; j < COUNT_OF(field); j++)
            field[j] = vm_packed_number(vm, &at);
        if (field_is_named(vm, klass, field[0], name))
            return field[2];
        for (int j = __builtin_popcountll(field[4] & optional_numbers); j > 0; j--)
            vm_packed_number(vm, &at);
    }
    return 0;
}

static uint64_t field_offset(const struct vm *vm, enum vm_entry well_known, const char *name)
{
    uint64_t klass = vm_static(vm, well_known, 8);

    return vm_has(vm, VM_FIELD_STREAM) ? offset_in_stream(vm, klass, name)
                                       : offset_in_array(vm, klass, name);
}

static uint64_t uncoloured(const struct vm *vm, uint64_t pointer)
{
    return vm_is_generational_z(vm) ? without_colour(pointer) : pointer;
}

/* With its colours, if it has any. */
static uint64_t reference_at(const struct vm *vm, uint64_t object, uint64_t offset)
{
    if (!object || !offset)
        return 0;
    if (!vm_flag_on(vm, FLAG_COMPRESSED_OOPS))
        return memory_word(&vm->memory, object + offset);
    uint64_t narrow = memory_number(&vm->memory, object + offset, 4);

    return narrow
               ? vm_static(vm, VM_OOP_BASE, 8) + (narrow << (vm_static(vm, VM_OOP_SHIFT, 4) & 15))
               : 0;
}

static uint64_t thread_object(const struct vm *vm, uint64_t thread, enum vm_entry which)
{
    uint64_t field = vm_pointer(vm, thread, which);

    return vm_has(vm, VM_OOP_HANDLE) ? uncoloured(vm, vm_pointer(vm, field, VM_OOP_HANDLE)) : field;
}

static uint32_t array_length_offset(const struct vm *vm)
{
    if (vm_flag_on(vm, FLAG_COMPACT_HEADERS))
        return 8;
    return vm->flags[FLAG_COMPRESSED_CLASSES] ? 12 : 16;
}

/* Returns where the elements start. */
static uint64_t array_elements(const struct vm *vm, uint64_t array, uint64_t *length)
{
    uint64_t at = array + array_length_offset(vm);

    *length = memory_number(&vm->memory, at, 4);
    /* Older releases pad a 20-byte header with zeros. */
    return at == array + 16 && !memory_number(&vm->memory, at + 4, 4) ? at + 8 : at + 4;
}

static void decode(const uint8_t *bytes, size_t chars, bool wide, char *buffer, size_t size)
{
    size_t used = 0;

    for (size_t i = 0; i < chars && used + 4 < size; i++) {
        uint16_t units[2] = {bytes[i], 0};

        if (wide)
            memcpy(units, bytes + 2 * i, i + 1 < chars ? 4 : 2);
        uint32_t point = units[0] ? units[0] : UTF8_REPLACEMENT;

        if (point >> 10 == 0x36 && units[1] >> 10 == 0x37) {
            point = 0x10000 + ((point & 0x3ff) << 10 | (units[1] & 0x3ffU));
            i++;
        }
        used += utf8_encode(point, buffer + used);
    }
    buffer[used] = '\0';
}

static uint64_t stale_colours(const struct vm *vm)
{
    /* A JVM that has both kinds of ZGC calls the older one X. */
    bool is_x = vm_has(vm, VM_X_GLOBALS) && !vm_is_generational_z(vm);
    uint64_t mask = vm_pointer(vm, vm_static(vm, is_x ? VM_X_GLOBALS : VM_Z_GLOBALS, 8),
                               is_x ? VM_X_STALE_COLOURS : VM_Z_STALE_COLOURS);

    return mask ? memory_word(&vm->memory, mask) : UINT64_MAX;
}

struct java_name java_thread_name(const struct vm *vm, const struct name_layout *names,
                                  uint64_t thread, char *buffer, size_t size)
{
    uint8_t bytes[2 * MAX_NAME_CHARS];
    uint64_t length;
    uint64_t object = thread_object(vm, thread, VM_THREAD_OBJECT);
    uint64_t to_string = reference_at(vm, object, names->name), string = uncoloured(vm, to_string);
    uint64_t to_array = reference_at(vm, string, names->value), array = uncoloured(vm, to_array);

    if (!array)
        return (struct java_name){0};
    /* Without a coder the value is a char[]; with one, bytes of Latin-1 or UTF-16. */
    uint64_t wide = names->coder ? memory_number(&vm->memory, string + names->coder, 1) : 1;
    uint64_t elements = array_elements(vm, array, &length);
    uint64_t chars = names->coder && wide ? length / 2 : length;

    if (wide > 1 || !chars || chars > MAX_PLAUSIBLE_CHARS)
        return (struct java_name){0};
    chars = chars < MAX_NAME_CHARS ? chars : MAX_NAME_CHARS;
    if (!memory_read(&vm->memory, elements, bytes, chars << wide))
        return (struct java_name){0};
    decode(bytes, chars, wide, buffer, size);
    /* Last, since a colour that is still good was good throughout the read. */
    bool may_be_stale =
        vm_flag_on(vm, FLAG_Z) && (memory_word(&vm->memory, object + names->eetop) != thread ||
                                   (to_string | to_array) & stale_colours(vm));

    return (struct java_name){buffer, may_be_stale};
}

bool carries_virtual_thread(const struct vm *vm, const struct jvm_layout *layout, uint64_t thread)
{
    uint64_t own = thread_object(vm, thread, VM_THREAD_OBJECT);
    uint64_t current = thread_object(vm, thread, VM_VIRTUAL_THREAD);

    return layout->names.eetop && current && current != own &&
           memory_word(&vm->memory, own + layout->names.eetop) == thread &&
           memory_word(&vm->memory, current + layout->names.eetop) != thread;
}

struct name_layout java_name_layout(const struct vm *vm)
{
    struct name_layout names = {.oop_base = vm_static(vm, VM_OOP_BASE, 8),
                                .thread_object = vm_offset(vm, VM_THREAD_OBJECT),
                                .handle_object = vm_offset(vm, VM_OOP_HANDLE),
                                .name = (uint32_t)field_offset(vm, VM_THREAD_KLASS, "name"),
                                .eetop = (uint32_t)field_offset(vm, VM_THREAD_KLASS, "eetop"),
                                .value = (uint32_t)field_offset(vm, VM_STRING_KLASS, "value"),
                                .coder = (uint32_t)field_offset(vm, VM_STRING_KLASS, "coder"),
                                .array_length = array_length_offset(vm),
                                .has_handle = vm_has(vm, VM_OOP_HANDLE),
                                .compressed = vm_flag_on(vm, FLAG_COMPRESSED_OOPS),
                                .oop_shift = (uint8_t)vm_static(vm, VM_OOP_SHIFT, 4),
                                .coloured = vm_is_generational_z(vm)};

    return names.thread_object && names.name && names.value ? names : (struct name_layout){0};
}

char *java_name_of_event(const struct name_event *event, char *buffer, size_t size)
{
    if (!event->chars || event->chars > MAX_NAME_CHARS)
        return NULL;
    decode(event->bytes, event->chars, event->wide, buffer, size);
    return buffer;
}
