/* The probes and fields for what happens outside safepoints, but for Shenandoah. All of it needs
 * symbols. */
#pragma once

#include "jvm/jvm.h"

void plan_stalls(struct jvm *jvm, struct libjvm_file file);
void plan_handshakes(struct jvm *jvm, struct libjvm_file file);
