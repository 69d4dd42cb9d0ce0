#include "recording/read/file_header.h"

#include <inttypes.h>

#include "base/limits.h"
#include "recording/features.h"
#include "recording/read/refusal.h"

#define OLDEST_HEADER_SIZE offsetof(struct file_header, features)

struct parse {
	struct medium *medium;
	const char *name;
	const struct notifier *notifier;
	struct recording_info *info;
	struct file_header header;
	/* Sections do not overlap, so their sizes add up to no more than the file's. */
	uint64_t unclaimed;
};

static struct section cursor_section(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);

	return (struct section){ offset, cursor_u64(cursor) };
}

/* Leaves `bytes` empty, with NULL data, if the file cannot hold the section. */
static struct error *view(struct parse *parse, struct section section, struct bytes *bytes)
{
	*bytes = (struct bytes){ 0 };
	if (!medium_holds(parse->medium, section) || section.size > parse->unclaimed)
		return NULL;
	parse->unclaimed -= section.size;
	return medium_view(parse->medium, section, &parse->info->arena, bytes);
}

static struct error *refuse(struct medium *medium, const uint8_t *start, size_t size)
{
	uint8_t head[REFUSAL_HEAD_SIZE];
	size_t more;

	memcpy(head, start, size);
	TRY(medium_read(medium, size, head + size, 1, sizeof(head) - size, &more));
	return refuse_as_recording(medium->file.path, (struct bytes){ head, size + more });
}

static struct error *cut_in_header(const struct parse *parse, size_t size)
{
	return error_new(ERROR_BAD_INPUT, "%s: cut short inside its header, at offset %#zx",
			 parse->name, size);
}

static struct error *swallow(struct parse *parse, struct bytes start)
{
	struct file_header header = { 0 };
	size_t rest = OLDEST_HEADER_SIZE - start.size;

	memcpy(&header, start.data, start.size);
	TRY(medium_read(parse->medium, start.size, (uint8_t *)&header + start.size, rest, rest,
			&rest));
	return medium_swallow(
		parse->medium, (struct bytes){ (uint8_t *)&header, start.size + rest },
		parse->info->is_swapped ? __builtin_bswap64(header.data.size) : header.data.size);
}

/* The part that files and pipes share: the magic, and the size of the header. */
static struct error *read_start(struct parse *parse)
{
	uint8_t start[PIPE_HEADER_SIZE] = { 0 };
	size_t size;

	TRY(medium_read(parse->medium, 0, start, sizeof(start), sizeof(start), &size));

	uint64_t magic = load_u64(start, 0), header_size = load_u64(start, 1);

	if (memcmp(start, PERF_OLD_MAGIC, sizeof(magic)) == 0)
		parse->info->is_swapped = header_size > UINT32_MAX;
	else if (magic == __builtin_bswap64(PERF_MAGIC))
		parse->info->is_swapped = true;
	else if (magic != PERF_MAGIC)
		return refuse(parse->medium, start, size);
	if (size < sizeof(start))
		return cut_in_header(parse, size);

	parse->header.size = parse->info->is_swapped ? __builtin_bswap64(header_size) : header_size;
	parse->info->is_pipe = parse->header.size == PIPE_HEADER_SIZE;
	if (parse->info->is_pipe)
		return NULL;
	if (parse->header.size < OLDEST_HEADER_SIZE)
		return error_new(ERROR_BAD_INPUT,
				 "%s: damaged at offset 0x8: a header cannot have %" PRIu64
				 " bytes",
				 parse->name, parse->header.size);
	return parse->medium->is_sequential ? swallow(parse, (struct bytes){ start, size }) : NULL;
}

static bool has_feature(const struct file_header *header, unsigned feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

/* The bitmap is an array of longs. From a 32-bit big-endian machine, its halves are exchanged. */
static void fix_feature_bitmap(struct file_header *header)
{
	if (has_feature(header, FEATURE_HOSTNAME) || !has_feature(header, FEATURE_HOSTNAME + 32))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(header->features); i++)
		header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
}

static struct error *read_header(struct parse *parse)
{
	struct file_header *header = &parse->header;
	uint8_t stored[sizeof(*header)];
	size_t wanted = (size_t)MIN(header->size, sizeof(stored)), size;

	TRY(medium_read(parse->medium, 0, stored, wanted, wanted, &size));
	if (size < wanted)
		return cut_in_header(parse, size);

	struct cursor cursor = cursor_over(stored, size, parse->info->is_swapped);

	cursor_take(&cursor, PIPE_HEADER_SIZE);
	header->attr_size = cursor_u64(&cursor);
	header->attrs = cursor_section(&cursor);
	header->data = cursor_section(&cursor);
	header->event_types = cursor_section(&cursor);
	for (size_t i = 0; i < ARRAY_SIZE(header->features); i++)
		header->features[i] = cursor_u64(&cursor);
	fix_feature_bitmap(header);
	return NULL;
}

static struct error *read_events(struct parse *parse)
{
	const struct file_header *header = &parse->header;
	uint64_t entry_size = header->attr_size;
	struct bytes entries, ids;

