/* A sink that compresses its input with gzip and writes it to another sink. */
#pragma once

#include <zlib.h>

#include "base/text.h"

/* A zeroed struct is closed. An open gzip_sink must not be moved, since zlib points into it. */
struct gzip_sink {
	struct sink sink;
	struct sink *destination;
	z_stream stream;
};

MUST_CHECK struct error *gzip_sink_open(struct sink *destination, struct gzip_sink *gzip);
/* Writes the end of the stream. */
MUST_CHECK struct error *gzip_sink_finish(struct gzip_sink *gzip);
void gzip_sink_close(struct gzip_sink *gzip);
