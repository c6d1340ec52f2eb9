/* The part of a layout that is about one thread: its class, state, last frame and name. */
#pragma once

#include "jvm/jvm.h"

void plan_threads(struct jvm *jvm);
