#include "recording/read/file_header.h"

#include <inttypes.h>

#include "base/limits.h"
#include "recording/features.h"
#include "recording/read/wrong_format.h"

#define OLDEST_HEADER_SIZE offsetof(struct file_header, features)

struct header_parser {
	struct byte_source *input;
	const char *name;
	const struct notifier *notifier;
	struct recording_info *info;
	struct file_header header;
	/* The bytes that no section has claimed yet. Valid sections never overlap. */
	uint64_t unclaimed;
};

static struct file_section cursor_section(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);

	return (struct file_section){ offset, cursor_u64(cursor) };
}

/* Leaves `bytes` empty, with NULL data, if the file cannot hold the section. */
static struct error *view(struct header_parser *parser, struct file_section section,
			  struct bytes *bytes)
{
	*bytes = (struct bytes){ 0 };
	if (!byte_source_holds(parser->input, section) || section.size > parser->unclaimed)
		return NULL;
	parser->unclaimed -= section.size;
	return byte_source_view(parser->input, section, &parser->info->arena, bytes);
}

static struct error *explain_wrong_format(struct byte_source *input, const uint8_t *start,
					  size_t size)
{
	uint8_t head[FORMAT_HEAD_SIZE];
	size_t more;

	memcpy(head, start, size);
	TRY(byte_source_read(input, size, head + size, 1, sizeof(head) - size, &more));
	return error_wrong_format(input->file.path, (struct bytes){ head, size + more });
}

static struct error *cut_in_header(const struct header_parser *parser, size_t size)
{
	return error_new(ERROR_BAD_INPUT, "%s: cut short inside its header, at offset %#zx",
			 parser->name, size);
}

static struct error *load_piped_file(struct header_parser *parser, struct bytes start)
{
	struct file_header header = { 0 };
	size_t rest = OLDEST_HEADER_SIZE - start.size;

	memcpy(&header, start.data, start.size);
	TRY(byte_source_read(parser->input, start.size, (uint8_t *)&header + start.size, rest, rest,
			     &rest));
	return byte_source_load_pipe(
		parser->input, (struct bytes){ (uint8_t *)&header, start.size + rest },
		parser->info->is_swapped ? __builtin_bswap64(header.data.size) : header.data.size);
}

/* Reads what files and pipes have in common: the magic and the size of the header. */
static struct error *read_start(struct header_parser *parser)
{
	uint8_t start[PIPE_HEADER_SIZE] = { 0 };
	size_t size;

	TRY(byte_source_read(parser->input, 0, start, sizeof(start), sizeof(start), &size));

	uint64_t magic = load_u64(start, 0), header_size = load_u64(start, 1);

	if (memcmp(start, PERF_OLD_MAGIC, sizeof(magic)) == 0)
		parser->info->is_swapped = header_size > UINT32_MAX;
	else if (magic == __builtin_bswap64(PERF_MAGIC))
		parser->info->is_swapped = true;
	else if (magic != PERF_MAGIC)
		return explain_wrong_format(parser->input, start, size);
	if (size < sizeof(start))
		return cut_in_header(parser, size);

	parser->header.size =
		parser->info->is_swapped ? __builtin_bswap64(header_size) : header_size;
	parser->info->is_pipe = parser->header.size == PIPE_HEADER_SIZE;
	if (parser->info->is_pipe)
		return NULL;
	if (parser->header.size < OLDEST_HEADER_SIZE)
		return error_new(ERROR_BAD_INPUT,
				 "%s: damaged at offset 0x8: a header cannot have %" PRIu64
				 " bytes",
				 parser->name, parser->header.size);
	return parser->input->is_sequential ? load_piped_file(parser, (struct bytes){ start, size })
					    : NULL;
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

static struct error *read_header(struct header_parser *parser)
{
	struct file_header *header = &parser->header;
	uint8_t stored[sizeof(*header)];
	size_t wanted = (size_t)MIN(header->size, sizeof(stored)), size;

	TRY(byte_source_read(parser->input, 0, stored, wanted, wanted, &size));
	if (size < wanted)
		return cut_in_header(parser, size);

	struct cursor cursor = cursor_over(stored, size, parser->info->is_swapped);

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

static struct error *read_events(struct header_parser *parser)
{
	const struct file_header *header = &parser->header;
	uint64_t entry_size = header->attr_size;
	struct bytes entries, ids;

