#pragma once

#include "format/text/screen.h"

void put_summary(struct page *page, const char *jvm_name, const struct summary *summary);
