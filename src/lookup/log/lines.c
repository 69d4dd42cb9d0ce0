#include "lookup/log/lines.h"

#include "base/limits.h"
#include "base/text.h"
#include "lookup/log/kernel_frame.h"
#include "lookup/log/prefix.h"

#define NARROWEST_WRAP 32
#define NARROWEST_WRAP_WITHOUT_PREFIX 72
#define MOST_PIECES 16

struct line_splitter {
	struct slice rest;
	char line_end;
	size_t widest;
	struct text entry, next;
};

static void splitter_free(struct line_splitter *splitter)
{
	text_free(&splitter->entry);
	text_free(&splitter->next);
}

struct slice take_log_line(struct slice *rest, char end)
{
	return slice_trim(slice_cut(rest, end), "", "\r");
}

size_t colour_length(struct slice text)
{
	struct slice rest = text;

	if (!slice_skip(&rest, "\033["))
		return 0;
	slice_take_while(&rest, DECIMALS ";");
	return slice_skip(&rest, "m") ? text.size - rest.size : 0;
}

/* An editor shows a stray CR as ^M, and rsyslog as #015. */
static struct slice without_returns(struct slice line)
{
	static const char *const spellings[] = { "^M", "#015" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		size_t length = strlen(spellings[i]);

		if (line.size >= length &&
		    memcmp(slice_end(line) - length, spellings[i], length) == 0)
			line.size -= length;
	}
	return slice_trim(line, "\r", "");
}

/* Leaves out colours and the NULs of a serial line. Web pages turn spaces into no-break ones. */
static struct slice clean_copy(struct text *copy, struct slice line)
{
	copy->size = 0;
	line = without_returns(line);
	slice_skip(&line, "\xef\xbb\xbf");
	while (line.size && line.size <= LIMIT_NAME_LENGTH) {
		size_t plain = 0;

		while (plain < line.size && line.data[plain] && line.data[plain] != '\033' &&
		       line.data[plain] != '\xc2')
			plain++;
		text_put(copy, line.data, plain);
		line = slice_between(line.data + plain, slice_end(line));
		if (slice_skip(&line, "\xc2\xa0")) {
			text_put_char(copy, ' ');
		} else if (line.size) {
			text_put(copy, line.data, *line.data == '\xc2');
			line = slice_between(line.data + (colour_length(line) ?: 1),
					     slice_end(line));
		}
	}
	return (struct slice){ text_string(copy), copy->size };
}

static bool is_long_heading(struct slice entry)
{
	return slice_find(entry, "CPU: ") || slice_find(entry, "BUG: ") ||
	       slice_find(entry, "WARNING: ") || slice_find(entry, "]: segfault at ") ||
	       slice_find(entry, "traps: ") || slice_find(entry, "Linux version ");
}

static bool continues(const struct line_splitter *splitter, struct slice entry, size_t last_width,
		      struct slice next)
{
	if (!without_quoting(next).size || has_log_prefix(next))
		return false;
	if (slice_find(entry, "Code:"))
		return !slice_trim(next, HEXADECIMALS " <>()", "").size;
	if (has_log_prefix(entry))
		return last_width + slice_take_until(&next, " ").size >= NARROWEST_WRAP;
	/* Without prefixes, only a terminal's wrapping shows: it fills the line. */
	return last_width >= NARROWEST_WRAP_WITHOUT_PREFIX && last_width == splitter->widest &&
	       is_long_heading(entry);
}

/*
 * A terminal breaks a line anywhere, and a mailer drops the space at which it breaks one. The
 * parsers need that space only where a frame begins or ends.
 */
static bool lost_a_space(struct slice entry, struct slice next)
{
	const char *space = memrchr(entry.data, ' ', entry.size);
	struct slice last = slice_between(space ? space + 1 : entry.data, slice_end(entry));
	struct slice first = slice_take_until(&next, " "), file = slice_trim(last, "", DECIMALS);
	struct query frame;

	if (kernel_frame_find(last, &frame))
		return slice_trim(first, HEXADECIMALS, "").size;
	if (file.size && file.size < last.size && slice_end(file)[-1] == ':')
		return first.size && !is_one_of(*first.data, DECIMALS);
	if (slice_is_among(last, "in at"))
		return slice_find(entry, "BUG: ") || slice_find(entry, "WARNING: ") ||
		       slice_find(entry, " ip");
	return slice_is(last, "version");
}

/* Appends to the entry the lines that continue it. */
static void take_pieces(struct line_splitter *splitter, struct log_entry *entry,
			uint64_t *line_count)
{
	struct text *text = &splitter->entry;
	size_t last_width = text->size;

	for (unsigned count = 1; count < MOST_PIECES && splitter->rest.size; count++) {
		struct slice rest = splitter->rest, raw = take_log_line(&rest, splitter->line_end);
		struct slice next = clean_copy(&splitter->next, raw);
		struct slice so_far = { text_string(text), text->size };

		if (!continues(splitter, so_far, last_width, next))
			break;
		last_width = next.size;
		if (slice_starts_with(so_far, ">"))
			next = without_quoting(next);
		if (lost_a_space(so_far, next))
			text_put_char(text, ' ');
		text_put(text, next.data, next.size);
		entry->raw = slice_between(entry->raw.data, slice_end(raw));
		splitter->rest = rest;
		++*line_count;
	}
}

struct error *log_split(struct slice lines, uint64_t *line_count, struct log_batch *batch)
{
	AUTO(splitter_free)
	struct line_splitter splitter = { lines, line_end_in(lines.data, lines.size) };

	while (lines.size) {
		size_t width = take_log_line(&lines, splitter.line_end).size;

		splitter.widest = MAX(splitter.widest, width);
	}
	while (splitter.rest.size) {
		struct log_entry entry = { take_log_line(&splitter.rest, splitter.line_end),
					   .number = ++*line_count };

		clean_copy(&splitter.entry, entry.raw);
		take_pieces(&splitter, &entry, line_count);
		TRY(error_first(text_error(&splitter.entry), text_error(&splitter.next)));
		entry.line_end = slice_between(slice_end(entry.raw), splitter.rest.data);
		entry.text = (struct slice){ text_string(&splitter.entry), splitter.entry.size };
		entry.text.data = slices_equal(entry.text, entry.raw)
					  ? entry.raw.data
					  : TRY_ALLOC(arena_string(&batch->arena, entry.text.data,
								   entry.text.size));
		TRY(vec_push(&batch->entries, entry));
	}
	return NULL;
}