	/* A pipe that was turned into a file may still have its events among its records. */
	if (!header->attrs.size)
		return NULL;
	if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section) ||
	    header->attrs.size < entry_size)
		return error_new(ERROR_BAD_INPUT,
				 "%s: damaged at offset 0x10: its header describes no events",
				 parse->name);
	if (header->attrs.size / entry_size > LIMIT_EVENTS)
		return error_new(ERROR_LIMIT, "%s: claims %" PRIu64 " events, and the limit is %d",
				 parse->name, header->attrs.size / entry_size, LIMIT_EVENTS);
	TRY(view(parse, header->attrs, &entries));
	if (!entries.data)
		return error_new(ERROR_BAD_INPUT,
				 "%s: cut short or damaged: its events, at offset %#" PRIx64
				 ", do not fit in the file",
				 parse->name, header->attrs.offset);

	struct cursor cursor = cursor_over(entries.data, entries.size, parse->info->is_swapped);

	while (cursor.left >= entry_size) {
		size_t attr_size = (size_t)entry_size - sizeof(struct section);
		struct bytes attr = { cursor_take(&cursor, attr_size), attr_size };

		TRY(view(parse, cursor_section(&cursor), &ids));
		TRY(features_add_event(parse->info, attr, ids));
	}
	return NULL;
}

/* The table follows the records, with a section for each bit of the bitmap. */
static struct section feature_table(const struct file_header *header)
{
	struct section table = { .offset = header->data.offset + header->data.size, .size = 0 };

	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++)
		table.size += has_feature(header, feature) ? sizeof(struct section) : 0;
	return table;
}

static struct error *read_features(struct parse *parse)
{
	struct recording_info *info = parse->info;
	struct section where = feature_table(&parse->header);
	struct bytes table;
	bool is_whole = true;

	TRY(view(parse, where, &table));

	struct cursor cursor = cursor_over(table.data, table.size, info->is_swapped);

	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
		if (!has_feature(&parse->header, feature))
			continue;

		struct section section = cursor_section(&cursor);

		if (!cursor.overrun)
			TRY(view(parse, section, &info->features[feature]));
		is_whole &= info->features[feature].data != NULL;
	}
	/* Backwards, so that tracing data names only the events that EVENT_DESC does not. */
	for (unsigned feature = FEATURE_COUNT; feature--;)
		if (info->features[feature].data)
			TRY(features_decode(info, feature));
	if (!is_whole)
		notify(parse->notifier, NOTICE_WARNING,
		       "%s: cut short or damaged after its records, which end at offset %#" PRIx64
		       "; build-ids and event names may be missing",
		       parse->name, where.offset);
	return NULL;
}

/* perf writes the data size last. So 0 means that it was killed, unless features follow at once. */
static struct error *was_killed(const struct parse *parse, bool *killed)
{
	struct section table = feature_table(&parse->header);
	uint64_t first = 0;
	size_t size;

	*killed = parse->header.event_types.offset == UNFINISHED_MARK;
	if (*killed || parse->header.data.size)
		return NULL;
	TRY(medium_read(parse->medium, table.offset, &first, 0, sizeof(first), &size));
	first = parse->info->is_swapped ? __builtin_bswap64(first) : first;
	/* The table may have room for features that turned out to be empty. */
	*killed = size ? first - table.offset > FEATURE_COUNT * sizeof(struct section)
		       : table.size > 0;
	return NULL;
}

static struct error *find_records(struct parse *parse, struct record_extent *records)
{
	struct section data = parse->info->data = parse->header.data;
	uint64_t file_size = parse->medium->size;
	bool killed;

	if (data.offset < parse->header.size || data.offset > file_size)
		return error_new(
			ERROR_BAD_INPUT,
			"%s: cut short or damaged: its records cannot begin at offset %#" PRIx64,
			parse->name, data.offset);
	TRY(was_killed(parse, &killed));
	if (!killed && medium_holds(parse->medium, data)) {
		*records = (struct record_extent){ .section = data, .is_cut = false };
		return read_features(parse);
	}
	*records = (struct record_extent){ .section = { data.offset, file_size - data.offset },
					   .is_cut = true };
	notify(parse->notifier, NOTICE_WARNING,
	       "%s: %s at offset %#" PRIx64
	       "; reading the whole records before that, without the build-id table",
	       parse->name,
	       killed ? "unfinished (was the recording killed?): it ends" : "cut short", file_size);
	return NULL;
}

struct error *file_header_read(struct medium *medium, const struct notifier *notifier,
			       struct recording_info *info, struct record_extent *records)
{
	struct parse parse = {
		.medium = medium, .name = medium->file.path, .notifier = notifier, .info = info
	};

	TRY(read_start(&parse));
	if (info->is_pipe) {
		*records = (struct record_extent){ { PIPE_HEADER_SIZE,
						     medium->size - PIPE_HEADER_SIZE } };
		return NULL;
	}
	parse.unclaimed = medium->size;
	TRY(read_header(&parse));
	TRY(read_events(&parse));
	return find_records(&parse, records);
}