	/* A pipe that was turned into a file may still have its events among its records. */
	if (!header->attrs.size)
		return NULL;
	if (entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section) ||
	    header->attrs.size < entry_size)
		return error_new(ERROR_BAD_INPUT,
				 "%s: damaged at offset 0x10: its header describes no events",
				 parser->name);
	if (header->attrs.size / entry_size > LIMIT_EVENTS)
		return error_new(ERROR_LIMIT, "%s: claims %" PRIu64 " events, and the limit is %d",
				 parser->name, header->attrs.size / entry_size, LIMIT_EVENTS);
	TRY(view(parser, header->attrs, &entries));
	if (!entries.data)
		return error_new(ERROR_BAD_INPUT,
				 "%s: cut short or damaged: its events, at offset %#" PRIx64
				 ", do not fit in the file",
				 parser->name, header->attrs.offset);

	struct cursor cursor = cursor_over(entries.data, entries.size, parser->info->is_swapped);

	while (cursor.left >= entry_size) {
		size_t attr_size = (size_t)entry_size - sizeof(struct file_section);
		struct bytes attr = { cursor_take(&cursor, attr_size), attr_size };

		TRY(view(parser, cursor_section(&cursor), &ids));
		TRY(features_add_event(parser->info, attr, ids));
	}
	return NULL;
}

/* The table follows the records, with a section for each bit of the bitmap. */
static struct file_section feature_table(const struct file_header *header)
{
	struct file_section table = { .offset = header->data.offset + header->data.size,
				      .size = 0 };

	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++)
		table.size += has_feature(header, feature) ? sizeof(struct file_section) : 0;
	return table;
}

static struct error *read_features(struct header_parser *parser)
{
	struct recording_info *info = parser->info;
	struct file_section where = feature_table(&parser->header);
	struct bytes table;
	bool is_whole = true;

	TRY(view(parser, where, &table));

	struct cursor cursor = cursor_over(table.data, table.size, info->is_swapped);

	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
		if (!has_feature(&parser->header, feature))
			continue;

		struct file_section section = cursor_section(&cursor);

		if (!cursor.overrun)
			TRY(view(parser, section, &info->features[feature]));
		is_whole &= info->features[feature].data != NULL;
	}
	/* Decode backwards, so that tracing data names only the events that EVENT_DESC does not. */
	for (unsigned feature = FEATURE_COUNT; feature--;)
		if (info->features[feature].data)
			TRY(features_decode(info, feature));
	if (!is_whole)
		notify(parser->notifier, NOTICE_WARNING,
		       "%s: cut short or damaged after its records, which end at offset %#" PRIx64
		       "; build-ids and event names may be missing",
		       parser->name, where.offset);
	return NULL;
}

/* perf writes the data size last. So 0 means that it was killed, unless features follow at once. */
static struct error *was_killed(const struct header_parser *parser, bool *killed)
{
	struct file_section table = feature_table(&parser->header);
	uint64_t first = 0;
	size_t size;

	*killed = parser->header.event_types.offset == UNFINISHED_MARK;
	if (*killed || parser->header.data.size)
		return NULL;
	TRY(byte_source_read(parser->input, table.offset, &first, 0, sizeof(first), &size));
	first = parser->info->is_swapped ? __builtin_bswap64(first) : first;
	/* The table may have room for features that turned out to be empty. */
	*killed = size ? first - table.offset > FEATURE_COUNT * sizeof(struct file_section)
		       : table.size > 0;
	return NULL;
}

static struct error *find_records(struct header_parser *parser, struct record_extent *records)
{
	struct file_section data = parser->info->data = parser->header.data;
	uint64_t file_size = parser->input->size;
	bool killed;

	if (data.offset < parser->header.size || data.offset > file_size)
		return error_new(
			ERROR_BAD_INPUT,
			"%s: cut short or damaged: its records cannot begin at offset %#" PRIx64,
			parser->name, data.offset);
	TRY(was_killed(parser, &killed));
	if (!killed && byte_source_holds(parser->input, data)) {
		*records = (struct record_extent){ .section = data, .is_truncated = false };
		return read_features(parser);
	}
	*records = (struct record_extent){ .section = { data.offset, file_size - data.offset },
					   .is_truncated = true };
	notify(parser->notifier, NOTICE_WARNING,
	       "%s: %s at offset %#" PRIx64
	       "; reading the whole records before that, without the build-id table",
	       parser->name,
	       killed ? "unfinished (was the recording killed?): it ends" : "cut short", file_size);
	return NULL;
}

struct error *file_header_read(struct byte_source *input, const struct notifier *notifier,
			       struct recording_info *info, struct record_extent *records)
{
	struct header_parser parser = {
		.input = input, .name = input->file.path, .notifier = notifier, .info = info
	};

	TRY(read_start(&parser));
	if (info->is_pipe) {
		*records = (struct record_extent){ { PIPE_HEADER_SIZE,
						     input->size - PIPE_HEADER_SIZE } };
		return NULL;
	}
	parser.unclaimed = input->size;
	TRY(read_header(&parser));
	TRY(read_events(&parser));
	return find_records(&parser, records);
}
