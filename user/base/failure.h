/* Why something could not be done, for a caller that decides how to report it. */
#pragma once

#include <stdbool.h>

#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum refusal {
    REFUSED_NO_HOOKS,
    REFUSED_NOT_HOTSPOT,
    REFUSED_PERMISSION,
    REFUSED_LIMIT,
    REFUSED_SILENT_PROBES,
    REFUSED_ERROR,
    REFUSALS,
};

struct failure {
    enum refusal reason;
    char message[512];
};

/* Returns false. */
bool fail(struct failure *failure, enum refusal reason, const char *format, ...) PRINTF(3);
enum refusal refusal_for(int error);
