/* File descriptors are budgeted, so that running out refuses one JVM and breaks nothing else. */
#pragma once

#include "base/failure.h"

/*
 * Puts /dev/null on a closed stdin, stdout or stderr, or the next file to be opened would take its
 * number and get the output. Writing to one that was closed still fails.
 */
void descriptors_plug_standard(void);
void descriptors_raise_limit(void);
/* How many more can be opened just now. */
int descriptors_unused(void);
/* Makes what is unused the budget, less a few for files that are open only for a moment. */
void descriptors_take_stock(void);

bool descriptors_claim(int count);
void descriptors_release(int count);

/* Sets `failure` to say that the limit is too low for `what`, and how to raise it. Returns false.
 */
bool fail_for_descriptors(struct failure *failure, const char *what);

/*
 * openat(), with O_CLOEXEC. Most callers read a failure as an absent file, so running out of
 * descriptors is noted for ran_out_of_descriptors().
 */
int open_at(int directory, const char *path, int flags);
/* Has this thread been refused a descriptor since it last asked? */
bool ran_out_of_descriptors(void);
