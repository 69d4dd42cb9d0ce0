#include "recording/writer.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/output_file.h"
#include "recording/feature_encoding.h"

#define WORD sizeof(uint64_t)
#define MAX_BODY_SIZE (RECORD_MAX_SIZE - RECORD_HEADER_SIZE)
#define FLUSH_SIZE (256 * KIB)
/* This much fits in one COMPRESSED record even if it does not shrink. */
#define BATCH_SIZE (60 * KIB)
/* On a full disk, the last records are dropped to leave this much room for the features. */
#define ROOM_FOR_FEATURES (16 * KIB)

struct recording_writer {
	struct recording_writer_options options;
	const struct recording_info *info;
	struct fd_sink destination;
	struct sink trace_sink;

	struct file_header header;
	struct text out; /* whole records, as they will be stored */
	uint64_t size;
	size_t build_ids_sent;
	bool has_failed;

	ZSTD_CCtx *zstd;
	struct text batch; /* records that wait to be compressed */
	uint64_t plain_total, compressed_total;
};

static struct error *write_failure(const struct recording_writer *writer)
{
	return error_system(errno, "cannot write %s", writer->options.name);
}

static struct error *write_text(struct recording_writer *writer, struct text *text)
{
	size_t size = text->size;

	TRY(text_flush(text, writer->options.sink ?: &writer->destination.sink));
	writer->size += size;
	return NULL;
}

static struct error *rewrite_header(struct recording_writer *writer)
{
	ssize_t size = sizeof(writer->header);

	return pwrite(writer->options.fd, &writer->header, (size_t)size, 0) == size
		       ? NULL
		       : write_failure(writer);
}

static bool put_any_feature(struct recording_writer *writer, struct text *out, unsigned feature)
{
	if (feature != FEATURE_COMPRESSED || !writer->zstd)
		return put_feature(out, writer->info, feature);
	put_u32(out, 0); /* the version */
	put_u32(out, RECORDING_COMPRESSION_ZSTD);
	put_u32(out, (uint32_t)writer->options.compression_level);
	put_u32(out, (uint32_t)(writer->plain_total / MAX(writer->compressed_total, 1)));
	put_u32(out, 2 * (RECORD_MAX_SIZE + 1)); /* the room that perf needs to expand a record */
	return true;
}

static struct error *start_file(struct recording_writer *writer)
{
	const struct recording_info *info = writer->info;
	struct file_header *header = &writer->header;
	size_t attr_size = stored_attr_size(info);
	struct file_section ids = { .offset = sizeof(*header), .size = 0 };

	*header = (struct file_header){ PERF_MAGIC, sizeof(*header), attr_size + sizeof(ids) };
	header->attrs =
		(struct file_section){ sizeof(*header), info->events.count * header->attr_size };
	vec_for_each(event, &info->events)
		header->attrs.offset += (*event)->ids.count * WORD;
	header->data.offset = header->attrs.offset + header->attrs.size;
	header->event_types.offset = UNFINISHED_MARK;

	text_put(&writer->out, header, sizeof(*header));
	vec_for_each(event, &info->events)
		put_event_ids(&writer->out, *event);
	vec_for_each(event, &info->events) {
		ids = (struct file_section){ ids.offset + ids.size, (*event)->ids.count * WORD };
		put_attr(&writer->out, *event, attr_size);
		text_put(&writer->out, &ids, sizeof(ids));
	}
	return write_text(writer, &writer->out);
}

static struct error *put_event_records(struct recording_writer *writer)
{
	size_t attr_size = stored_attr_size(writer->info);

	vec_for_each(event, &writer->info->events) {
		size_t size = attr_size + (*event)->ids.count * WORD;

		if (size > MAX_BODY_SIZE)
			return error_new(
				ERROR_LIMIT,
				"%s: %s has more counters than a pipe can describe; write a file",
				writer->options.name, (*event)->name);
		put_record_header(&writer->out, RECORD_HEADER_ATTR, 0, size);
		put_attr(&writer->out, *event, attr_size);
		put_event_ids(&writer->out, *event);
	}
	return NULL;
}

/* A feature that does not fit in a record is left out. */
static struct error *put_feature_record(struct recording_writer *writer, unsigned feature)
{
	AUTO(text_free) struct text body = { 0 };

	put_u64(&body, feature);
	if (put_any_feature(writer, &body, feature) && align_up(body.size, WORD) <= MAX_BODY_SIZE) {
		put_record_header(&writer->out, RECORD_HEADER_FEATURE, 0,
				  (size_t)align_up(body.size, WORD));
		put_padded(&writer->out, body.data, body.size, WORD);
	}
	return text_error(&body);
}

