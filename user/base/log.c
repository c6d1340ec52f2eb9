#include "base/log.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/printable.h"
#include "base/threading.h"

#define MAX_WAITING 256
#define PATIENCE_NS (SECOND / 2)

bool verbose;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t all_written = PTHREAD_COND_INITIALIZER;
static char *waiting[MAX_WAITING];
static size_t added, written, dropped;
static _Atomic bool in_background;
static bool writing;

static void write_line(char *line)
{
    fputs(line, stderr);
    free(line);
}

static void *write_waiting(void *unused __attribute__((unused)))
{
    pthread_mutex_lock(&lock);
    while (written < added || dropped) {
        char *line = NULL;

        if (written < added)
            line = waiting[written++ % MAX_WAITING];
        else if (asprintf(&line,
                          "gcbpf: %zu messages were dropped while standard error was not read\n",
                          dropped) < 0)
            abort();
        else
            dropped = 0;
        pthread_mutex_unlock(&lock);
        write_line(line);
        pthread_mutex_lock(&lock);
    }
    writing = false;
    pthread_cond_broadcast(&all_written);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void hand_over(char *line)
{
    pthread_mutex_lock(&lock);
    if (added - written < MAX_WAITING) {
        waiting[added++ % MAX_WAITING] = line;
    } else {
        dropped++;
        free(line);
    }
    writing = writing || thread_start(write_waiting, NULL);
    pthread_mutex_unlock(&lock);
}

static void __attribute__((format(printf, 1, 0))) say(const char *format, va_list arguments)
{
    char message[2048], *line;
    size_t bytes;
    FILE *out = open_memstream(&line, &bytes);

    if (!out)
        abort();
    vsnprintf(message, sizeof(message), format, arguments);
    fputs("gcbpf: ", out);
    put_printable(out, message, INT_MAX);
    fputc('\n', out);
    fclose(out);
    if (in_background)
        hand_over(line);
    else
        write_line(line);
}

void log_in_background(void)
{
    in_background = true;
}

void log_finish(void)
{
    int64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;

    pthread_mutex_lock(&lock);
    if (!writing && written < added) { /* no thread could be started */
        pthread_mutex_unlock(&lock);
        write_waiting(NULL);
        return;
    }
    while (writing && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        wait_until(&all_written, &lock, deadline_ns);
    if (writing)
        leave_thread_behind();
    pthread_mutex_unlock(&lock);
}

void complain(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void debug(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (verbose)
        say(format, arguments);
    va_end(arguments);
}
