/* Prints a frame's symbol, dso and source line as `perf script` does. */
#pragma once

#include "base/text.h"
#include "resolve/resolved_sample.h"

struct frame_style {
	uint64_t fields; /* a subset of SCRIPT_FRAME_FIELDS */
	bool full_source_paths;
};

/*
 * dsoff is printed only for some kinds of object. The offsets in other kinds are addresses, or
 * count from nothing that a user could look up.
 */
bool script_shows_offset_in(const struct object *object);

/* The sym, dso and srcline fields are each appended only if `style` includes that field. */
void script_put_symbol(struct text *text, const struct frame *frame, struct place place,
		       struct frame_style style);
void script_put_dso(struct text *text, const struct frame *frame, struct frame_style style);
void script_put_srcline(struct text *text, const struct frame *frame, struct frame_style style);

/*
 * Appends the symbol's name, and "+0x" if an offset is to be shown. Returns true in that case, and
 * the caller appends the digits.
 */
bool script_put_symbol_name(struct text *text, const struct frame *frame, struct frame_style style);

/* Appends "ADDRESS symbol+0x1f (dso)", and the source line below it. */
void script_put_frame(struct text *text, const struct stack_entry *entry, struct frame_style style);
