#include "discover/search.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/failure.h"
#include "base/jobs.h"
#include "discover/inspection.h"

#define AGAIN_NS (700 * MS)

struct search {
    struct job job; /* must be first: job callbacks cast the job to the search */
    void (*on_listed)(void *context);
    void *context;
    pid_list pids;
    size_t next;
    int64_t begun_ns;
    bool is_requested, is_listing;
};

static enum job_result list_pids(struct job *job)
{
    struct search *search = (struct search *)job;

    free(search->pids.items);
    search->pids = list_processes();
    search->next = 0;
    return JOB_REPORTS;
}

static void hear_listing(struct job *job)
{
    struct search *search = (struct search *)job;

    search->is_listing = false;
    search->is_requested |= !search->pids.count; /* there was no descriptor for it */
    search->on_listed(search->context);
}

struct search *search_new(void (*on_listed)(void *context), void *context)
{
    struct search *search = must_alloc(sizeof(*search));

    *search = (struct search){.job = {.perform = list_pids, .report = hear_listing},
                              .on_listed = on_listed,
                              .context = context};
    return search;
}

void search_request(struct search *search)
{
    search->is_requested = true;
}

void search_attend(struct search *search)
{
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    if (!search->is_requested || search->is_listing || search->next < search->pids.count ||
        now_ns - search->begun_ns < AGAIN_NS)
        return;
    search->is_requested = false;
    search->begun_ns = now_ns;
    search->is_listing = true;
    job_schedule(&search->job);
}

bool search_next(struct search *search, pid_t *pid)
{
    if (search->is_listing || search->next == search->pids.count)
        return false;
    *pid = search->pids.items[search->next++];
    return true;
}

void search_free(struct search *search)
{
    if (!job_cancel(&search->job))
        return;
    free(search->pids.items);
    free(search);
}
