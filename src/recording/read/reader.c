/*
 * recording_files yields records as they are stored. Those that have a time are sorted by
 * time_order and then, if the events defer call chains, pass through deferred_joiner.
 */
#include "recording/read/reader.h"

#include <inttypes.h>
#include <unistd.h>

#include "recording/jit_record.h"
#include "recording/read/deferred.h"
#include "recording/read/order.h"
#include "recording/read/recording_files.h"
#include "recording/tool_records.h"

/* Limits on the memory for sorting. Rounds bound it too, but are large on a large machine. */
#define MAX_BUFFERED (128 * MIB)
#define MAX_BUFFERED_WITH_ROUNDS GIB
#define MAX_RUNS MIB
#define MAX_PREAMBLE (64 * MIB)

struct reader {
	struct record_source source, sorted;
	struct recording_info info;
	struct recording_files files;
	struct tool_records tool_records;

	VEC(struct record) preamble; /* copies of the records that were read ahead */
	size_t preamble_yielded;

	struct time_order order;
	struct deferred_joiner joiner;
	bool sorts, has_rounds, has_noted_trace;
};

static struct error *apply(struct reader *reader, const struct record *record)
{
	return tool_records_apply(&reader->tool_records, &reader->info,
				  &reader->files.current->stream, record);
}

/*
 * Completes a record that is yielded unsorted. Other threads may be reading the info, so only the
 * records that append to it are applied.
 */
static struct error *pass_on(struct reader *reader, const struct raw_record *raw,
			     struct record *record)
{
	record->offset = raw->offset;
	record->is_stable = record_block_is_stable(raw->block);
	return record_appends_to_info(record) ? apply(reader, record) : NULL;
}

static bool take_from_preamble(struct reader *reader, struct record *record)
{
	if (reader->preamble_yielded == reader->preamble.count)
		return false;
	*record = reader->preamble.items[reader->preamble_yielded++];
	return true;
}

static struct error *next_in_file_order(struct record_source *source, struct record *record)
{
	struct reader *reader = container_of(source, struct reader, source);
	struct raw_record raw;

	if (take_from_preamble(reader, record))
		return NULL;
	TRY(recording_files_next(&reader->files, &raw, record));
	return raw.data ? pass_on(reader, &raw, record) : NULL;
}

static size_t size_of_leading_samples(struct bytes bytes)
{
	size_t size = 0;

	while (bytes.size - size >= RECORD_HEADER_SIZE) {
		struct record next = record_at(bytes.data + size);

		if (next.type != RECORD_SAMPLE || next.size < RECORD_HEADER_SIZE ||
		    next.size > bytes.size - size)
			break;
		prefetch(next.data + 2 * KIB);
		size += next.size;
	}
	return size;
}

static struct error *next_side_band(struct record_source *source, struct record *record)
{
	struct reader *reader = container_of(source, struct reader, source);
	struct raw_record raw;

	if (take_from_preamble(reader, record))
		return NULL;
	for (;;) {
		TRY(recording_files_next(&reader->files, &raw, record));
		if (record->type != RECORD_SAMPLE)
			return raw.data ? pass_on(reader, &raw, record) : NULL;

		struct record_stream *stream = &reader->files.current->stream;

		record_stream_skip(stream, &raw,
				   size_of_leading_samples(record_stream_peek(stream, &raw)));
	}
}

static struct error *on_new_block(struct reader *reader, const struct record_block *block,
				  uint64_t time)
{
	struct recording_files *files = &reader->files;
	size_t allowed = reader->has_rounds ? MAX_BUFFERED_WITH_ROUNDS : MAX_BUFFERED;
	/* Each file keeps a buffer or two, however much is released. */
	size_t unavoidable = files->all.count * MIB;

	files->current->latest_block = block;
	files->current->latest_time = time;
	recording_files_choose_next(files);
	if (files->buffered <= allowed + unavoidable && reader->order.heap.count <= MAX_RUNS)
		return NULL;
	return time_order_release_half(&reader->order);
}

static void note_trace(struct reader *reader)
{
	if (!reader->has_noted_trace)
		notify(reader->files.options.notifier, NOTICE_NOTE,
		       "%s: skipping its hardware trace data, which perfsym does not decode",
		       recording_files_name(&reader->files));
	reader->has_noted_trace = true;
}

