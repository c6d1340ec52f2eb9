/* One HTML file that needs no network. The page itself is in page/. */
#pragma once

#include "format/stream.h"
#include "model/record.h"

/* The sink closes the stream. */
struct sink *html_sink(struct stream *stream);
