#pragma once

#include "capture/target.h"

/* Makes a pause's record from its last event and the pending ones, and emits it. */
void record_pause(struct target *target, const struct pause_event *event);
