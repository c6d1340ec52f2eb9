/* Records as gcbpf's own events: all that the JDK has no event for. */
#pragma once

#include "format/jfr/events.h"

void own_events_of(const struct jfr_source *source);
