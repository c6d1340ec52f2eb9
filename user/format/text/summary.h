/* A JVM's summary as text: the lines of lead.h, and then the tables. */
#pragma once

#include "format/text/screen.h"

void put_summary(struct screen *screen, const char *jvm_name, const struct record *record,
                 bool lacks_symbols);
/* By their names in records. One from a later release keeps its name. */
const char *cause_label(const char *name);
const char *activity_label(const char *name);
