/* A process as /proc shows it. The handle stays with that process even if its PID is reused. */
#pragma once

#include <sys/types.h>

#include "base/log.h"
#include "model/record.h"

#define COMM_SIZE 16

struct process {
    pid_t pid, ns_pid;
    int directory;
    uint64_t start_ticks;
    bool in_our_pid_namespace;
    char comm[COMM_SIZE];
};

/* The executable mapping of libjvm.so, or of another file. */
struct jvm_mapping {
    uint64_t start, end, offset, inode;
    char *path; /* in the process's root, possibly gone or replaced; the caller frees it */
};

enum mapping_search {
    MAPS_HOTSPOT,
    MAPS_OPENJ9,
    MAPS_NO_JVM,
    MAPS_UNREADABLE
};

/* A thread's id opens its process. */
bool process_open(struct process *process, pid_t id, struct failure *failure);
void process_close(struct process *process);
bool process_is_alive(const struct process *process);
bool process_is_stopped(const struct process *process); /* by a signal or a debugger */
int64_t process_age_ns(const struct process *process);
enum mapping_search process_find_jvm(const struct process *process, struct jvm_mapping *mapping);
/* Calls `visit` for each mapping of a file. The path lasts only for the call. */
void process_each_mapping(const struct process *process, bool only_code,
                          void (*visit)(const struct jvm_mapping *mapping, void *context),
                          void *context);
/* These two open only regular files, and never leave the process's root. */
int process_open_mapping(const struct process *process, const struct jvm_mapping *mapping);
int process_open_path(const struct process *process, const char *path);
/* Calls `visit` for each thread until it returns false. */
void process_each_thread(const struct process *process, bool (*visit)(pid_t tid, void *context),
                         void *context);
/* As read_small_file(), but 0 if it cannot be read. */
size_t process_thread_file(const struct process *process, pid_t tid, const char *name, char *buffer,
                           size_t size);
bool process_thread_comm(const struct process *process, pid_t tid, char comm[COMM_SIZE]);
pid_t process_thread_ns_tid(const struct process *process, pid_t tid);
int process_thread_count(const struct process *process);

typedef GROWING(pid_t) pid_list;

pid_list list_processes(void); /* the caller frees the items */
/* With the PID, this tells a process from its successors. 0 if it is gone or a zombie. */
uint64_t start_ticks_of(pid_t pid);
bool descends_from(pid_t pid, pid_t ancestor);
/* Do the PIDs in /proc mean what they mean to our system calls? */
bool proc_is_ours(void);

/* Reads a small file and ends it with a NUL. Returns its length, or -1. */
ssize_t read_small_file(int directory, const char *path, char *buffer, size_t size);
int reopen(int fd, int flags); /* the same file, even if it was deleted or replaced */
/* Turns an O_PATH descriptor into a readable one if it is a regular file. Closes `handle`. */
int reopen_regular(int handle);
