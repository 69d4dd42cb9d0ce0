/*
 * Prints call chains, which are most of `script`'s output. The text of each recent frame's line is
 * cached as a pattern, so that printing the frame again only fills in two numbers.
 */
#pragma once

#include <assert.h>

#include "base/hash.h"
#include "output/script/frames.h"

enum {
	LINE_PATTERNS = 4096,
	LINE_PATTERN_SIZE = 256,
};

/*
 * A frame's line without its address and its offset in the function. The head is the text between
 * those two numbers, and the tail is the text after the offset.
 */
struct line_pattern {
	const struct frame *frame;
	struct file_offset start; /* where the function starts */
	uint8_t head_size, tail_size;
	bool shows_offset;
	char text[LINE_PATTERN_SIZE - 19]; /* the head, and then the tail */
};

static_assert(sizeof(struct line_pattern) <= LINE_PATTERN_SIZE, "`text` takes only what is left");

/* Set `style` and zero the rest. Each worker has its own printers, so they need no lock. */
struct stack_printer {
	struct line_pattern recent[LINE_PATTERNS];
	struct frame_style style;
};

static inline struct line_pattern *line_pattern_for(struct stack_printer *printer,
						    const struct frame *frame)
{
	return &printer->recent[hash_spread((uintptr_t)frame) % LINE_PATTERNS];
}

/* Prefetches the pattern of a frame that will soon be printed. */
static ALWAYS_INLINE void line_pattern_prefetch(struct stack_printer *printer,
						const struct frame *frame)
{
	prefetch(line_pattern_for(printer, frame));
	prefetch(line_pattern_for(printer, frame)->text + CACHE_LINE);
}

/* Ends the current line, then appends a line for each frame of the sample's stack. */
void script_put_stack(struct text *text, struct stack_printer *printer,
		      const struct resolved_sample *sample);
