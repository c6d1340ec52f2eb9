/* Fills in a JVM's own record. */
#pragma once

#include "jvm/jvm.h"

void describe_process(struct jvm *jvm);
void describe_vm(struct jvm *jvm);
