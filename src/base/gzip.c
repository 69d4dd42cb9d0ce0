#include "base/gzip.h"

enum {
	WINDOW_WITH_GZIP_HEADER = MAX_WBITS + 16,
	MEMORY_LEVEL = 8,
};

static struct error *drain(struct gzip_sink *gzip, int flush)
{
	uint8_t buffer[32 * KIB];

	do {
		gzip->stream.next_out = buffer;
		gzip->stream.avail_out = sizeof(buffer);
		deflate(&gzip->stream, flush); /* an open stream cannot fail */
		TRY(gzip->destination->write(gzip->destination, buffer,
					     sizeof(buffer) - gzip->stream.avail_out));
	} while (!gzip->stream.avail_out);
	return NULL;
}

static struct error *write_compressed(struct sink *sink, const void *data, size_t size)
{
	struct gzip_sink *gzip = container_of(sink, struct gzip_sink, sink);

	for (size_t done = 0; done < size; done += GIB) {
		gzip->stream.next_in = (Bytef *)data + done;
		gzip->stream.avail_in = (uInt)MIN(size - done, GIB);
		TRY(drain(gzip, Z_NO_FLUSH));
	}
	return NULL;
}

struct error *gzip_sink_open(struct sink *destination, struct gzip_sink *gzip)
{
	*gzip = (struct gzip_sink){ .sink = { write_compressed } };
	if (deflateInit2(&gzip->stream, Z_BEST_SPEED, Z_DEFLATED, WINDOW_WITH_GZIP_HEADER,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return error_no_memory();
	gzip->destination = destination;
	return NULL;
}

struct error *gzip_sink_finish(struct gzip_sink *gzip)
{
	return drain(gzip, Z_FINISH);
}

void gzip_sink_close(struct gzip_sink *gzip)
{
	if (TAKE(gzip->destination))
		deflateEnd(&gzip->stream);
}
