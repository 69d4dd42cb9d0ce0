#include "recording/tracepoint.h"

#include "base/cursor.h"
#include "base/limits.h"
#include "base/text.h"
#include "recording/tracepoint/format.h"

struct error *tracepoint_formats_parse(const struct recording_info *info,
				       struct tracepoint_formats *formats)
{
	*formats = (struct tracepoint_formats){ 0 };
	TRY(tracing_data_parse(info->tracing_data, &formats->tracing));
	if (formats->tracing.files.count > LIMIT_TRACEPOINTS)
		return error_new(ERROR_LIMIT, "%s: more than %d tracepoint formats", info->path,
				 LIMIT_TRACEPOINTS);
	vec_for_each(file, &formats->tracing.files) {
		const struct tracepoint_format *format;

		if (table_get(&formats->by_id, file->id))
			continue;
		TRY(tracepoint_format_parse(&formats->tracing, file, &formats->arena, &format));
		if (format) {
			TRY(vec_push(&formats->list, format));
			TRY(table_add(&formats->by_id, format->id, format));
		}
	}
	return NULL;
}

void tracepoint_formats_free(struct tracepoint_formats *formats)
{
	tracing_data_free(&formats->tracing);
	vec_free(&formats->list);
	table_free(&formats->by_id);
	arena_free(&formats->arena);
}

const struct tracepoint_format *tracepoint_format_of(const struct tracepoint_formats *formats,
						     const struct event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT
		       ? table_get(&formats->by_id, event->attr.config)
		       : NULL;
}

const struct tracepoint_field *tracepoint_find_field(const struct tracepoint_format *format,
						     struct slice name)
{
	for (size_t i = 0; i < format->field_count; i++)
		if (slice_is(name, format->fields[i].name))
			return &format->fields[i];
	return NULL;
}

const struct tracepoint_field *tracepoint_field_of(const struct tracepoint_formats *formats,
						   const struct event *event, const char *name)
{
	const struct tracepoint_format *format =
		event ? tracepoint_format_of(formats, event) : NULL;

	return format && event->attr.sample_type & PERF_SAMPLE_RAW
		       ? tracepoint_find_field(format, slice_of(name))
		       : NULL;
}

struct error *tracepoint_missing_field(const struct recording_info *info,
				       const struct tracepoint_formats *formats, const char *flag,
				       struct slice name)
{
	AUTO(text_free) struct text known = { 0 };

	vec_for_each(event, &info->events) {
		const struct tracepoint_format *format = tracepoint_format_of(formats, *event);

		if (!format || known.size > KIB)
			continue;
		text_printf(&known, "; %s has", (*event)->name);
		for (size_t i = 0; i < format->field_count; i++)
			if (!format->fields[i].is_common)
				text_printf(&known, " %s", format->fields[i].name);
	}
	return error_new(ERROR_USAGE, "%s: %s has no field '%.*s'%s", flag, info->path,
			 SLICE_ARGS(name), text_string(&known));
}

/* A cursor over the field's value, which has overrun if the value is not all in the payload. */
static struct cursor find_value(const struct tracepoint_field *field, struct bytes payload)
{
	struct cursor whole = cursor_over(payload.data, payload.size, field->is_swapped);
	struct cursor rest = whole;

	cursor_take(&rest, field->offset);
	if (field->placement == TRACEPOINT_INLINE)
		return cursor_split(&rest, field->size ?: rest.left);

	uint32_t location = cursor_u32(&rest);

	if (field->placement == TRACEPOINT_DATA_LOC && !rest.overrun)
		rest = whole;
	cursor_take(&rest, (uint16_t)location);
	return cursor_split(&rest, location >> 16);
}

bool tracepoint_read_bytes(const struct tracepoint_field *field, struct bytes payload,
			   struct bytes *value)
{
	struct cursor cursor = find_value(field, payload);

	*value = (struct bytes){ cursor.next, cursor.left };
	return !cursor.overrun;
}

bool tracepoint_read_string(const struct tracepoint_field *field, struct bytes payload,
			    struct slice *value)
{
	struct cursor cursor = find_value(field, payload);
	const char *string = cursor.left ? (const char *)cursor.next : "";

	*value = (struct slice){ string, strnlen(string, cursor.left) };
	return !cursor.overrun;
}

bool tracepoint_read_element(const struct tracepoint_field *field, struct bytes payload,
			     size_t index, uint64_t *value)
{
	struct cursor cursor = find_value(field, payload);
	uint64_t sign = field->is_signed ? 1ULL << (8 * field->element_size - 1) : 0;

	cursor_take_array(&cursor, index, field->element_size);

	uint64_t bits = field->element_size == 1   ? cursor_u8(&cursor)
			: field->element_size == 2 ? cursor_u16(&cursor)
			: field->element_size == 4 ? cursor_u32(&cursor)
						   : cursor_u64(&cursor);

	*value = (bits ^ sign) - sign;
	return !cursor.overrun;
}

const char *tracepoint_interrupt(struct bytes payload)
{
	enum {
		COMMON_FLAGS_OFFSET = 2,
		IN_HARDIRQ = 0x08,
		IN_SOFTIRQ = 0x10,
		IN_NMI = 0x40,
	};
	uint8_t flags = payload.size > COMMON_FLAGS_OFFSET ? payload.data[COMMON_FLAGS_OFFSET] : 0;

	if (flags & (IN_HARDIRQ | IN_NMI))
		return "[interrupt]";
	return flags & IN_SOFTIRQ ? "[softirq]" : NULL;
}
