#pragma once

#include "discover/selection.h"

#define MAX_PIDS 256

enum command {
    COMMAND_TRACE,  /* with -p */
    COMMAND_WATCH,  /* every JVM */
    COMMAND_LAUNCH, /* with -- */
    COMMAND_LIST,
    COMMAND_DOCTOR,
    COMMAND_SERVE,
    COMMAND_REPORT,
    COMMAND_DIFF,
    COMMAND_HELP,
    COMMAND_VERSION,
};

#define REPORT_FORMATS "text, json, html, perfetto, jfr or folded"

enum report_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_HTML,
    FORMAT_PERFETTO,
    FORMAT_JFR,
    FORMAT_FOLDED,
};

struct options {
    enum command command;
    pid_t pids[MAX_PIDS];
    size_t pid_count;
    int64_t duration_ns, min_ns, since_ns, until_ns, grace_ns;
    int64_t history_ns, history_bytes;
    bool threads, json, timeline, no_sampling, profile, force, verbose, help, version;
    int max_jvms;
    int format; /* UNKNOWN: by the output's extension */
    const char *output, *listen, *kubelet_logs;
    struct selection selection;
    struct jvm_options jvm;
    char **arguments; /* the command to start, or the recordings */
    int argument_count;
};

extern const char *const report_format_names[];

/* Reports wrong usage itself. */
bool parse_options(int argc, char **argv, struct options *options);
