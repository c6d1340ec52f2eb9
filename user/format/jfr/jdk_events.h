/* Records as the events that a JVM would write itself, since JFR viewers are built on those. */
#pragma once

#include "format/jfr/events.h"

void jdk_events_of_pause(const struct jfr_source *source);
void jdk_events_of_collection(const struct jfr_source *source);
