/*
 * Replies that take long to make. A thread writes each into a pipe, and the main thread passes on
 * what the client will take. So neither their size nor a slow client costs memory or time.
 */
#pragma once

#include <stdatomic.h>

#include "format/stream.h"
#include "serve/http.h"

/* On a thread of its own. It closes the stream. */
typedef void download_writer(void *subject, struct stream *stream, const atomic_bool *unwanted);

struct downloads *downloads_new(struct event_base *loop);
/* Answers the request, when its turn comes. Frees `subject` afterwards. */
void downloads_add(struct downloads *downloads, struct evhttp_request *request,
                   download_writer *write, void *subject);
/* Before the server stops. Replies under way are left unfinished, so that clients can tell. */
void downloads_free(struct downloads *downloads);
