/* What can be wrong with a JVM. findings.def has the table. */
#pragma once

enum finding {
#define FINDING(id, ...) FINDING_##id,
#include "model/findings.def"
};

enum {
    FINDINGS = 0
#define FINDING(...) +1
#include "model/findings.def"
};

extern const char *const finding_names[]; /* ends in NULL */
