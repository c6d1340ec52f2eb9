/*
 * Work that may block, done away from the main thread. One worker normally does it all; when it
 * hangs in a job, others are started, so that a job holds up nothing but itself.
 *
 * A job never runs on two workers at once. Its data is the main thread's while it rests or reports.
 * Only the main thread calls these functions.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>
#include <time.h>

enum job_result {
    JOB_RESTS,
    JOB_GOES_ON, /* after the others have had their turn */
    JOB_REPORTS, /* and then rests, even if it was scheduled meanwhile */
};

struct job {
    enum job_result (*perform)(struct job *job);
    void (*report)(struct job *job); /* on the main thread; it may free the job */
    bool urgent;

    /* The rest is private to jobs.c. */
    struct job_list *list;
    TAILQ_ENTRY(job) link;
    bool again;
    clockid_t cpu_clock;
    int64_t started_ns, progressed_ns, cpu_ns;
};

/* Readable when a job has something to report. Negative, with errno set, if it cannot be made. */
int jobs_fd(void);
void job_schedule(struct job *job);
/* Delivers reports, and replaces workers that hang. Call it several times a second. */
void jobs_attend(void);
/* For a caller with no event loop: waits for a report, though not for long, and attends. */
void jobs_await(void);
/* How long it has been running without using any CPU time. */
int64_t job_hung_ns(struct job *job);
/* False if it is running. It will then never report, and nothing that it uses may be freed. */
bool job_cancel(struct job *job);
