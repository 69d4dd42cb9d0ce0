/*
 * Each file of a recording is a part, with a stream that cuts it into records. Those that have a
 * time go through `order`, and then, if need be, through the joiner of deferred call chains.
 */
#include "recording/reader.h"

#include <inttypes.h>
#include <unistd.h>

#include "recording/deferred.h"
#include "recording/file_header.h"
#include "recording/order.h"
#include "recording/sample.h"
#include "recording/tool_records.h"

/* What ordering may hold. Rounds bound it by themselves, but are large on a large machine. */
#define MAX_BUFFERED (128 * MIB)
#define MAX_BUFFERED_WITH_ROUNDS GIB
#define MAX_RUNS MIB
#define MAX_PREAMBLE (64 * MIB)

struct part {
	struct medium medium;
	struct stream stream;
	const struct block *latest_block;
	uint64_t latest_time;
	bool is_known_to_be_cut, is_done;
};

struct reader {
	struct record_source source, sorted;
	struct recording_info info;
	struct reader_options options;
	struct tool_records tool_records;

	VEC(struct part *) parts;
	struct part *current; /* NULL at the end */
	uint64_t total_size;  /* 0 for a pipe */

	/* What reading ahead has found: copies of the tool's first records, and the one after. */
	VEC(struct record) preamble;
	size_t preamble_yielded;
	struct cut_record after_preamble;

	struct order order;
	struct deferred_joiner joiner;
	size_t buffered;
	bool has_rounds, has_noted_trace;
	uint64_t forced_until; /* records up to this time were released for want of memory */
	uint64_t misplaced_records, stray_samples;
};

static void warn_about_damage(const struct reader *reader, const struct part *part)
{
	static const char *const causes[] = {
		[DAMAGE_CUT] = "cut short inside a record",
		[DAMAGE_NO_RECORD] = "damaged: there is no valid record",
		[DAMAGE_TEXT] = "damaged: there is text (from 2>&1?) instead of a record",
		[DAMAGE_COMPRESSION] = "damaged: zstd cannot decode the record",
		[DAMAGE_RATIO] = "its compressed data expands beyond the limit",
	};
	enum damage damage = part->stream.damage;

	if (damage && !(damage == DAMAGE_CUT && part->is_known_to_be_cut))
		notify(reader->options.notifier, NOTICE_WARNING,
		       "%s: %s at offset %#" PRIx64 "; only what comes before was read",
		       part->medium.file.path, causes[damage], part->stream.offset);
}

static void warn_about_records(const struct reader *reader)
{
	const char *name = reader->parts.items[0]->medium.file.path;

	if (reader->stray_samples)
		notify(reader->options.notifier, NOTICE_WARNING,
		       "%s: left out %" PRIu64 " samples that belong to none of its events", name,
		       reader->stray_samples);
	if (reader->misplaced_records)
		notify(reader->options.notifier, NOTICE_WARNING,
		       "%s: %" PRIu64
		       " records are too far out of time order to be sorted in bounded memory",
		       name, reader->misplaced_records);
}

static void report_progress(const struct reader *reader)
{
	uint64_t left = 0;

	vec_for_each(part, &reader->parts)
		left += (*part)->is_done ? 0 : MAX((*part)->stream.unread.size, 1);
	if (reader->total_size)
		notify_progress(reader->options.notifier, "Reading",
				reader->total_size - MIN(left, reader->total_size),
				reader->total_size);
}

/* The part that is furthest behind in time goes next, so that few records have to wait. */
static void choose_part(struct reader *reader)
{
	reader->current = NULL;
	vec_for_each(part, &reader->parts)
		if (!(*part)->is_done &&
		    (!reader->current || (*part)->latest_time < reader->current->latest_time))
			reader->current = *part;
	report_progress(reader);
}

static void end_part(struct reader *reader)
{
	warn_about_damage(reader, reader->current);
	reader->current->is_done = true;
	choose_part(reader);
	if (!reader->current)
		warn_about_records(reader);
}

/* The next record as stored, from whichever part. */
static inline struct error *next_stored(struct reader *reader, struct cut_record *cut,
					struct record *record)
{
	while (likely(reader->current)) {
		if (unlikely(reader->after_preamble.data)) {
			*cut = reader->after_preamble;
			reader->after_preamble.data = NULL;
		} else {
			TRY(stream_next(&reader->current->stream, cut));
		}
		if (unlikely(!cut->data))
			end_part(reader);
		else if (unlikely(!record_identify(&reader->info, cut->data, record)))
			reader->stray_samples++;
		else
			return NULL;
	}
	*cut = (struct cut_record){ 0 };
	*record = (struct record){ 0 };
	return NULL;
}

/* For a record that is yielded as soon as it is read. */
static struct error *pass_on(struct reader *reader, const struct cut_record *cut,
			     struct record *record)
{
	record->offset = cut->offset;
	record->is_stable = cut->block->medium;
	if (!record_adds_to_info(record))
		return NULL;

