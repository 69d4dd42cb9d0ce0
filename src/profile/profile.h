/*
 * The one model that every view is made from: for each distinct combination of event, thread and
 * stack, how many samples there were and their period.
 *
 * Rows are in the order of their first samples, so a view that walks them gets the same result
 * for any number of jobs. A profile borrows from its session.
 */
#pragma once

#include "profile/hits.h"
#include "resolve/session.h"

/* What tells samples apart when a view sorts by it. Equal labels are the same pointer. */
struct row_label {
	uint64_t time;
	const char *trace;
};

/* Embed one. It is called on every worker. */
struct labeler {
	struct error *(*label)(struct labeler *labeler, const struct worker *worker,
			       const struct resolved_sample *sample,
			       const struct row_label **label);
};

struct profile_row {
	struct weight weight;
	uint64_t first_sequence;

	const struct event *event;
	const struct thread_name *thread;
	const struct row_label *label; /* NULL without a labeler */
	const struct frame *leaf;      /* the physical frame of the ip; by branch, of its source */
	const struct frame *branch_target; /* by branch only */
	uint32_t cpu;			   /* NO_CPU unless by CPU */
	uint16_t branch_cycles;		   /* by branch only, as is the next */
	uint8_t branch_prediction;	   /* enum branch_prediction */
	uint8_t stack_end;		   /* enum stack_end */
	size_t depth;
	/* Innermost first, inlined frames included. As recorded, so it usually begins at `leaf`. */
	const struct frame *stack[];
};

static inline size_t profile_row_size(size_t depth)
{
	return sizeof(struct profile_row) + depth * sizeof(const struct frame *);
}

enum branch_prediction {
	PREDICTION_UNKNOWN,
	PREDICTION_RIGHT,
	PREDICTION_WRONG
};

/* Stacks, inlines and lines are there if the session resolves them. */
struct profile_options {
	struct labeler *labeler; /* optional */
	bool by_cpu;
	bool merges_threads; /* of one name: a row then has the ids -1 */
	bool counts_hits;    /* to annotate, although the session merges addresses */
	bool by_branch;	     /* each recorded branch counts once, in place of its sample */
};

struct profile {
	struct session *session;
	VEC(const struct profile_row *) rows;
	VEC(struct weight) totals; /* by event index */
	VEC(struct hits) hits;	   /* if they were counted; one for each worker */
	VEC(struct arena) arenas;
};

/* Runs the session, and gathers what it yields this time. */
MUST_CHECK struct error *profile_collect(struct session *session,
					 const struct profile_options *options,
					 struct profile **profile);
void profile_destroy(struct profile *profile);
DEFINE_AUTO(profile_destroy, struct profile)
