#include "model/activity.h"

#include <stddef.h>

const char *const activity_names[] = {
#define ACTIVITY(id, name, label, ordinary) name,
#include "model/activities.def"
    NULL};

const char *const activity_labels[] = {
#define ACTIVITY(id, name, label, ordinary) label,
#include "model/activities.def"
};

const bool activity_is_ordinary[] = {
#define ACTIVITY(id, name, label, ordinary) ordinary,
#include "model/activities.def"
};
