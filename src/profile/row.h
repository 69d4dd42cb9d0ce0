/*
 * A row of a profile: the context that some samples came from, the stack that they were running,
 * and their weight.
 *
 * Thousands of threads may run the same few stacks, so contexts and stacks are interned and shared
 * between rows. Their ids can index tables. Ids depend on the timing of the workers, so
 * they must never decide an order.
 */
#pragma once

#include "profile/weight.h"
#include "recording/sched_events.h"
#include "resolve/frame.h"

/* The value of a sort key that is read from the sample itself, such as its slice of time. */
struct row_label {
	const char *text;
	int64_t rank;
};

/* One label for each sort key that is read from the sample, in the order of the keys. */
struct row_labels {
	size_t count;
	struct row_label items[];
};

struct row_context {
	const struct event *event;
	const struct thread_name *thread;
	const struct row_labels *labels; /* interned; NULL if there are none */
	uint64_t code_time; /* which version of patched kernel code ran; see code/code_times.h */
	uint32_t cpu;	    /* NO_CPU unless profile_options.by_cpu */
	uint32_t id;
	enum thread_state state;
	bool is_left_out; /* by the stack filter, so that its rows count only in totals */
};

enum branch_prediction {
	PREDICTION_UNKNOWN,
	PREDICTION_RIGHT,
	PREDICTION_WRONG
};

struct row_stack {
	const struct frame *leaf; /* the physical frame of the ip, or of a branch's source */
	/* The target, the prediction and the cycles are set only with profile_options.by_branch. */
	const struct frame *branch_target;
	uint32_t depth;
	uint8_t end;		   /* enum stack_end */
	uint8_t branch_prediction; /* enum branch_prediction */
	uint16_t branch_cycles;
	uint32_t id;

	/* These are copied from the leaf, so that counting a hit need not read the frame. */
	uint32_t function_id;
	struct file_offset function_start;

	/*
	 * The call chain, innermost first and with inlined frames. It usually begins at `leaf`. Ids
	 * take half the room of pointers, and index tables directly; see stack_frame().
	 */
	uint32_t frame_ids[];
};

struct profile_row {
	struct weight weight;
	const struct row_context *context;
	const struct row_stack *stack;
};
