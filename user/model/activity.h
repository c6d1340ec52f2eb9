/* What the JVM's own work in a pause consists of. activities.def has the table. */
#pragma once

#include <stdbool.h>

enum activity {
#define ACTIVITY(id, ...) ACTIVITY_##id,
#include "model/activities.def"
};

enum {
    ACTIVITIES = 0
#define ACTIVITY(...) +1
#include "model/activities.def"
};

extern const char *const activity_names[]; /* ends in NULL */
extern const char *const activity_labels[];
extern const bool activity_is_ordinary[];
