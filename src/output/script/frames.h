/* A frame in perf's words. The line of a stack is made once for each frame, and then copied. */
#pragma once

#include "base/arena.h"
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

/* Set `style`, and zero the rest. One thread at a time. */
struct stack_printer {
	struct frame_style style;
	VEC(struct stack_line) lines; /* by frame id */
	struct arena arena;
};

MUST_CHECK struct error *put_stack(struct text *text, struct stack_printer *printer,
				   const struct resolved_sample *sample);
void stack_printer_free(struct stack_printer *printer);
