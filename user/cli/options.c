#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "base/utf8.h"

#define DEFAULT_MAX_JVMS 256
#define LARGEST_MAX_JVMS 4096
#define LARGEST_HISTORY_MB 4096
#define DEFAULT_GRACE_NS (300 * SECOND)
#define DEFAULT_LISTEN "127.0.0.1:9477"

#define IN(command) (1U << COMMAND_##command)
#define DISCOVERING (IN(WATCH) | IN(LAUNCH) | IN(SERVE))
#define TRACING (IN(TRACE) | DISCOVERING)
#define INSPECTING (TRACING | IN(LIST) | IN(DOCTOR))
#define READING (IN(REPORT) | IN(DIFF))
#define ANY (~0U)
#define INTO(member) offsetof(struct options, member)

const char *const report_format_names[] = {"text", "json",   "html", "perfetto",
                                           "jfr",  "folded", NULL};

static const char *const command_words[] = {[COMMAND_TRACE] = "tracing with -p",
                                            [COMMAND_WATCH] = "tracing every JVM",
                                            [COMMAND_LAUNCH] = "tracing a command",
                                            [COMMAND_LIST] = "list",
                                            [COMMAND_DOCTOR] = "doctor",
                                            [COMMAND_SERVE] = "serve",
                                            [COMMAND_REPORT] = "report",
                                            [COMMAND_DIFF] = "diff",
                                            NULL};

struct spec {
    const char *name;
    char letter;
    bool (*parse)(const struct spec *spec, const char *value, void *into); /* NULL for a switch */
    size_t offset;
    unsigned commands;
};

static bool reject(const struct spec *spec, const char *value, const char *expected)
{
    complain("--%s '%s': expected %s", spec->name, value, expected);
    return false;
}

static bool parse_text(const struct spec *spec, const char *value, void *into)
{
    *(const char **)into = value;
    return *value || reject(spec, value, "something that is not empty");
}

static bool parse_span(const struct spec *spec, const char *value, void *into)
{
    return parse_duration(value, into) ||
           reject(spec, value, "a number and a unit, such as 250us, 1.5ms, 30s or 5m");
}

static bool parse_positive_span(const struct spec *spec, const char *value, void *into)
{
    return parse_span(spec, value, into) &&
           (*(int64_t *)into || reject(spec, value, "more than zero"));
}

static bool parse_moment(const struct spec *spec, const char *value, void *into)
{
    return parse_rfc3339(value, into) ||
           reject(
               spec, value,
               "a date, time and zone, such as 2026-03-01T14:30:00Z or 2026-03-01T15:30:00+01:00");
}

/* Returns what follows the number, or NULL. */
static const char *parse_count(const char *text, long largest, int *number)
{
    char *end;
    long value = strtol(text, &end, 10);

    *number = (int)value;
    return isdigit((unsigned char)*text) && value >= 1 && value <= largest ? end : NULL;
}

static bool parse_max_jvms(const struct spec *spec, const char *value, void *into)
{
    const char *rest = parse_count(value, LARGEST_MAX_JVMS, into);

    return (rest && !*rest) || reject(spec, value, "a number from 1 to 4096");
}

static bool parse_megabytes(const struct spec *spec, const char *value, void *into)
{
    int megabytes;
    const char *rest = parse_count(value, LARGEST_HISTORY_MB, &megabytes);

    *(int64_t *)into = (int64_t)megabytes * (1 << 20);
    return (rest && name_index((const char *const[]){"M", "m", "MB", "Mi", "MiB", NULL}, rest) !=
                        UNKNOWN) ||
           reject(spec, value, "megabytes, from 1M to 4096M");
}

static bool parse_pids(const struct spec *spec, const char *value, void *into)
{
    struct options *options = into;

    /* Commas or white space, as pgrep and pidof give them. */
    for (const char *rest = value;; rest++) {
        if (options->pid_count == MAX_PIDS)
            return reject(spec, "...", "at most 256 PIDs; leave out -p to trace every JVM");
        rest = parse_count(rest, INT_MAX, &options->pids[options->pid_count++]);
        if (!rest || !strchr(", \n", *rest))
            return reject(spec, value, "process ids, such as 4242 or 4242,4343");
        if (!*rest)
            return true;
    }
}

