/*
 * A row of a profile: where some samples came from, what they were running, and their weight.
 *
 * Threads by the thousand run the same few stacks, so both halves are shared between rows. Their
 * `id`s are dense within a profile. They depend on the threads' timing, as those of frames do.
 */
#pragma once

#include "profile/weight.h"
#include "resolve/frame.h"

/* The value of a sort key that is read from the sample itself, such as its slice of time. */
struct row_label {
	const char *text;
	int64_t rank;
};

/* A label for each such key of the table, in the order of the keys. */
struct row_labels {
	size_t count;
	struct row_label items[];
};

struct row_context {
	const struct event *event;
	const struct thread_name *thread;
	const struct row_labels *labels; /* interned; NULL if there are none */
	uint64_t code_time; /* which version of patched kernel code ran; see code/code_times.h */
	uint32_t cpu;	    /* NO_CPU unless by CPU */
	uint32_t id;
};

enum branch_prediction {
	PREDICTION_UNKNOWN,
	PREDICTION_RIGHT,
	PREDICTION_WRONG
};

struct row_stack {
	const struct frame *leaf; /* the physical frame of the ip; by branch, of its source */
	/* By branch only, as are the prediction and the cycles. */
	const struct frame *branch_target;
	uint32_t depth;
	uint8_t end;		   /* enum stack_end */
	uint8_t branch_prediction; /* enum branch_prediction */
	uint16_t branch_cycles;
	uint32_t id;

	/* Of the leaf, so that counting a hit need not read it. */
	uint32_t function_id;
	struct file_offset function_start;

	/* Innermost first, inlined frames included. As recorded: usually from `leaf` on. */
	const struct frame *frames[];
};

struct profile_row {
	struct weight weight;
	const struct row_context *context;
	const struct row_stack *stack;
};
