/* The ledger, in Prometheus's text format. */
#pragma once

#include <stdio.h>

#include "model/ledger.h"

void metrics_write(const struct ledger *ledger, const int64_t untraceable[REFUSALS], FILE *out);
