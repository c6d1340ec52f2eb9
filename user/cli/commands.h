/* Each returns the exit status. */
#pragma once

#include "cli/options.h"

int run_trace(const struct options *options);
int run_watch(const struct options *options);
int run_launch(const struct options *options);
int run_list(const struct options *options);
int run_doctor(const struct options *options);
int run_serve(const struct options *options);
int run_report(const struct options *options);
int run_diff(const struct options *options);
int run_help(const struct options *options);
int run_version(const struct options *options);
