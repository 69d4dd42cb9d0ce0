/* A frame in perf's words. */
#pragma once

#include "base/text.h"
#include "resolve/resolved_sample.h"

struct frame_style {
	unsigned fields; /* of SCRIPT_FRAME_FIELDS */
	bool full_source_paths;
};

/* Each appends nothing unless the style has its field. */
void script_put_symbol(struct text *text, const struct frame *frame, struct place place,
		       struct frame_style style);
void script_put_dso(struct text *text, const struct frame *frame, struct frame_style style);
void script_put_srcline(struct text *text, const struct frame *frame, struct frame_style style);

/* A symbol up to the digits of its offset. Returns whether those are to follow. */
bool script_put_symbol_name(struct text *text, const struct frame *frame, struct frame_style style);

/* "ADDRESS symbol+0x1f (object)", and the source line below it. */
void script_put_frame(struct text *text, const struct stack_entry *entry, struct frame_style style);