static struct error *on_end(struct reader *reader)
{
	/* With --aux-sample, the trace is inside the samples. */
	vec_for_each(event, &reader->info.events)
		if ((*event)->attr.sample_type & PERF_SAMPLE_AUX)
			note_trace(reader);
	if (reader->order.misplaced_records)
		notify(reader->files.options.notifier, NOTICE_WARNING,
		       "%s: %" PRIu64
		       " records are too far out of time order to be sorted in bounded memory",
		       recording_files_name(&reader->files), reader->order.misplaced_records);
	reader->order.misplaced_records = 0;
	return time_order_release_all(&reader->order);
}

/* Handles a tool record that is not passed on to the caller. */
static struct error *absorb(struct reader *reader, const struct record *record)
{
	if (record->type == RECORD_AUXTRACE)
		note_trace(reader);
	/* A round in one file promises nothing about the others. */
	if (record->type != RECORD_FINISHED_ROUND || reader->files.all.count > 1)
		return NULL;
	reader->has_rounds = true;
	return time_order_end_round(&reader->order);
}

/* Whether to yield a record. JIT records are yielded only if no second source can read them. */
static bool is_for_user(const struct reader *reader, const struct record *record)
{
	struct jit_record jit;

	return !record_is_from_tool(record) ||
	       (!reader->source.reopen && jit_record_decode(&reader->info, record, &jit));
}

/* Reads until records are released, or until one comes that does not wait for its time. */
static struct error *read_on(struct reader *reader, struct record *record)
{
	struct raw_record raw;

	while (take_from_preamble(reader, record))
		if (is_for_user(reader, record))
			return NULL;
	do {
		TRY(recording_files_next(&reader->files, &raw, record));
		if (unlikely(!raw.data))
			return on_end(reader);
		TRY(loss_log_note(&reader->order.losses, record));
		if (likely(record->time && reader->sorts)) {
			TRY(time_order_add(&reader->order, &reader->files.current->stream, &raw,
					   record));
			if (unlikely(raw.block != reader->files.current->latest_block))
				TRY(on_new_block(reader, raw.block, record->time));
		} else if (is_for_user(reader, record) || record_appends_to_info(record)) {
			return pass_on(reader, &raw, record);
		} else {
			TRY(absorb(reader, record));
		}
	} while (!time_order_has_released(&reader->order));
	record->data = NULL;
	return NULL;
}

static inline struct error *next_sorted(struct reader *reader, struct record *record)
{
	time_order_forget_taken(&reader->order);
	if (!time_order_has_released(&reader->order)) {
		TRY(read_on(reader, record));
		if (record->data || !time_order_has_released(&reader->order))
			return NULL;
	}
	time_order_take(&reader->order, &reader->info, record, 1);
	return NULL;
}

static struct error *next_in_time_order(struct record_source *source, struct record *record)
{
	return next_sorted(container_of(source, struct reader, source), record);
}

static size_t more_in_time_order(struct record_source *source, struct record *records, size_t most)
{
	struct reader *reader = container_of(source, struct reader, source);

	return time_order_take(&reader->order, &reader->info, records, most);
}

static struct error *next_to_join(struct record_source *source, struct record *record)
{
	return next_sorted(container_of(source, struct reader, sorted), record);
}

static struct error *next_joined(struct record_source *source, struct record *record)
{
	return deferred_joiner_next(&container_of(source, struct reader, source)->joiner, record);
}

static bool belongs_to_preamble(const struct recording_info *info, const struct record *record)
{
	if (record_is_from_tool(record))
		return record->type != RECORD_AUXTRACE && record->type != RECORD_STAT;
	/* In a pipe, the names of events may follow the maps that the tool synthesized. */
	return info->is_pipe && !info->features[FEATURE_EVENT_DESC].data && !record->time &&
	       record->type != RECORD_SAMPLE;
}

/* Reads ahead through the leading tool records, so that the info is complete on opening. */
static struct error *read_preamble(struct reader *reader, struct record_stream *stream)
{
	for (size_t size = 0; size < MAX_PREAMBLE;) {
		struct raw_record raw;
		struct record record;

		TRY(record_stream_next(stream, &raw));
		if (!raw.data)
			break;
		if (!record_identify(&reader->info, raw.data, &record) ||
		    !belongs_to_preamble(&reader->info, &record)) {
			record_stream_put_back(stream, &raw);
			break;
		}
		TRY(apply(reader, &record));
		record.data = TRY_ALLOC(arena_copy(&reader->info.arena, record.data, record.size));
		record.offset = raw.offset;
		record.is_stable = true;
		TRY(vec_push(&reader->preamble, record));
		size += sizeof(record) + record.size;
	}
	return NULL;
}

