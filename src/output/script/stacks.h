/* The lines of a stack, which are most of what `script` prints. */
#pragma once

#include "base/hash.h"
#include "output/script/frames.h"

enum {
	LINE_PATTERNS = 4096,
	LINE_PATTERN_SIZE = 256,
};

/* What the lines of one frame share: all but the address, and the offset in its function. */
struct line_pattern {
	const struct frame *frame;
	struct file_offset start; /* of the function */
	uint8_t head_size, tail_size;
	bool shows_offset;
	char text[LINE_PATTERN_SIZE - 19]; /* the head, and then the tail */
};

/* Set `style`, and zero the rest. One thread at a time. */
struct stack_printer {
	struct line_pattern recent[LINE_PATTERNS];
	struct frame_style style;
};

static inline struct line_pattern *line_pattern_for(struct stack_printer *printer,
						    const struct frame *frame)
{
	return &printer->recent[hash_spread((uintptr_t)frame) % LINE_PATTERNS];
}

/* For a frame that will soon be printed. */
static ALWAYS_INLINE void line_pattern_prefetch(struct stack_printer *printer,
						const struct frame *frame)
{
	prefetch(line_pattern_for(printer, frame));
	prefetch(line_pattern_for(printer, frame)->text + CACHE_LINE);
}

/* Ends the current line first. */
void script_put_stack(struct text *text, struct stack_printer *printer,
		      const struct resolved_sample *sample);
