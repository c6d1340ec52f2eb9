/* Each returns the exit status. */
#pragma once

#include "cli/options.h"

int run_trace(const struct options *options);
int run_help(const struct options *options);
int run_version(const struct options *options);
