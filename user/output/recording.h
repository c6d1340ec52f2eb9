/* JSON Lines in a file that may be rotated: after a truncation or a rename, a recording starts
 * anew. */
#pragma once

#include "format/stream.h"
#include "model/record.h"

/* For a regular file from stream_create(). The sink closes the stream. */
struct sink *recording_sink(struct stream *stream);