static struct error *prepare(struct reader *reader, const char *path,
			     const struct reader_options *options)
{
	reader->source =
		(struct record_source){ next_in_time_order, &reader->info, more_in_time_order };
	reader->sorted = (struct record_source){ next_to_join, &reader->info };
	reader->joiner.inner = &reader->sorted;
	reader->files = (struct recording_files){ &reader->info, *options };
	reader->info.path = TRY_ALLOC(arena_strdup_safe(&reader->info.arena, path));
	return NULL;
}

static struct error *reopen(const struct record_source *source, struct record_source **second);

static void close_second(struct record_source *second)
{
	reader_close(container_of(second, struct reader, source));
}

static struct error *learn_events(struct reader *reader)
{
	struct record_stream *stream = &reader->files.all.items[0]->stream;

	TRY(read_preamble(reader, stream));
	if (!reader->info.events.count)
		return error_new(
			ERROR_BAD_INPUT,
			"%s: cut short or damaged: no event is described before offset %#" PRIx64,
			recording_files_name(&reader->files), stream->offset);
	/* Without sample_id_all, maps have no time, and would be sorted ahead of samples. */
	reader->sorts = reader->info.events.items[0]->attr.sample_id_all;
	if (recording_defers_chains(&reader->info))
		reader->source = (struct record_source){ next_joined, &reader->info };
	if (!stream->input->is_sequential)
		reader->source.reopen = reopen;
	reader->source.losses = &reader->order.losses;
	return NULL;
}

/* Hands the reader over once its events are known. */
static struct error *start(struct reader **created, struct reader **opened)
{
	TRY(learn_events(*created));
	*opened = TAKE(*created);
	return NULL;
}

static struct error *reopen(const struct record_source *source, struct record_source **second)
{
	const struct reader *first = container_of(source, struct reader, source);
	AUTO(reader_closep) struct reader *reader = TRY_ALLOC(calloc(1, sizeof(*reader)));

	TRY(prepare(reader, first->info.path, &(struct reader_options){ 0 }));
	TRY(recording_files_open_again(&reader->files, &first->files));
	TRY(learn_events(reader));
	reader->source.next_side_band = next_side_band;
	reader->source.close = close_second;
	*second = &TAKE(reader)->source;
	return NULL;
}

struct error *reader_open_fds(const int *fds, size_t count, const char *name,
			      const struct reader_options *options, struct reader **opened)
{
	AUTO(reader_closep) struct reader *reader = TRY_ALLOC(calloc(1, sizeof(*reader)));

	TRY(prepare(reader, name, options));
	TRY(recording_files_open_fds(&reader->files, fds, count,
				     streq(name, "-") ? "standard input" : name));
	return start(&reader, opened);
}

struct error *reader_open_fd(int fd, const char *name, const struct reader_options *options,
			     struct reader **opened)
{
	return reader_open_fds(&fd, 1, name, options, opened);
}

struct error *reader_open_bytes(struct bytes bytes, const char *name,
				const struct reader_options *options, struct reader **opened)
{
	AUTO(reader_closep) struct reader *reader = TRY_ALLOC(calloc(1, sizeof(*reader)));

	TRY(prepare(reader, name, options));
	TRY(recording_files_open_bytes(&reader->files, bytes, name));
	return start(&reader, opened);
}

struct error *reader_open(const char *path, const struct reader_options *options,
			  struct reader **opened)
{
	if (streq(path, "-"))
		return reader_open_fd(STDIN_FILENO, path, options, opened);

	AUTO(reader_closep) struct reader *reader = TRY_ALLOC(calloc(1, sizeof(*reader)));

	TRY(prepare(reader, path, options));
	TRY(recording_files_open(&reader->files, path));
	return start(&reader, opened);
}

void reader_close(struct reader *reader)
{
	deferred_joiner_free(&reader->joiner);
	time_order_free(&reader->order);
	recording_files_close(&reader->files);
	vec_free(&reader->preamble);
	tool_records_free(&reader->tool_records);
	recording_info_free(&reader->info);
	free(reader);
}

struct record_source *reader_source(struct reader *reader)
{
	return &reader->source;
}

uint64_t reader_total_size(const struct reader *reader)
{
	return reader->files.total_size;
}

void reader_keep_file_order(struct reader *reader)
{
	reader->source = (struct record_source){ next_in_file_order, &reader->info };
}

struct error *reader_copy_trace(struct reader *reader, struct sink *sink)
{
	struct recording_file *file = reader->files.current;

	return file ? record_stream_copy_trailing(&file->stream, sink) : NULL;
}
