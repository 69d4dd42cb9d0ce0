/* What a consumer receives: a sample with its thread, frames and stack. */
#pragma once

#include "recording/sample.h"
#include "resolve/frame.h"
#include "resolve/span.h"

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

/*
 * A resolved sample is valid only during the call that it is passed to. Its event, thread name and
 * frames live as long as the session.
 */
struct resolved_sample {
	const struct record *record;
	const struct sample *sample;
	/* The event and the period differ from the record's in a sample that a tracker derived. */
	const struct event *event;
	uint64_t period;
	const struct span *span; /* or NULL. The record's time is then its beginning */
	uint64_t sequence;	 /* rises with each sample that the sequencer passes on */

	const struct thread_context *context;
	const struct thread_name *thread;
	enum cpu_mode mode;
	const struct frame *leaf;     /* the physical frame at the sample's ip */
	const struct stack_entry *ip; /* its frame is `leaf` */
	/* The sampled frame if --hide removed it, or NULL. `leaf` is then the next one. */
	const struct frame *hidden_leaf;
	bool is_left_out; /* by the stack filter; see resolve_options.keeps_left_out */
	const struct stack_entry *data; /* for the sample's `addr`, if asked for */

	/* Innermost first, inlined frames included. Empty if none was recorded or asked for. */
	const struct stack_entry *stack;
	size_t depth;
	enum stack_end stack_end;
	struct object *culprit; /* for STACK_NO_FRAME_POINTER: the dso at fault, or NULL */

	const struct stack_entry *branch_ends; /* if asked for: see resolved_branch() */
	size_t branch_count;
};

/* The payload of a sample that was read by a group's leader is the leader's, and so is left out. */
static inline struct bytes resolved_payload(const struct resolved_sample *resolved)
{
	return resolved->span || resolved->event == resolved->record->event ? resolved->sample->raw
									    : (struct bytes){ 0 };
}

/* The CPU mode of `leaf`, which after --hide may be a caller in another mode. */
static inline enum cpu_mode resolved_leaf_mode(const struct resolved_sample *resolved)
{
	return resolved->hidden_leaf ? resolved->leaf->function->mode : resolved->mode;
}

static inline struct resolved_branch resolved_branch(const struct resolved_sample *resolved,
						     size_t index)
{
	const struct stack_entry *ends = &resolved->branch_ends[2 * index];

	return (struct resolved_branch){ sample_branch(resolved->sample, index), ends[0].frame,
					 ends[1].frame };
}
