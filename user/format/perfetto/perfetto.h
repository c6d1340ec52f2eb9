/* Chrome's trace JSON, which Perfetto opens. */
#pragma once

#include "format/stream.h"
#include "model/record.h"

/* The sink closes the stream. */
struct sink *perfetto_sink(struct stream *stream);
