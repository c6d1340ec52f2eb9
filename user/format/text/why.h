/* The last column of a pause's row. */
#pragma once

#include "format/text/screen.h"

/* Ends the row. What does not fit goes on the line below. */
void put_why(struct screen *screen, const struct pause *pause);