/* An EVENT_UPDATE record names an event even if EVENT_DESC is too large for a pipe's record. */
static void put_name_record(struct text *out, const struct event *event)
{
	size_t length = strnlen(event->name, PATH_MAX), room = (size_t)align_up(length + 1, WORD);

	if (!event->ids.count)
		return;
	put_record_header(out, RECORD_EVENT_UPDATE, 0, 2 * WORD + room);
	put_u64(out, EVENT_UPDATE_NAME);
	put_u64(out, event->ids.items[0]);
	text_put(out, event->name, length);
	text_repeat(out, '\0', room - length);
}

static struct error *start_pipe(struct recording_writer *writer)
{
	struct bytes tracing = writer->info->tracing_data;

	put_u64(&writer->out, PERF_MAGIC);
	put_u64(&writer->out, PIPE_HEADER_SIZE);
	TRY(put_event_records(writer));
	/* perf ends the features with a marker, which is omitted: its number varies by version. */
	for (unsigned feature = FEATURE_BUILD_ID + 1; feature < FEATURE_KNOWN_END; feature++)
		TRY(put_feature_record(writer, feature));
	vec_for_each(event, &writer->info->events)
		put_name_record(&writer->out, *event);
	if (tracing.size) {
		put_record_header(&writer->out, RECORD_HEADER_TRACING_DATA, 0, WORD);
		put_u32(&writer->out, (uint32_t)align_up(tracing.size, WORD));
		put_u32(&writer->out, 0);
		put_padded(&writer->out, tracing.data, tracing.size, WORD);
	}
	return write_text(writer, &writer->out);
}

static struct error *compress_batch(struct recording_writer *writer)
{
	ZSTD_inBuffer in = { writer->batch.data, writer->batch.size, 0 };
	struct text *out = &writer->out;

	TRY(text_error(&writer->batch));
	for (size_t left = in.size; left;) {
		if (!text_reserve(out, RECORD_MAX_SIZE))
			return error_no_memory();

		ZSTD_outBuffer body = { out->data + out->size + RECORD_HEADER_SIZE, MAX_BODY_SIZE,
					0 };

		left = ZSTD_compressStream2(writer->zstd, &body, &in, ZSTD_e_flush);
		if (ZSTD_getErrorCode(left) == ZSTD_error_memory_allocation)
			return error_no_memory();
		if (ZSTD_isError(left))
			return error_new(ERROR_SYSTEM, "cannot compress %s: %s",
					 writer->options.name, ZSTD_getErrorName(left));
		put_record_header(out, RECORD_COMPRESSED, 0, body.pos);
		out->size += body.pos;
		writer->compressed_total += body.pos;
	}
	writer->plain_total += in.size;
	writer->batch.size = 0;
	return NULL;
}

/* As in perf, the tool's records stay uncompressed. */
static struct error *put_compressed(struct recording_writer *writer, const uint8_t *records,
				    size_t size)
{
	for (size_t done = 0; done < size;) {
		struct record record = record_at(records + done);
		bool is_plain = record_is_from_tool(&record);

		if (is_plain || writer->batch.size + record.size > BATCH_SIZE)
			TRY(compress_batch(writer));
		text_put(is_plain ? &writer->out : &writer->batch, record.data, record.size);
		done += record.size;
	}
	return NULL;
}

static struct error *put_new_build_ids(struct recording_writer *writer)
{
	const struct recording_info *info = writer->info;

	while (writer->options.is_pipe && writer->build_ids_sent < info->build_ids.count) {
		TRY(compress_batch(writer));
		put_build_id(&writer->out, &info->build_ids.items[writer->build_ids_sent++]);
	}
	return NULL;
}

/* After a partial write of `size` bytes of `out`, keeps the whole records that reached the file. */
static void salvage(struct recording_writer *writer, size_t size)
{
	off_t reached = lseek(writer->options.fd, 0, SEEK_CUR);
	size_t kept = 0;

	while (reached > 0 && kept + RECORD_HEADER_SIZE <= size) {
		size_t next = record_at((const uint8_t *)writer->out.data + kept).size;

		if (!next || writer->size + kept + next + ROOM_FOR_FEATURES > (uint64_t)reached)
			break;
		kept += next;
	}
	writer->size += kept;
}

static struct error *write_records(struct recording_writer *writer)
{
	size_t size = writer->out.size;

	if (writer->has_failed)
		return error_new(ERROR_SYSTEM, "cannot write %s: an earlier write failed",
				 writer->options.name);