	/* Reading the data that follows the record may move the stream on to another block. */
	block_release(reader->order.spent);
	reader->order.spent = block_retain(cut->block);
	return tool_records_apply(&reader->tool_records, &reader->info, &reader->current->stream,
				  record);
}

static struct error *next_in_file_order(struct record_source *source, struct record *record)
{
	struct reader *reader = container_of(source, struct reader, source);
	struct cut_record cut;

	if (reader->preamble_yielded < reader->preamble.count) {
		*record = reader->preamble.items[reader->preamble_yielded++];
		return NULL;
	}
	TRY(next_stored(reader, &cut, record));
	return cut.data ? pass_on(reader, &cut, record) : NULL;
}

static struct error *on_new_block(struct reader *reader, uint64_t time)
{
	size_t allowed = reader->has_rounds ? MAX_BUFFERED_WITH_ROUNDS : MAX_BUFFERED;
	/* Each part keeps a buffer or two whatever is released. */
	size_t unavoidable = reader->parts.count * MIB;

	reader->current->latest_time = time;
	choose_part(reader);
	if (reader->buffered <= allowed + unavoidable && reader->order.heap.count <= MAX_RUNS)
		return NULL;
	TRY(order_release_half(&reader->order));
	reader->forced_until = MAX(reader->forced_until, reader->order.released_until);
	return NULL;
}

/* The tool's records that are of no concern to the reader's user. */
static struct error *absorb(struct reader *reader, const struct record *record)
{
	if (record->type == RECORD_AUXTRACE && !reader->has_noted_trace) {
		reader->has_noted_trace = true;
		notify(reader->options.notifier, NOTICE_NOTE,
		       "%s: skipping its hardware trace data, which perfsym does not decode",
		       reader->current->medium.file.path);
	}
	/* A round in one file promises nothing about the others. */
	if (record->type != RECORD_FINISHED_ROUND || reader->parts.count > 1)
		return NULL;
	reader->has_rounds = true;
	return order_end_round(&reader->order);
}

/* Reads until records are released, or until one comes that has no time and so does not wait. */
static struct error *read_on(struct reader *reader, struct record *record)
{
	struct cut_record cut;

	do {
		TRY(next_stored(reader, &cut, record));
		if (likely(record->time)) {
			TRY(order_add(&reader->order, &cut, record));
			reader->misplaced_records += record->time < reader->forced_until;
			if (unlikely(cut.block != reader->current->latest_block)) {
				reader->current->latest_block = cut.block;
				TRY(on_new_block(reader, record->time));
			}
		} else if (!record->data) {
			return order_release_all(&reader->order);
		} else if (!record_is_from_tool(record) || record_adds_to_info(record)) {
			return pass_on(reader, &cut, record);
		} else {
			TRY(absorb(reader, record));
		}
	} while (!order_has_released(&reader->order));
	record->data = NULL;
	return NULL;
}

static inline struct error *next_sorted(struct reader *reader, struct record *record)
{
	if (unlikely(!order_has_released(&reader->order))) {
		TRY(read_on(reader, record));
		if (record->data || !order_has_released(&reader->order))
			return NULL;
	}
	order_take(&reader->order, &reader->info, record);
	return NULL;
}

static struct error *next_in_time_order(struct record_source *source, struct record *record)
{
	return next_sorted(container_of(source, struct reader, source), record);
}

static struct error *next_to_join(struct record_source *source, struct record *record)
{
	return next_sorted(container_of(source, struct reader, sorted), record);
}

static struct error *next_joined(struct record_source *source, struct record *record)
{
	return deferred_joiner_next(&container_of(source, struct reader, source)->joiner, record);
}

/* Applies the tool's leading records now, since users of the reader begin by looking at the info.
 */
static struct error *read_preamble(struct reader *reader)
{
	for (size_t size = 0; size < MAX_PREAMBLE;) {
		struct cut_record cut;

		TRY(stream_next(&reader->current->stream, &cut));
		if (!cut.data)
			break;

		struct record record = record_at(cut.data);

		if (!record_is_from_tool(&record) || record.type == RECORD_AUXTRACE) {
			reader->after_preamble = cut;
			break;
		}
		TRY(pass_on(reader, &cut, &record));
		record.data = TRY_ALLOC(arena_copy(&reader->info.arena, record.data, record.size));
		TRY(vec_push(&reader->preamble, record));
		size += sizeof(record) + record.size;
	}
	return NULL;
}

static struct error *add_part(struct reader *reader, struct part **part)
{
	*part = TRY_ALLOC(arena_new(&reader->info.arena, struct part));
	return vec_push(&reader->parts, *part);
}

static void start_part(struct reader *reader, struct part *part, struct record_extent records)
{
	part->stream =
		(struct stream){ &reader->info, &part->medium, records.section, &reader->buffered };
	part->is_known_to_be_cut = records.is_cut;
	reader->total_size += part->medium.is_sequential ? 0 : records.section.size;
}

/* The part that has the header. */
static struct error *start_first_part(struct reader *reader)
{
	struct part *part = reader->current;
	struct record_extent records;

