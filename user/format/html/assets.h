/* The page's own markup, style and scripts, which are built in from page/. */
#pragma once

#include <stdio.h>

#define ASSET_BYTES (200 << 10) /* at most */

void put_page_start(FILE *out);
void put_page_end(FILE *out);
