#include "jvm/thread_lists.h"

#define PTHREAD_WORDS 512 /* more than any C library's struct pthread and first keys */
#define MAX_OTHER_THREADS 4096

void read_java_threads(const struct vm *vm, thread_list *threads)
{
    uint64_t list = vm_static(vm, VM_THREAD_LIST, 8);
    uint64_t length = vm_number(vm, list, VM_LIST_LENGTH, 4);

    threads->count = 0;
    for (uint64_t thread = vm_static(vm, VM_FIRST_THREAD, 8);
         thread && threads->count < MAX_LISTED_THREADS;
         thread = vm_pointer(vm, thread, VM_NEXT_THREAD))
        *APPEND(*threads) = thread;
    if (threads->count || length > MAX_LISTED_THREADS)
        return;
    while (threads->count < length)
        *APPEND(*threads) = 0;
    if (!memory_read(&vm->memory, vm_pointer(vm, list, VM_LIST_THREADS), threads->items,
                     length * sizeof(uint64_t)))
        threads->count = 0;
}

/* The link is not exported, but it is all that such a thread adds to a Thread. */
void read_other_threads(const struct vm *vm, uint64_t head, thread_list *threads)
{
    threads->count = 0;
    for (uint64_t thread = memory_word(&vm->memory, head);
         thread && threads->count < MAX_OTHER_THREADS;
         thread = memory_word(&vm->memory, vm_field(vm, thread, VM_THREAD_SIZE)))
        *APPEND(*threads) = thread;
}

pid_t ns_tid_of(const struct vm *vm, uint64_t thread)
{
    return (pid_t)vm_number(vm, vm_pointer(vm, thread, VM_OSTHREAD), VM_OSTHREAD_TID, 4);
}

uint64_t pthread_id_of(const struct vm *vm, uint64_t thread)
{
    return vm_pointer(vm, vm_pointer(vm, thread, VM_OSTHREAD), VM_OSTHREAD_PTHREAD);
}

/*
 * HotSpot keeps each Thread pointer under a pthread key, which glibc has in its struct pthread and
 * musl just above that. Only musl's first thread differs, and that is at one end of the list.
 */
int32_t find_key_offset(const struct vm *vm, const thread_list *java_threads)
{
    uint64_t words[2][PTHREAD_WORDS] = {0};
    size_t middle = java_threads->count / 2;

    if (!java_threads->count)
        return 0;
    /* A JVM that is held as it starts has only one. */
    uint64_t pair[] = {java_threads->items[middle], java_threads->items[middle ? middle - 1 : 0]};

    /* The mapping may end sooner. The part that was read is enough, so a failure is ignored. */
    for (size_t i = 0; i < COUNT_OF(words); i++)
        memory_read(&vm->memory, pthread_id_of(vm, pair[i]), words[i], sizeof(words[i]));
    for (size_t i = 0; i < PTHREAD_WORDS; i++)
        if (words[0][i] == pair[0] && words[1][i] == pair[1])
            return (int32_t)(i * sizeof(uint64_t));
    return 0;
}
