/*
 * The one model that every view is made from: for each distinct combination of event, thread and
 * stack, how many samples there were and their period.
 *
 * Rows are in the order of their first samples, so a view that walks them gets the same result
 * for any number of jobs. A profile borrows from its session.
 */
#pragma once

#include "profile/tally.h"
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
	/* Innermost first, inlined frames included. As recorded, so it usually begins at `leaf`. */
	const struct frame *const *stack;
	uint32_t stack_id; /* rows that share one have the same leaf and stack; or 0 */

	/* All from here on, and the stack's frames, say which row it is. There is no padding. */
	uint32_t depth;
	const struct event *event;
	const struct thread_name *thread;
	const struct row_label *label; /* NULL without a labeler */
	const struct frame *leaf;      /* the physical frame of the ip; by branch, of its source */
	const struct frame *branch_target; /* by branch only */
	uint32_t cpu;			   /* NO_CPU unless by CPU */
	uint16_t branch_cycles;		   /* by branch only, as is the next */
	uint8_t branch_prediction;	   /* enum branch_prediction */
	uint8_t stack_end;		   /* enum stack_end */
};

/* A row that shares no stack, and so may be edited. */
struct row_copy {
	struct profile_row row;
	const struct frame *stack[];
};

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

/* The weight of each sampled instruction. It takes far less than a row for each would. */
struct event_hits {
	size_t event_index;
	struct tally tally; /* by hit_key() */
};

/* No function is listed that is too large for this. */
static inline uint64_t hit_key(uint32_t function_id, uint64_t position)
{
	return (uint64_t)function_id << 32 | MIN(position, UINT32_MAX);
}

static inline uint32_t hit_function_id(uint64_t key)
{
	return (uint32_t)(key >> 32);
}

static inline uint32_t hit_position(uint64_t key)
{
	return (uint32_t)key;
}

struct profile {
	struct session *session;
	VEC(const struct profile_row *) rows;
	VEC(struct weight) totals;   /* by event index */
	VEC(struct event_hits) hits; /* if they were counted; an event may have several */
	size_t stack_count;	     /* the highest stack id */

	struct sample_store *store; /* or NULL */
	VEC(struct tally) unlisted; /* by row_key(), until the rows are listed */
	struct arena arena;
};

/* One without rows. */
MUST_CHECK struct error *profile_create(struct session *session, struct profile **profile);
/* Runs the session, and gathers what it yields this time. */
MUST_CHECK struct error *profile_collect(struct session *session,
					 const struct profile_options *options,
					 struct profile **profile);
/* The same in two steps. The hits can be read while the second is taken. */
MUST_CHECK struct error *profile_count(struct session *session,
				       const struct profile_options *options,
				       struct profile **profile);
MUST_CHECK struct error *profile_list_rows(struct profile *profile);

void profile_destroy(struct profile *profile);
DEFINE_AUTO(profile_destroy, struct profile)

/* A copy that the profile owns, but does not list. NULL when memory runs out. */
struct row_copy *profile_copy_row(struct profile *profile, const struct profile_row *row);
