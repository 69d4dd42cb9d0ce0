/* A sink that compresses its input with gzip and writes it to another sink. */
#pragma once

#include "base/pool.h"
#include "base/text.h"

/* A zeroed struct is closed. */
struct gzip_sink {
	struct sink sink;
	struct sink *destination;
	struct pool *pool; /* may be set, to compress in parallel. The bytes are the same */
	struct text waiting;
	uint64_t size; /* of the input before `waiting` */
	uint32_t checksum;
};

struct gzip_sink gzip_sink_on(struct sink *destination);
/* Writes the end of the stream. */
MUST_CHECK struct error *gzip_sink_finish(struct gzip_sink *gzip);
void gzip_sink_close(struct gzip_sink *gzip);
