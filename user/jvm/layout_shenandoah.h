/* The part of a layout that is about Shenandoah's cycles: phases, evacuation and waits. */
#pragma once

#include "jvm/jvm.h"

void plan_shenandoah_cycles(struct jvm *jvm, struct libjvm_file file);