static bool parse_hooks(const struct spec *spec, const char *value, void *into)
{
    int index = name_index((const char *const[]){"auto", "usdt", "symbols", NULL}, value);

    *(enum hooks_choice *)into = (enum hooks_choice)index;
    return index != UNKNOWN || reject(spec, value, "auto, usdt or symbols");
}

static bool parse_format(const struct spec *spec, const char *value, void *into)
{
    *(int *)into = name_index(report_format_names, value);
    return *(int *)into != UNKNOWN || reject(spec, value, REPORT_FORMATS);
}

static const struct spec specs[] = {
    {"pid", 'p', parse_pids, 0, IN(TRACE) | IN(DOCTOR) | IN(REPORT)},
    {"duration", 'd', parse_positive_span, INTO(duration_ns), TRACING},
    {"min", 'm', parse_span, INTO(min_ns), TRACING | IN(REPORT)},
    {"threads", 't', NULL, INTO(threads), TRACING | IN(REPORT)},
    {"json", 'j', NULL, INTO(json), TRACING | IN(LIST) | READING},
    {"output", 'o', parse_text, INTO(output), TRACING | IN(REPORT)},
    {"force", 0, NULL, INTO(force), TRACING | IN(REPORT)},
    {"timeline", 0, NULL, INTO(timeline), TRACING},
    {"profile", 0, NULL, INTO(profile), TRACING},
    {"detail", 0, NULL, INTO(jvm.detail), TRACING},
    {"no-sampling", 0, NULL, INTO(no_sampling), TRACING},
    {"hooks", 0, parse_hooks, INTO(jvm.hooks), INSPECTING},
    {"debug-dir", 0, parse_text, INTO(jvm.debug_directory), INSPECTING},
    {"kubelet-logs", 0, parse_text, INTO(kubelet_logs), INSPECTING},
    {"name", 0, parse_text, INTO(selection.name), DISCOVERING | IN(LIST)},
    {"cgroup", 0, parse_text, INTO(selection.cgroup), DISCOVERING | IN(LIST)},
    {"container", 0, parse_text, INTO(selection.container), DISCOVERING | IN(LIST)},
    {"max-jvms", 0, parse_max_jvms, INTO(max_jvms), DISCOVERING},
    {"listen", 0, parse_text, INTO(listen), IN(SERVE)},
    {"grace", 0, parse_span, INTO(grace_ns), IN(SERVE)},
    {"history", 0, parse_positive_span, INTO(history_ns), IN(SERVE)},
    {"history-size", 0, parse_megabytes, INTO(history_bytes), IN(SERVE)},
    {"format", 0, parse_format, INTO(format), IN(REPORT)},
    {"since", 0, parse_moment, INTO(since_ns), IN(REPORT)},
    {"until", 0, parse_moment, INTO(until_ns), IN(REPORT)},
    {"verbose", 'v', NULL, INTO(verbose), ANY},
    {"help", 'h', NULL, INTO(help), ANY},
    {"version", 'V', NULL, INTO(version), ANY},
};

/* What getopt returns for an option. */
static int code_of(size_t index)
{
    return specs[index].letter ? specs[index].letter : UCHAR_MAX + 1 + (int)index;
}

static void describe_for_getopt(struct option *longs, char *shorts)
{
    /* Keep the order of the arguments, and leave the messages to us. */
    shorts = stpcpy(shorts, "-:");
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        longs[i] = (struct option){specs[i].name, specs[i].parse ? required_argument : no_argument,
                                   NULL, code_of(i)};
        if (specs[i].letter)
            shorts += sprintf(shorts, "%c%s", specs[i].letter, specs[i].parse ? ":" : "");
    }
}

static bool apply(struct options *options, int code, const char *word, bool *given)
{
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        void *into = (char *)options + specs[i].offset;

        if (code != code_of(i))
            continue;
        given[i] = true;
        if (specs[i].parse)
            return specs[i].parse(&specs[i], optarg, into);
        return *(bool *)into = true;
    }
    if (code == ':')
        complain("%s needs a value; see gcbpf --help", word);
    else if (word[1] != '-')
        complain("there is no option -%c; see gcbpf --help", optopt);
    else if (optopt)
        complain("%.*s takes no value; see gcbpf --help", (int)strcspn(word, "="), word);
    else
        complain("%s is not an option, or is the start of several; see gcbpf --help", word);
    return false;
}

