#include "output/script/frames.h"

#include "base/digits.h"
#include "base/file.h"
#include "output/script/fields.h"

bool script_put_symbol_name(struct text *text, const struct frame *frame, struct frame_style style)
{
	if (!(style.fields & SCRIPT_FIELD_SYM))
		return false;
	text_puts(text, frame->is_named ? frame->function->name : "[unknown]");
	if (!(style.fields & SCRIPT_FIELD_SYMOFF) || !frame->is_named || !frame_has_symbol(frame))
		return false;
	text_puts(text, "+0x");
	return true;
}

void script_put_symbol(struct text *text, const struct frame *frame, struct place place,
		       struct frame_style style)
{
	if (script_put_symbol_name(text, frame, style))
		text_put_hex(text, offset_in_function(frame, place), 0);
}

bool script_shows_offset_in(const struct object *object)
{
	return object &&
	       (object->identity.kind == OBJECT_FILE || object->identity.kind == OBJECT_VDSO ||
		object->identity.kind == OBJECT_MODULE);
}

void script_put_dso(struct text *text, const struct frame *frame, struct frame_style style)
{
	if (!(style.fields & SCRIPT_FIELD_DSO))
		return;
	text_puts(text, " (");
	text_puts(text, function_object_name(frame->function));
	if ((style.fields & SCRIPT_FIELD_DSOFF) && script_shows_offset_in(frame_object(frame))) {
		text_puts(text, "+0x");
		text_put_hex(text, frame->place.offset.value, 0);
	}
	text_put_char(text, ')');
}

void script_put_srcline(struct text *text, const struct frame *frame, struct frame_style style)
{
	if (!(style.fields & SCRIPT_FIELD_SRCLINE))
		return;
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

void script_put_frame(struct text *text, const struct stack_entry *entry, struct frame_style style)
{
	text_put_hex(text, entry->address.value, HEX_DIGITS);
	if (style.fields & SCRIPT_FIELD_SYM)
		text_put_char(text, ' ');
	script_put_symbol(text, entry->frame, entry->place, style);
	script_put_dso(text, entry->frame, style);
	script_put_srcline(text, frame_innermost(entry->frame), style);
}
