/* A frame in perf's words. */
#pragma once

#include "base/text.h"
#include "resolve/resolved_sample.h"

struct frame_style {
	unsigned fields; /* of FIELDS_OF_FRAME */
	bool full_source_paths;
};

/* Each appends nothing unless the style has its field. */
void put_frame_symbol(struct text *text, const struct frame *frame, struct frame_style style);
void put_frame_object(struct text *text, const struct frame *frame, struct frame_style style);

/* "ADDRESS symbol+0x1f (object)", and the source line below it. */
void put_frame(struct text *text, const struct frame *frame, struct runtime_addr address,
	       struct frame_style style);

enum {
	READY_LINES = 2048,
	READY_LINE_SIZE = 192
};

struct line_tag {
	struct stack_entry entry;
	size_t size;
};

/*
 * Keeps recent lines, and no more than the CPU's cache holds: making a line anew is quicker than
 * fetching it from memory. Set `style`, and zero the rest. One thread at a time.
 */
struct stack_printer {
	struct frame_style style;
	struct line_tag tags[READY_LINES];
	char lines[READY_LINES][READY_LINE_SIZE];
};

void put_stack(struct text *text, struct stack_printer *printer,
	       const struct resolved_sample *sample);
