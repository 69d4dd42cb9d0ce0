#include "output/script/frames.h"

#include "base/file.h"
#include "base/hash.h"
#include "output/script/fields.h"

enum {
	ADDRESS_WIDTH = 16,
	/* Lines are copied in whole chunks, which is much quicker than a call to memcpy(). */
	CHUNK = 64,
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

static void put_line(struct text *text, const struct stack_entry *entry, struct frame_style style)
{
	text_put_char(text, '\t');
	put_named_address(text, entry->frame, entry->address, style);
	if (style.fields & FIELD_SRCLINE)
		put_source_line(text, entry->frame, style);
	if (entry->frame->function->is_inlined)
		text_puts(text, " (inlined)");
	text_put_char(text, '\n');
}

static void put_new_line(struct text *text, const struct stack_entry *entry,
			 struct frame_style style, struct line_tag *tag, char *ready)
{
	size_t start = text->size;

	put_line(text, entry, style);
	if (text->size - start <= READY_LINE_SIZE && text_reserve(text, READY_LINE_SIZE)) {
		*tag = (struct line_tag){ *entry, text->size - start };
		memcpy(ready, text->data + start, tag->size);
	}
}

void put_stack(struct text *text, struct stack_printer *printer,
	       const struct resolved_sample *sample)
{
	const struct stack_entry *entry = sample->stack;

	for (size_t left = sample->depth; left; left--, entry++) {
		size_t slot = (hash_add(0, entry->address.value + (uintptr_t)entry->frame) >> 32) %
			      READY_LINES;
		struct line_tag *tag = &printer->tags[slot];
		char *ready = printer->lines[slot];

		if (unlikely(tag->entry.frame != entry->frame ||
			     tag->entry.address.value != entry->address.value)) {
			put_new_line(text, entry, printer->style, tag, ready);
		} else if (text_reserve(text, READY_LINE_SIZE)) {
			char *to = text->data + text->size;
			size_t size = tag->size;

			text->size += size;
			for (size_t done = 0; done < size; done += CHUNK)
				memcpy(to + done, ready + done, CHUNK);
		}
	}
}
