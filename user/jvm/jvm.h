/* One running HotSpot JVM, seen from outside. */
#pragma once

#include "jvm/perfdata.h"
#include "jvm/process.h"
#include "jvm/threads.h"

#define JVM_HANGS                                                                                  \
    "reading its libjvm.so or its memory hangs, as when a network or FUSE filesystem is down"

enum hooks_choice {
    HOOKS_AUTO,
    HOOKS_USDT,
    HOOKS_SYMBOLS
};

struct jvm_options {
    enum hooks_choice hooks;
    const char *debug_directory;
    bool detail; /* more probes, at more cost */
};

struct jvm {
    struct process process;
    const struct libjvm *library;
    /* Between calls only a handle is kept: closing a readable file can hang, even at our exit. */
    int library_handle;
    int descriptors;       /* claimed from the budget */
    int probe_descriptors; /* claimed too, until its probes take them over */
    bool exact;            /* symbols give the moments of stopping and release */
    uint64_t bias;         /* from the library's addresses to the process's */
    int64_t found_ns;
    struct vm vm;
    struct perfdata perfdata;
    struct threads *threads;
    struct jvm_layout layout;
    size_t site_count;
    bool has_handshakes, tells_failures;  /* probes for them, and for failed evacuations */
    text_list operation_names, gc_causes; /* by the JVM's numbers */
    struct record about;                  /* its `jvm` record, as far as it is known */
    struct arena arena;
};

/* In the JVM, or 0 if its library lacks it. */
uint64_t jvm_symbol(const struct jvm *jvm, enum symbol symbol);
/* Claims its descriptors, for one that is to stay open. */
bool jvm_keep(struct jvm *jvm);
/* Gives the file offset of each probe, and reads those pages into the page cache. */
void jvm_prepare_probes(const struct jvm *jvm, uint64_t offsets[MAX_SITES]);
/* A string in the library, by its address in the JVM. From the file, so also after the JVM has
 * gone. */
const char *jvm_library_string(const struct jvm *jvm, uint64_t address, struct arena *arena);
/* Its `untraceable` record. */
struct record jvm_refusal(struct jvm *jvm, const struct failure *failure);
/* False once the process has exited or run exec. */
bool jvm_is_running(const struct jvm *jvm);
/* By its own count, or UNKNOWN. */
int64_t jvm_safepoint_count(const struct jvm *jvm);
void jvm_free(struct jvm *jvm);
