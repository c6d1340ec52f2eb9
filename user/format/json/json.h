/* Records as JSON Lines, and the pieces of JSON that other outputs share. */
#pragma once

#include "format/stream.h"
#include "model/record.h"

/* The sink closes the stream. */
struct sink *json_sink(struct stream *stream);
void json_record(FILE *out, const struct record *record); /* without a newline */
/* Safe in a terminal and inside an HTML script element, too. NULL is null. */
void json_text(FILE *out, const char *text);
void json_number(FILE *out, int64_t number); /* UNKNOWN is null */
