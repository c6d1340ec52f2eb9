#include "jvm/libjvm.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/utf8.h"
#include "jvm/thread_kinds.h"

/* Far beyond any real libjvm, and small enough that a fake one costs little. */
#define MAX_SECTIONS 256
#define MAX_TABLE_BYTES (48 << 20)
#define MAX_NOTE_BYTES (1 << 20)
#define MAX_VTABLES 1024
#define MAX_NAME_BYTES 512
#define NT_STAPSDT 3

static const struct {
    enum symbol id;
    const char *name;
    size_t length;
} wanted[] = {
#define SYMBOL(id, name) {SYM_##id, name, sizeof(name) - 1},
#define ALIAS SYMBOL
#include "jvm/symbols.def"
};

/* The header is checked first because libelf allocates for as many sections as it claims. */
static Elf *open_elf(int fd)
{
    Elf64_Ehdr header;

    elf_version(EV_CURRENT);
    if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_phnum > MAX_SECTIONS ||
        header.e_shnum > MAX_SECTIONS || (header.e_shoff && !header.e_shnum))
        return NULL;
    /* Read, not mapped: a file cut short under us must not raise SIGBUS. */
    return elf_begin(fd, ELF_C_READ, NULL);
}

static Elf_Data *section_data(Elf_Scn *section, size_t max_bytes)
{
    GElf_Shdr header;

    if (!section || !gelf_getshdr(section, &header) || header.sh_size > max_bytes ||
        header.sh_type == SHT_NOBITS || header.sh_flags & SHF_COMPRESSED)
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);

    return data && data->d_buf ? data : NULL;
}

static void add_vtable(struct libjvm *library, const char *mangled, uint64_t address)
{
    char *name;
    size_t length = strtoul(mangled + strlen("_ZTV"), &name, 10);

    if (length > strlen(name) || library->vtables.count == MAX_VTABLES)
        return;
    if (starts_with(name, "VM_") || strstr(name, "VMOperation") || strstr(name, "Tracer") ||
        kind_of_class(name))
        *APPEND(library->vtables) = (struct vtable){address + VTABLE_HEADER_BYTES,
                                                    arena_text(&library->arena, name, length)};
}

static void consider_symbol(struct libjvm *library, const char *name, size_t length,
                            const GElf_Sym *symbol)
{
    if (starts_with(name, "_ZTV"))
        add_vtable(library, name, symbol->st_value);
    if (!strcmp(name, "_ZL12_items_count")) {
        memmove(library->item_counts + 1, library->item_counts,
                sizeof(library->item_counts) - sizeof(*library->item_counts));
        library->item_counts[0] = symbol->st_value;
    }
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        if (length != wanted[i].length || memcmp(name, wanted[i].name, length) != 0)
            continue;
        library->symbols[wanted[i].id] = symbol->st_value;
        library->symbol_bytes[wanted[i].id] = symbol->st_size;
    }
}

struct symbol_table {
    Elf_Data *symbols, *names; /* both NULL if it has none */
};

static struct symbol_table find_table(Elf *elf, GElf_Word type)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header = {0};

    while ((section = elf_nextscn(elf, section)))
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            break;
    Elf_Data *symbols = section_data(section, MAX_TABLE_BYTES);
    Elf_Data *names =
        symbols ? section_data(elf_getscn(elf, header.sh_link), MAX_TABLE_BYTES) : NULL;

    return (struct symbol_table){names ? symbols : NULL, names};
}

/* NULL for one that is not defined, or whose name does not end. */
static const char *name_of(const struct symbol_table *table, const GElf_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_name >= table->names->d_size)
        return NULL;
    const char *name = (const char *)table->names->d_buf + symbol->st_name;
    size_t room = table->names->d_size - symbol->st_name;

    return memchr(name, '\0', room < MAX_NAME_BYTES ? room : MAX_NAME_BYTES) ? name : NULL;
}

static bool read_symbols(struct libjvm *library, Elf *elf, GElf_Word type)
{
    struct symbol_table table = find_table(elf, type);
    GElf_Sym symbol;

    for (int i = 0; table.names && gelf_getsym(table.symbols, i, &symbol); i++) {
        const char *name = name_of(&table, &symbol);

        if (name)
            consider_symbol(library, name, strlen(name), &symbol);
    }
    return table.names;
}

static Elf_Scn *section_named(Elf *elf, const char *name)
{
    size_t names_index;
    Elf_Data *names = elf_getshdrstrndx(elf, &names_index)
                          ? NULL
                          : section_data(elf_getscn(elf, names_index), MAX_NOTE_BYTES);
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; names && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_name + strlen(name) < names->d_size &&
            !memcmp((const char *)names->d_buf + header.sh_name, name, strlen(name) + 1))
            return section;
    return NULL;
}

