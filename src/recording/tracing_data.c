#include "recording/tracing_data.h"

#include "base/cursor.h"

static const char magic[] = "\x17\x08\x44tracing";

static struct slice take_slice(struct cursor *cursor, uint64_t size)
{
	const char *data = cursor_take(cursor, size);

	return (struct slice){ data, data ? (size_t)size : 0 };
}

static void skip_named_file(struct cursor *cursor)
{
	cursor_string(cursor);
	cursor_take(cursor, cursor_u64(cursor));
}

/* A format file begins with the lines "name: sched_switch" and "ID: 316". */
static struct format_file split_format_file(const char *system, struct slice text)
{
	struct line_scanner lines = line_scanner_over(text.data, text.size);
	struct format_file file = { system, text.size };
	struct slice line, label;

	if (!scan_line(&lines, &line) || !scan_word(&line, &label) ||
	    !scan_word(&line, &file.name) || !scan_line(&lines, &line) ||
	    !scan_word(&line, &label) || !scan_decimal(&line, &file.id))
		file.name.size = 0;
	file.body = lines.rest;
	return file;
}

static struct error *take_formats(struct cursor *cursor, const char *system,
				  struct tracing_data *tracing)
{
	for (uint32_t count = cursor_u32(cursor); count && !cursor->overrun; count--) {
		struct slice text = take_slice(cursor, cursor_u64(cursor));

		if (text.size)
			TRY(vec_push(&tracing->files, split_format_file(system, text)));
	}
	return NULL;
}

struct error *tracing_data_parse(struct bytes data, struct tracing_data *tracing)
{
	struct cursor cursor = cursor_over(data.data, data.size, false);

	*tracing = (struct tracing_data){ 0 };
	if (!slice_is(take_slice(&cursor, strlen(magic)), magic))
		return NULL;
	cursor_string(&cursor); /* the version */
	tracing->is_big_endian = cursor_u8(&cursor);
	cursor.swap = tracing->is_big_endian != HOST_IS_BIG_ENDIAN;
	tracing->long_size = cursor_u8(&cursor) == 4 ? 4 : 8;
	cursor_u32(&cursor);	  /* the page size */
	skip_named_file(&cursor); /* header_page */
	skip_named_file(&cursor); /* header_event */

	TRY(take_formats(&cursor, "ftrace", tracing));
	for (uint32_t systems = cursor_u32(&cursor); systems && !cursor.overrun; systems--) {
		const char *system = cursor_string(&cursor);

		TRY(take_formats(&cursor, system, tracing));
	}
	take_slice(&cursor, cursor_u32(&cursor)); /* kallsyms, which perf leaves empty */
	tracing->printk_formats = take_slice(&cursor, cursor_u32(&cursor));
	return NULL;
}

void tracing_data_free(struct tracing_data *tracing)
{
	vec_free(&tracing->files);
}
