/* The table of JVMs that `gcbpf list` prints. */
#pragma once

#include "format/stream.h"
#include "model/record.h"

/* The sink closes the stream. */
struct sink *list_sink(struct stream *stream);