	if (S_ISREG(part->medium.file.status.st_mode))
		reader->info.written = part->medium.file.status.st_mtim;
	TRY(file_header_read(&part->medium, reader->options.notifier, &reader->info, &records));
	start_part(reader, part, records);
	TRY(read_preamble(reader));
	if (!reader->info.events.count)
		return error_new(
			ERROR_BAD_INPUT,
			"%s: cut short or damaged: no event is described before offset %#" PRIx64,
			part->medium.file.path, part->stream.offset);
	reader->source.next =
		recording_defers_chains(&reader->info) ? next_joined : next_in_time_order;
	return NULL;
}

static bool is_data_file(const char *name)
{
	const char *number = name + strlen("data.");

	return starts_with(name, "data.") && *number && !number[strspn(number, "0123456789")];
}

static struct error *open_directory(struct reader *reader, const char *path)
{
	AUTO(directory_free) struct directory directory = { 0 };
	struct error *error =
		medium_open(path, "data", reader->options.may_map, &reader->current->medium);

	if (error && error_is_missing_file(error)) {
		error_free(error);
		return error_new(ERROR_BAD_INPUT,
				 "%s: not a perf recording: this directory has no file named data",
				 path);
	}
	TRY(error);
	TRY(start_first_part(reader));
	TRY(directory_list(NULL, path, &directory));
	vec_for_each(entry, &directory.entries) {
		struct part *part;

		if (entry->is_directory && streq(entry->name, "kcore_dir"))
			reader->info.kcore_directory =
				TRY_ALLOC(arena_printf(&reader->info.arena, "%s/kcore_dir", path));
		if (!is_data_file(entry->name))
			continue;
		TRY(add_part(reader, &part));
		TRY(medium_open(path, entry->name, reader->options.may_map, &part->medium));
		start_part(reader, part,
			   (struct record_extent){ { 0, part->medium.size },
						   reader->current->is_known_to_be_cut });
	}
	return NULL;
}

static struct error *open_file(struct reader *reader, const char *path)
{
	TRY(medium_open(NULL, path, reader->options.may_map, &reader->current->medium));
	TRY(start_first_part(reader));
	if (reader->info.features[FEATURE_DIR_FORMAT].data)
		notify(reader->options.notifier, NOTICE_WARNING,
		       "%s: its samples are in the files beside it; give their directory instead",
		       path);
	return NULL;
}

static struct error *create(const char *path, const struct reader_options *options,
			    struct reader **created)
{
	struct reader *reader = *created = TRY_ALLOC(calloc(1, sizeof(*reader)));

	reader->options = *options;
	reader->source.info = &reader->info;
	reader->sorted = (struct record_source){ next_to_join, &reader->info };
	reader->joiner.inner = &reader->sorted;
	reader->info.path = TRY_ALLOC(arena_strdup_safe(&reader->info.arena, path));
	return add_part(reader, &reader->current);
}

struct error *reader_open_fd(int fd, const char *name, const struct reader_options *options,
			     struct reader **opened)
{
	AUTO(reader_closep) struct reader *reader = NULL;

	TRY(create(name, options, &reader));
	TRY(medium_open_fd(fd, streq(name, "-") ? "standard input" : name, options->may_map,
			   &reader->current->medium));
	TRY(start_first_part(reader));
	*opened = TAKE(reader);
	return NULL;
}

struct error *reader_open_bytes(struct bytes bytes, const char *name,
				const struct reader_options *options, struct reader **opened)
{
	AUTO(reader_closep) struct reader *reader = NULL;

	TRY(create(name, options, &reader));
	TRY(medium_open_bytes(bytes, name, &reader->current->medium));
	TRY(start_first_part(reader));
	*opened = TAKE(reader);
	return NULL;
}

struct error *reader_open(const char *path, const struct reader_options *options,
			  struct reader **opened)
{
	AUTO(reader_closep) struct reader *reader = NULL;
	struct stat status;

	if (streq(path, "-"))
		return reader_open_fd(STDIN_FILENO, path, options, opened);
	TRY(create(path, options, &reader));
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		TRY(open_directory(reader, path));
	else
		TRY(open_file(reader, path));
	*opened = TAKE(reader);
	return NULL;
}

void reader_close(struct reader *reader)
{
	deferred_joiner_free(&reader->joiner);
	order_free(&reader->order);
	vec_for_each(part, &reader->parts) {
		stream_free(&(*part)->stream);
		medium_close(&(*part)->medium);
	}
	vec_free(&reader->parts);
	vec_free(&reader->preamble);
	tool_records_free(&reader->tool_records);
	recording_info_free(&reader->info);
	free(reader);
}

struct record_source *reader_source(struct reader *reader)
{
	return &reader->source;
}

void reader_keep_file_order(struct reader *reader)
{
	reader->source.next = next_in_file_order;
}

struct error *reader_copy_trace(struct reader *reader, struct sink *sink)
{
	return reader->current ? stream_copy_trailing(&reader->current->stream, sink) : NULL;
}
