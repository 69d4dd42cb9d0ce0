#include "output/script/stacks.h"

#include "base/digits.h"
#include "output/script/fields.h"

enum {
	/* A fixed-size copy is much quicker than a call to memcpy(), and one is usually enough. */
	COPY_CHUNK_SIZE = 48,
	LONGEST_PATTERN = sizeof(((struct line_pattern *)0)->text) - COPY_CHUNK_SIZE,
	LINE_ROOM = LINE_PATTERN_SIZE + 3 * HEX_DIGITS,
};

/* Prints a line part by part, and keeps its pattern if that fits. */
static void put_new_line(struct text *text, const struct stack_entry *entry,
			 struct frame_style style, struct line_pattern *pattern)
{
	const struct frame *frame = entry->frame;

	text_put_char(text, '\t');
	text_put_hex(text, entry->address.value, HEX_DIGITS);

	size_t head = text->size;

	text_puts(text, style.fields & SCRIPT_FIELD_SYM ? " " : "");

	bool shows_offset = script_put_symbol_name(text, frame, style);
	size_t head_size = text->size - head;

	if (shows_offset)
		text_put_hex(text, offset_in_function(frame, entry->place), 0);

	size_t tail = text->size;

	if (!frame->function->is_inlined)
		script_put_dso(text, frame, style);
	script_put_srcline(text, frame, style);
	text_puts(text, frame->function->is_inlined ? " (inlined)\n" : "\n");

	size_t tail_size = text->size - tail;

	if (head_size + tail_size > LONGEST_PATTERN || text->failed)
		return;
	pattern->frame = frame;
	pattern->start = frame->physical->function->symbol.offset;
	pattern->head_size = (uint8_t)head_size;
	pattern->tail_size = (uint8_t)tail_size;
	pattern->shows_offset = shows_offset;
	memcpy(mempcpy(pattern->text, text->data + head, head_size), text->data + tail, tail_size);
}

static ALWAYS_INLINE char *copy_chunks(char *to, const char *from, size_t size)
{
	memcpy(to, from, COPY_CHUNK_SIZE);
	for (size_t done = COPY_CHUNK_SIZE; unlikely(done < size); done += COPY_CHUNK_SIZE)
		memcpy(to + done, from + done, COPY_CHUNK_SIZE);
	return to + size;
}

/*
 * Writes a line from its pattern, and returns the end. The offset is always written, and is
 * overwritten if it is not shown, because a branch on that would be mispredicted.
 */
static ALWAYS_INLINE char *fill_in(char *to, const struct line_pattern *pattern,
				   const struct stack_entry *entry)
{
	uint64_t address = entry->address.value;
	uint64_t offset = entry->place.offset.value - pattern->start.value;
	size_t address_digits = count_hex_digits(address), offset_digits = count_hex_digits(offset);
	size_t head_size = pattern->head_size, tail_size = pattern->tail_size;
	size_t kept_digits = offset_digits * pattern->shows_offset;

	*to++ = '\t';
	memset(to, ' ', HEX_DIGITS);
	spell_hex(to + HEX_DIGITS - address_digits, address, address_digits);
	to = copy_chunks(to + HEX_DIGITS, pattern->text, head_size);
	spell_hex(to, offset, offset_digits);
	return copy_chunks(to + kept_digits, pattern->text + head_size, tail_size);
}

void script_put_stack(struct text *text, struct stack_printer *printer,
		      const struct resolved_sample *sample)
{
	const struct stack_entry *entry = sample->stack, *end = entry + sample->depth;

	text_put_char(text, '\n');
	while (entry < end && text_reserve(text, (size_t)(end - entry) * LINE_ROOM)) {
		char *to = text->data + text->size;
		struct line_pattern *pattern;

		do {
			pattern = line_pattern_for(printer, entry->frame);
			if (unlikely(pattern->frame != entry->frame))
				break;
			to = fill_in(to, pattern, entry);
		} while (++entry < end);
		text->size = (size_t)(to - text->data);
		if (unlikely(entry < end))
			put_new_line(text, entry++, printer->style, pattern);
	}
}
