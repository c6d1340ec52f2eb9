/* How a JFR file spells numbers, texts and the frame of an event. */
#pragma once

#include <stdint.h>

#include "base/list.h"

typedef GROWING(uint8_t) jfr_bytes;

void jfr_put_number(jfr_bytes *into, uint64_t number);
void jfr_put_bytes(jfr_bytes *into, const void *bytes, size_t count);
void jfr_put_big_endian(jfr_bytes *into, uint64_t number, int bytes);
void jfr_put_text(jfr_bytes *into, const char *text);
/* Returns where the event begins, for jfr_end_event(). Our ticks are nanoseconds since 1970. */
size_t jfr_start_event(jfr_bytes *into, uint64_t type, int64_t time_ns);
void jfr_end_event(jfr_bytes *into, size_t start);