static void read_build_id(Elf *elf, char *hex)
{
    Elf_Data *data = section_data(section_named(elf, ".note.gnu.build-id"), MAX_NOTE_BYTES);
    size_t name_at, id_at;
    GElf_Nhdr note;

    *hex = '\0';
    if (!data || !gelf_getnote(data, 0, &note, &name_at, &id_at) ||
        note.n_descsz > MAX_BUILD_ID_BYTES)
        return;
    for (size_t i = 0; i < note.n_descsz; i++)
        sprintf(hex + 2 * i, "%02x", ((const uint8_t *)data->d_buf)[id_at + i]);
}

static void read_usdt(struct libjvm *library, Elf *elf)
{
    Elf_Data *data = section_data(section_named(elf, ".note.stapsdt"), MAX_NOTE_BYTES);
    Elf_Scn *base = section_named(elf, ".stapsdt.base");
    GElf_Shdr header = {0};
    size_t name_at, body_at;
    GElf_Nhdr note;

    if (base)
        gelf_getshdr(base, &header);
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name_at, &body_at));)
        if (note.n_type == NT_STAPSDT)
            usdt_add_note(&library->usdt, (const char *)data->d_buf + body_at, note.n_descsz,
                          header.sh_addr);
}

static void read_regions(struct libjvm *library, Elf *elf)
{
    GElf_Phdr header;

    for (int i = 0; library->region_count < MAX_REGIONS && gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD)
            library->regions[library->region_count++] = (struct region){
                header.p_vaddr, header.p_offset, header.p_filesz, header.p_flags & PF_X};
}

struct libjvm *libjvm_read(int fd, struct failure *failure)
{
    struct libjvm *library = must_alloc(sizeof(*library));
    Elf *elf = open_elf(fd);

    if (elf) {
        read_regions(library, elf);
        read_build_id(elf, library->build_id);
        read_usdt(library, elf);
        library->has_symtab = read_symbols(library, elf, SHT_SYMTAB);
    }
    bool readable = elf && library->region_count &&
                    (library->has_symtab || read_symbols(library, elf, SHT_DYNSYM));

    elf_end(elf);
    if (readable)
        return library;
    libjvm_free(library);
    fail(failure, REFUSED_ERROR,
         "its libjvm.so is cut short, damaged or not 64-bit; reinstall the JDK");
    return NULL;
}

bool libjvm_add_debug_file(struct libjvm *library, int fd)
{
    char build_id[sizeof(library->build_id)] = "";
    Elf *elf = fd < 0 ? NULL : open_elf(fd);

    if (elf)
        read_build_id(elf, build_id);
    /* Another build's addresses would put probes in the middle of instructions. */
    if (*build_id && !strcmp(build_id, library->build_id))
        library->has_symtab = read_symbols(library, elf, SHT_SYMTAB);
    elf_end(elf);
    if (fd >= 0)
        close(fd);
    return library->has_symtab;
}

void libjvm_each_function(const struct libjvm *library, int fd, function_visitor *visit,
                          void *context)
{
    char build_id[sizeof(library->build_id)];
    Elf *elf = fd < 0 ? NULL : open_elf(fd);
    GElf_Sym symbol;

    if (!elf)
        return;
    read_build_id(elf, build_id);
    struct symbol_table table = find_table(elf, SHT_SYMTAB);
    bool fits = table.names && same_text(build_id, library->build_id);

    for (int i = 0; fits && gelf_getsym(table.symbols, i, &symbol); i++) {
        const char *name =
            GELF_ST_TYPE(symbol.st_info) == STT_FUNC ? name_of(&table, &symbol) : NULL;

        if (name)
            visit(context, &(struct elf_function){name, symbol.st_value, symbol.st_size});
    }
    elf_end(elf);
}

void libjvm_free(struct libjvm *library)
{
    if (!library)
        return;
    free(library->vtables.items);
    arena_free(&library->arena);
    free(library);
}

const struct region *libjvm_region(const struct libjvm *library, uint64_t address)
{
    for (size_t i = 0; i < library->region_count; i++)
        if (address - library->regions[i].address < library->regions[i].bytes)
            return &library->regions[i];
    return NULL;
}

const char *libjvm_class_of(const struct libjvm *library, uint64_t vtable)
{
    LIST_EACH (known, library->vtables)
        if (known->address == vtable)
            return known->class_name;
    return NULL;
}

static ssize_t read_at(struct libjvm_file file, uint64_t address, void *buffer, size_t size)
{
    const struct region *region = libjvm_region(file.library, address);

    return region
               ? pread(file.fd, buffer, size, (off_t)(address - region->address + region->offset))
               : -1;
}

bool libjvm_bytes(struct libjvm_file file, uint64_t address, void *buffer, size_t size)
{
    return read_at(file, address, buffer, size) == (ssize_t)size;
}

char *libjvm_string(struct libjvm_file file, uint64_t address, char *buffer, size_t size)
{
    ssize_t length = read_at(file, address, buffer, size);

    return length > 0 && memchr(buffer, '\0', (size_t)length) ? buffer : NULL;
}

bool is_native_image(int fd)
{
    Elf *elf = fd < 0 ? NULL : open_elf(fd);
    bool found = elf && section_named(elf, ".svm_heap");

    elf_end(elf);
    if (fd >= 0)
        close(fd);
    return found;
}