static bool take_word(struct options *options, char *word)
{
    int command = name_index(command_words, word);

    if (READING >> options->command & 1) {
        options->arguments[options->argument_count++] = word;
    } else if (options->command == COMMAND_WATCH && command >= COMMAND_LIST) {
        options->command = (enum command)command;
    } else {
        complain(isdigit((unsigned char)*word)
                     ? "'%s' is not a command; to trace a process, put -p before it"
                     : "'%s' is not expected here; to trace a command, put -- before it",
                 word);
        return false;
    }
    return true;
}

static bool settle_command(struct options *options, const bool *given)
{
    if (options->command == COMMAND_WATCH && options->pid_count)
        options->command = COMMAND_TRACE;
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        if (given[i] && !(specs[i].commands >> options->command & 1)) {
            complain("--%s does not go with %s; %ssee gcbpf --help", specs[i].name,
                     command_words[options->command],
                     specs[i].commands == IN(SERVE) ? "it is for serve; " : "");
            return false;
        }
    }
    if (options->command == COMMAND_REPORT && !options->argument_count)
        complain("report needs a recording, or - for standard input");
    else if (options->command == COMMAND_DIFF && options->argument_count != 2)
        complain("diff needs two recordings: gcbpf diff BEFORE AFTER");
    else if (options->command == COMMAND_DIFF && same_text(options->arguments[0], "-") &&
             same_text(options->arguments[1], "-"))
        complain("only one of the two recordings can be standard input");
    else if (options->command == COMMAND_LAUNCH && !options->argument_count)
        complain("-- needs a command after it, such as -- java -jar app.jar");
    else if (options->profile && options->no_sampling)
        complain("--profile keeps the samples that --no-sampling does not take; choose one");
    else if (options->profile && !options->output && !options->json && !options->history_ns)
        complain(
            "--profile keeps stacks in records, and the table has none; add -o FILE or --json");
    else if (options->history_bytes && !options->history_ns)
        complain("--history-size needs a history; add --history 1h");
    else if (options->since_ns > options->until_ns)
        complain("--since is later than --until");
    else
        return true;
    return false;
}

bool parse_options(int argc, char **argv, struct options *options)
{
    struct option longs[COUNT_OF(specs) + 1] = {0};
    char shorts[2 * COUNT_OF(specs) + 3];
    bool given[COUNT_OF(specs)] = {0};
    int at = optind;

    /* File names are gathered at the front of argv, over words that have been read. */
    *options = (struct options){.command = COMMAND_WATCH,
                                .until_ns = INT64_MAX,
                                .grace_ns = DEFAULT_GRACE_NS,
                                .max_jvms = DEFAULT_MAX_JVMS,
                                .format = UNKNOWN,
                                .listen = DEFAULT_LISTEN,
                                .arguments = argv + 1};
    describe_for_getopt(longs, shorts);
    for (int code; (code = getopt_long(argc, argv, shorts, longs, NULL)) != -1; at = optind)
        if (!(code == 1 ? take_word(options, optarg) : apply(options, code, argv[at], given)))
            return false;
    if (at < argc && options->command == COMMAND_WATCH) {
        options->command = COMMAND_LAUNCH;
        options->arguments = argv + optind;
        options->argument_count = argc - optind;
    }
    if (optind < argc && !((IN(LAUNCH) | READING) >> options->command & 1)) {
        complain("a command after -- does not go with %s; see gcbpf --help",
                 command_words[options->command]);
        return false;
    }
    for (; options->command != COMMAND_LAUNCH && optind < argc; optind++)
        if (!take_word(options, argv[optind]))
            return false;
    verbose = options->verbose;
    if (options->help || options->version)
        options->command = options->help ? COMMAND_HELP : COMMAND_VERSION;
    return options->command >= COMMAND_HELP || settle_command(options, given);
}
