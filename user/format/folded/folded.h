/* The sampled stacks, as flamegraph.pl and speedscope read them. */
#pragma once

#include "format/stream.h"
#include "model/record.h"

/* The sink closes the stream. Closing fails if there was no stack to write. */
struct sink *folded_sink(struct stream *stream);
