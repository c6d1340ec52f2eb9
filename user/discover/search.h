/* Goes through /proc for JVMs that the kernel has not reported. The listing is a job. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* `on_listed` is called, on the main thread, when there are new PIDs to take. */
struct search *search_new(void (*on_listed)(void *context), void *context);
/* Asks for one more pass. */
void search_request(struct search *search);
/* Begins the pass that was asked for, unless the last one is unfinished or recent. */
void search_attend(struct search *search);
/* False if the pass has no more. */
bool search_next(struct search *search, pid_t *pid);
void search_free(struct search *search);
