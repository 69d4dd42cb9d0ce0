#include "recording/tracing_data.h"

#include "base/cursor.h"

static const char magic[] = "\x17\x08\x44tracing";

static struct slice take_slice(struct cursor *cursor, uint64_t size)
{
	const char *data = cursor_take(cursor, size);

	return (struct slice){ data, data ? (size_t)size : 0 };
}

static struct slice take_named_file(struct cursor *cursor)
{
	cursor_string(cursor);
	return take_slice(cursor, cursor_u64(cursor));
}

/* A format begins "name: sched_switch", "ID: 316". */
static bool scan_identity(struct tracepoint_format *format)
{
	struct line_scanner lines = line_scanner_over(format->text.data, format->text.size);
	struct slice line, label;

	return scan_line(&lines, &line) && scan_word(&line, &label) &&
	       scan_word(&line, &format->name) && scan_line(&lines, &line) &&
	       scan_word(&line, &label) && scan_decimal(&line, &format->id);
}

static struct error *take_formats(struct cursor *cursor, const char *system,
				  struct tracing_data *tracing)
{
	for (uint32_t count = cursor_u32(cursor); count && !cursor->overrun; count--) {
		struct tracepoint_format format = { system,
						    take_slice(cursor, cursor_u64(cursor)) };

		if (!format.text.size)
			continue;
		if (!scan_identity(&format))
			format.name.size = 0;
		TRY(vec_push(&tracing->formats, format));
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
	tracing->long_size = cursor_u8(&cursor);
	tracing->page_size = cursor_u32(&cursor);
	tracing->header_page = take_named_file(&cursor);
	take_named_file(&cursor); /* header_event */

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
	vec_free(&tracing->formats);
}