	struct error *error = write_text(writer, &writer->out);

	writer->has_failed = error;
	if (writer->options.is_pipe || !size)
		return error;
	if (error)
		salvage(writer, size);
	/* With the size up to date, even perf reads the file of a writer that is killed. */
	writer->header.data.size = writer->size - writer->header.data.offset;
	return error_first(error, rewrite_header(writer));
}

static struct error *write_records_if_many(struct recording_writer *writer)
{
	return writer->out.size < FLUSH_SIZE ? text_error(&writer->out) : write_records(writer);
}

struct error *recording_writer_put(struct recording_writer *writer, const void *records,
				   size_t size)
{
	TRY(put_new_build_ids(writer));
	if (writer->zstd)
		TRY(put_compressed(writer, records, size));
	else
		text_put(&writer->out, records, size);
	return write_records_if_many(writer);
}

struct error *recording_writer_flush(struct recording_writer *writer)
{
	TRY(compress_batch(writer));
	TRY(put_new_build_ids(writer));
	return write_records(writer);
}

struct error *recording_writer_end_round(struct recording_writer *writer)
{
	struct record_header round = { .type = RECORD_FINISHED_ROUND, .size = sizeof(round) };

	TRY(recording_writer_put(writer, &round, sizeof(round)));
	return recording_writer_flush(writer);
}

static struct error *put_trace(struct sink *sink, const void *data, size_t size)
{
	struct recording_writer *writer = container_of(sink, struct recording_writer, trace_sink);

	text_put(&writer->out, data, size);
	return write_records_if_many(writer);
}

struct sink *recording_writer_trace_sink(struct recording_writer *writer)
{
	return &writer->trace_sink;
}

/* Drops whatever a failed write left behind the records. */
static struct error *rewind_to_end_of_records(struct recording_writer *writer)
{
	uint64_t end = writer->header.data.offset + writer->header.data.size;

	writer->size = end;
	if (ftruncate(writer->options.fd, (off_t)end) != 0 ||
	    lseek(writer->options.fd, (off_t)end, SEEK_SET) < 0)
		return write_failure(writer);
	return NULL;
}

static struct error *write_features(struct recording_writer *writer)
{
	AUTO(text_free) struct text table = { 0 };
	AUTO(text_free) struct text contents = { 0 };
	struct file_header header = writer->header;
	struct file_section sections[FEATURE_COUNT];
	size_t count = 0;

	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
		size_t start = contents.size;

		if (put_any_feature(writer, &contents, feature)) {
			sections[count++] = (struct file_section){ start, contents.size - start };
			header.features[feature / 64] |= 1ULL << feature % 64;
		}
	}
	for (size_t i = 0; i < count; i++)
		sections[i].offset += writer->size + count * sizeof(*sections);
	text_put(&table, sections, count * sizeof(*sections));
	TRY(write_text(writer, &table));
	TRY(write_text(writer, &contents));
	writer->header = header;
	return NULL;
}

struct error *recording_writer_finish(struct recording_writer *writer)
{
	struct error *error = writer->has_failed ? NULL : recording_writer_flush(writer);

	if (writer->options.is_pipe)
		return error;

	struct error *later = writer->has_failed ? rewind_to_end_of_records(writer) : NULL;

	if (!later)
		later = write_features(writer);
	if (later)
		later = error_first(later, rewind_to_end_of_records(writer));
	writer->header.event_types.offset = 0;
	return error_first(error, error_first(later, rewrite_header(writer)));
}

struct error *recording_writer_create(const struct recording_writer_options *options,
				      const struct recording_info *info,
				      struct recording_writer **created)
{
	AUTO(recording_writer_destroyp)
	struct recording_writer *writer = TRY_ALLOC(calloc(1, sizeof(*writer)));

	writer->options = *options;
	writer->info = info;
	writer->destination = fd_sink_on(options->fd, options->name);
	writer->trace_sink.write = put_trace;
	if (options->compression_level) {
		writer->zstd = TRY_ALLOC(ZSTD_createCCtx());
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel,
				       options->compression_level);
	}
	TRY(options->is_pipe ? start_pipe(writer) : start_file(writer));
	*created = TAKE(writer);
	return NULL;
}

void recording_writer_destroy(struct recording_writer *writer)
{
	ZSTD_freeCCtx(writer->zstd);
	text_free(&writer->batch);
	text_free(&writer->out);
	free(writer);
}

uint64_t recording_writer_size(const struct recording_writer *writer)
{
	return writer->size;
}

size_t recording_writer_buffered(const struct recording_writer *writer)
{
	return writer->out.size;
}
