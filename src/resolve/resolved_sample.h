/* A sample with its thread, frames and stack. */
#pragma once

#include "recording/sample.h"
#include "resolve/frame.h"

/* One address of a sample. */
struct stack_entry {
	union {
		const struct frame *frame;
		struct frame_set *set; /* until the frame has been looked up there */
	};
	struct runtime_addr address;
	struct place place; /* exact, even where frames are merged */
};

struct resolved_branch {
	struct sample_branch recorded;
	const struct frame *from, *to;
};

/* Valid during the call that it is passed to; what is interned lives on. */
struct resolved_sample {
	const struct record *record;
	const struct sample *sample;
	/* These two differ from the record's for a member of a group that its leader read. */
	const struct event *event;
	uint64_t period;
	uint64_t sequence; /* rises in time order */

	const struct thread_context *context;
	const struct thread_name *thread;
	enum cpu_mode mode;
	const struct frame *leaf;	/* the physical frame at the sample's ip */
	const struct stack_entry *ip;	/* whose frame is the leaf */
	const struct stack_entry *data; /* its `addr`, if asked for */

	/* Innermost first, inlined frames included. Empty if none was recorded or asked for. */
	const struct stack_entry *stack;
	size_t depth;
	enum stack_end stack_end;

	const struct stack_entry *branch_ends; /* if asked for: see resolved_branch() */
	size_t branch_count;
};

static inline struct resolved_branch resolved_branch(const struct resolved_sample *resolved,
						     size_t index)
{
	const struct stack_entry *ends = &resolved->branch_ends[2 * index];

	return (struct resolved_branch){ sample_branch(resolved->sample, index), ends[0].frame,
					 ends[1].frame };
}
