#include "base/jobs.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/threading.h"

#define PATIENCE_NS (20 * MS) /* a worker that has been on one job for longer is not waited for */
#define AWAIT_MS 10

TAILQ_HEAD(job_list, job);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_waits = PTHREAD_COND_INITIALIZER;
static struct job_list urgent = TAILQ_HEAD_INITIALIZER(urgent);
static struct job_list ordinary = TAILQ_HEAD_INITIALIZER(ordinary);
static struct job_list running = TAILQ_HEAD_INITIALIZER(running); /* the latest last */
static struct job_list reporting = TAILQ_HEAD_INITIALIZER(reporting);
static int waiting_jobs, busy_workers, idle_workers;
static int reports = -1;

/* Called locked. A job that is on no list (NULL) is idle. */
static void move(struct job *job, struct job_list *list)
{
    if (job->list)
        TAILQ_REMOVE(job->list, job, link);
    waiting_jobs +=
        (list == &urgent || list == &ordinary) - (job->list == &urgent || job->list == &ordinary);
    busy_workers += (list == &running) - (job->list == &running);
    job->list = list;
    if (list)
        TAILQ_INSERT_TAIL(list, job, link);
}

static void enqueue(struct job *job)
{
    move(job, job->urgent ? &urgent : &ordinary);
}

/* The two kinds take turns, so that a flood of urgent work cannot keep the other waiting. */
static struct job *next_job(void)
{
    static bool was_urgent;

    was_urgent = !TAILQ_EMPTY(&urgent) && (!was_urgent || TAILQ_EMPTY(&ordinary));
    return TAILQ_FIRST(was_urgent ? &urgent : &ordinary);
}

static void run_job(struct job *job)
{
    move(job, &running);
    job->again = false;
    job->started_ns = job->progressed_ns = clock_ns(CLOCK_MONOTONIC);
    pthread_getcpuclockid(pthread_self(), &job->cpu_clock);
    pthread_mutex_unlock(&lock);
    enum job_result result = job->perform(job);

    pthread_mutex_lock(&lock);
    if (!job->report || (result == JOB_RESTS && !job->again)) {
        move(job, NULL);
    } else if (result != JOB_REPORTS) {
        enqueue(job);
    } else {
        if (TAILQ_EMPTY(&reporting))
            eventfd_write(reports, 1);
        move(job, &reporting);
    }
}

static void *take_jobs(void *unused __attribute__((unused)))
{
    prctl(PR_SET_NAME, "gcbpf-worker");
    pthread_mutex_lock(&lock);
    while (waiting_jobs || idle_workers == 1) {
        if (!waiting_jobs) {
            pthread_cond_wait(&work_waits, &lock);
            continue;
        }
        idle_workers--;
        run_job(next_job());
        idle_workers++;
    }
    idle_workers--;
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void find_workers(void)
{
    const struct job *latest = TAILQ_LAST(&running, job_list);

    if (!waiting_jobs || (latest && clock_ns(CLOCK_MONOTONIC) - latest->started_ns < PATIENCE_NS))
        return;
    if (idle_workers) {
        pthread_cond_signal(&work_waits);
        return;
    }
    /* Twice as many each time: all the JVMs on one filesystem hang together. */
    for (int64_t more = least(most(busy_workers, 1), waiting_jobs); more; more--)
        idle_workers += thread_start(take_jobs, NULL);
}

int jobs_fd(void)
{
    if (reports < 0)
        reports = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return reports;
}

void job_schedule(struct job *job)
{
    jobs_fd();
    pthread_mutex_lock(&lock);
    job->again = true;
    if (!job->list) {
        enqueue(job);
        find_workers();
    }
    pthread_mutex_unlock(&lock);
}

void jobs_attend(void)
{
    eventfd_t count;

    pthread_mutex_lock(&lock);
    for (struct job *job; (job = TAILQ_FIRST(&reporting));) {
        move(job, NULL);
        if (TAILQ_EMPTY(&reporting))
            eventfd_read(reports, &count);
        pthread_mutex_unlock(&lock);
        job->report(job);
        pthread_mutex_lock(&lock);
    }
    find_workers();
    pthread_mutex_unlock(&lock);
}

void jobs_await(void)
{
    poll(&(struct pollfd){.fd = jobs_fd(), .events = POLLIN}, 1, AWAIT_MS);
    jobs_attend();
}

int64_t job_hung_ns(struct job *job)
{
    int64_t hung_ns = 0;

    pthread_mutex_lock(&lock);
    if (job->list == &running) {
        int64_t now_ns = clock_ns(CLOCK_MONOTONIC), cpu_ns = clock_ns(job->cpu_clock);

        if (cpu_ns != job->cpu_ns)
            job->progressed_ns = now_ns;
        job->cpu_ns = cpu_ns;
        hung_ns = now_ns - job->progressed_ns;
    }
    pthread_mutex_unlock(&lock);
    return hung_ns;
}

bool job_cancel(struct job *job)
{
    eventfd_t count;

    pthread_mutex_lock(&lock);
    bool runs = job->list == &running;

    job->report = NULL;
    if (runs)
        leave_thread_behind();
    else
        move(job, NULL);
    if (TAILQ_EMPTY(&reporting))
        eventfd_read(reports, &count);
    pthread_mutex_unlock(&lock);
    return !runs;
}
