/* The GC log's words for the JVM's numbered causes, whose numbers differ in every release. */
#pragma once

#include "jvm/libjvm.h"

/* Empty where they cannot be had; a single one may be NULL. */
text_list read_gc_causes(struct libjvm_file file, struct arena *arena);
