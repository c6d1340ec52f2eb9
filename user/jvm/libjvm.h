/* What a libjvm.so offers: symbols, vtables and USDT sites. Addresses are as linked. */
#pragma once

#include "base/arena.h"
#include "base/log.h"
#include "jvm/usdt.h"
#include "model/record.h"

enum symbol {
#define SYMBOL(id, name) SYM_##id,
#define ALIAS(id, name)
#include "jvm/symbols.def"
    SYMBOLS,
};

#define MAX_BUILD_ID_BYTES 32
#define MAX_REGIONS 16
#define VTABLE_HEADER_BYTES 16 /* from its symbol to what an object points to */

struct vtable {
    uint64_t address; /* what an object's first word points to */
    const char *class_name;
};

/* An ELF segment that is loaded. */
struct region {
    uint64_t address, offset, bytes;
    bool executable;
};

struct libjvm {
    uint64_t symbols[SYMBOLS]; /* 0 when absent */
    uint64_t symbol_bytes[SYMBOLS];
    uint64_t item_counts[4];        /* several tables have a static of that one name */
    GROWING(struct vtable) vtables; /* of VM operations, GC tracers and threads */
    struct usdt_sites usdt;
    struct region regions[MAX_REGIONS];
    size_t region_count;
    char build_id[2 * MAX_BUILD_ID_BYTES + 1];
    bool has_symtab;
    const char *debug_path; /* of the file that has its symbols, if that is another */
    bool debug_path_is_own; /* in the JVM's own root */
    struct arena arena;
};

/* A library, and its file while that is open. */
struct libjvm_file {
    const struct libjvm *library;
    int fd;
};

struct libjvm *libjvm_read(int fd, struct failure *failure);
/* Adds the symbols of a separate debug file, if its build id is the library's. Closes `fd`. */
bool libjvm_add_debug_file(struct libjvm *library, int fd);
void libjvm_free(struct libjvm *library);

struct elf_function {
    const char *name;
    uint64_t start, bytes;
};

typedef void function_visitor(void *context, const struct elf_function *function);

/* From the library's own file, or from a debug file with its build id. */
void libjvm_each_function(const struct libjvm *library, int fd, function_visitor *visit,
                          void *context);

const struct region *libjvm_region(const struct libjvm *library, uint64_t address);
const char *libjvm_class_of(const struct libjvm *library, uint64_t vtable);
/* From the file, so they work after the JVM has gone. */
bool libjvm_bytes(struct libjvm_file file, uint64_t address, void *buffer, size_t size);
char *libjvm_string(struct libjvm_file file, uint64_t address, char *buffer, size_t size);

bool is_native_image(int fd); /* closes `fd` */
