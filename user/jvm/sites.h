/* The places in a JVM's code that get probes. One that its library lacks is passed over. */
#pragma once

#include "jvm/jvm.h"

bool has_function(const struct jvm *jvm, enum symbol symbol);
void add_site(struct jvm *jvm, struct hook_site site); /* by its address as linked */
/* False if the library lacks the function, it has a probe already, or there is no room. */
bool hook_function(struct jvm *jvm, enum symbol symbol, enum hook hook);
bool has_hook(const struct jvm *jvm, enum hook hook);
void hook_usdt(struct jvm *jvm, enum hook hook);
/* Once all have been added. */
void move_to_cheap_instructions(struct jvm *jvm, struct libjvm_file file);
