/*
 * The one model that every view is made from: for each distinct combination of event, thread and
 * stack, how many samples there were and their period.
 *
 * Rows are in the order of their first samples, so a view that walks them gets the same result
 * for any number of jobs. A profile borrows from its session.
 */
#pragma once

#include "profile/builds.h"
#include "profile/code/code_times.h"
#include "profile/row_store.h"
#include "profile/tally.h"
#include "session/session.h"

/* Embed one. It is called on every worker. */
struct labeler {
	struct error *(*label)(struct labeler *labeler, const struct worker *worker,
			       const struct resolved_sample *sample,
			       const struct row_label **label);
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
	VEC(struct profile_row) rows;
	VEC(struct weight) totals;	  /* by event index */
	VEC(struct event_hits) hits;	  /* if they were counted; an event may have several */
	VEC(struct timed_hit) timed_hits; /* those in patched code, which `hits` lacks */
	struct builds builds;
	struct row_store store;
	struct collector *collector; /* until it is finished */
};

/* Runs the session, and gathers what it yields this time. */
MUST_CHECK struct error *profile_collect(struct session *session,
					 const struct profile_options *options,
					 struct profile **profile);
void profile_destroy(struct profile *profile);
DEFINE_AUTO(profile_destroy, struct profile)

/*
 * The same in steps. Counting runs the session, and may be repeated on a live one. Finishing makes
 * the rows and the totals; another thread may read the hits meanwhile.
 */
MUST_CHECK struct error *profile_create(struct session *session,
					const struct profile_options *options,
					struct profile **profile);
MUST_CHECK struct error *profile_count(struct profile *profile);
MUST_CHECK struct error *profile_finish(struct profile *profile);

/* Works the totals and the builds out anew, after a change to the rows or of the session. */
MUST_CHECK struct error *profile_add_up(struct profile *profile);
