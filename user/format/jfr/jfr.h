/* Records as Flight Recorder events: the JDK's own where it has one, and gcbpf's for the rest. */
#pragma once

#include "format/stream.h"
#include "model/record.h"

/* The sink closes the stream. */
struct sink *jfr_sink(struct stream *stream);
