#include "output/script/frames.h"

#include "base/file.h"
#include "output/script/fields.h"

enum {
	ADDRESS_WIDTH = 16,
	/* Lines are copied in whole chunks, which is much quicker than a call to memcpy(). */
	CHUNK = 32,
};

struct stack_line {
	struct runtime_addr
		address; /* the one in the text: a frame has others in other processes */
	char *text;
	size_t size;
};

void put_frame_symbol(struct text *text, const struct frame *frame, struct frame_style style)
{
	if (!(style.fields & FIELD_SYM))
		return;
	text_puts(text, frame->function->is_named ? frame->function->name : "[unknown]");
	if ((style.fields & FIELD_SYMOFF) && frame->function->is_named &&
	    frame->physical->function->is_named) {
		text_puts(text, "+0x");
		text_put_hex(text, frame->function_offset, 0);
	}
}

/* The offsets of the rest are addresses, or count from nothing that a user could look up. */
static bool has_file_offsets(const struct object *object)
{
	return object &&
	       (object->identity.kind == OBJECT_FILE || object->identity.kind == OBJECT_VDSO ||
		object->identity.kind == OBJECT_MODULE);
}

void put_frame_object(struct text *text, const struct frame *frame, struct frame_style style)
{
	if (!(style.fields & FIELD_DSO))
		return;
	text_puts(text, " (");
	text_puts(text, function_object_name(frame->function));
	if ((style.fields & FIELD_DSOFF) && has_file_offsets(frame_object(frame))) {
		text_puts(text, "+0x");
		text_put_hex(text, frame->place.offset.value, 0);
	}
	text_put_char(text, ')');
}

static void put_source_line(struct text *text, const struct frame *frame, struct frame_style style)
{
	if (frame->file) {
		text_puts(text, "\n  ");
		text_puts(text,
			  style.full_source_paths ? frame->file : path_base_name(frame->file));
		text_put_char(text, ':');
		text_put_unsigned(text, frame->line, 0);
	} else if (frame_object(frame)) {
		text_puts(text, "\n  ");
		text_puts(text, frame_object(frame)->short_name);
		text_put_char(text, '[');
		text_put_hex(text, frame->link.value, 0);
		text_put_char(text, ']');
	}
}

static void put_named_address(struct text *text, const struct frame *frame,
			      struct runtime_addr address, struct frame_style style)
{
	text_put_hex(text, address.value, ADDRESS_WIDTH);
	if (style.fields & FIELD_SYM)
		text_put_char(text, ' ');
	put_frame_symbol(text, frame, style);
	if (!frame->function->is_inlined)
		put_frame_object(text, frame, style);
}

void put_frame(struct text *text, const struct frame *frame, struct runtime_addr address,
	       struct frame_style style)
{
	put_named_address(text, frame, address, style);
	if (style.fields & FIELD_SRCLINE)
		put_source_line(text, frame_innermost(frame), style);
}

static struct error *make_line(struct stack_printer *printer, const struct stack_entry *entry)
{
	const struct frame *frame = entry->frame;
	AUTO(text_free) struct text text = { 0 };

	text_put_char(&text, '\t');
	put_named_address(&text, frame, entry->address, printer->style);
	if (printer->style.fields & FIELD_SRCLINE)
		put_source_line(&text, frame, printer->style);
	text_puts(&text, frame->function->is_inlined ? " (inlined)\n" : "\n");
	TRY(text_error(&text));

	char *copy = TRY_ALLOC(arena_alloc(&printer->arena, align_up(text.size, CHUNK)));

	if (frame->id >= printer->lines.count)
		TRY(vec_resize(&printer->lines, (size_t)frame->id + 1));
	printer->lines.items[frame->id] =
		(struct stack_line){ entry->address, memcpy(copy, text.data, text.size),
				     text.size };
	return NULL;
}

static void change_address(struct stack_line *line, struct runtime_addr address)
{
	char *field = line->text + 1, *digit = field + ADDRESS_WIDTH;

	line->address = address;
	memset(field, ' ', ADDRESS_WIDTH);
	do
		*--digit = "0123456789abcdef"[address.value & 15];
	while (address.value >>= 4);
}

struct error *put_stack(struct text *text, struct stack_printer *printer,
			const struct resolved_sample *sample)
{
	for (size_t i = 0; i < sample->depth; i++) {
		const struct stack_entry *entry = &sample->stack[i];
		uint32_t id = entry->frame->id;

		if (unlikely(id >= printer->lines.count || !printer->lines.items[id].text))
			TRY(make_line(printer, entry));

		struct stack_line *line = &printer->lines.items[id];

		if (unlikely(line->address.value != entry->address.value))
			change_address(line, entry->address);
		if (!text_reserve(text, line->size + CHUNK))
			return text_error(text);

		const char *from = line->text, *end = from + line->size;
		char *to = text->data + text->size;

		text->size += line->size;
		for (; from < end; from += CHUNK, to += CHUNK)
			memcpy(to, from, CHUNK);
	}
	return NULL;
}

void stack_printer_free(struct stack_printer *printer)
{
	vec_free(&printer->lines);
	arena_free(&printer->arena);
}
