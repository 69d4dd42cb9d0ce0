/* Chooses the tables of a finished comparison that can be shown, and estimates their changes. */
#pragma once

#include "diff/comparison.h"

/* A zeroed judgement is empty. It borrows the comparison. */
struct judgement {
	const struct histogram_comparison *comparison;
	VEC(struct compared_event *) tables; /* of the events that two sides have sampled */
	struct text doubt; /* the first reason why a change may have gone unseen, if there is any */
};

/* Warns of the events that cannot be compared, and fails if that is all of them. */
MUST_CHECK struct error *judgement_init(struct judgement *judgement,
					const struct histogram_comparison *comparison,
					const struct notifier *notifier);
void judgement_free(struct judgement *judgement);

/*
 * Sets the `change` of every entry and total, on each side for which side_is_compared(). All the
 * intervals share CHANGE_RISK. Warns of runs that make them doubtful.
 */
MUST_CHECK struct error *judgement_estimate(struct judgement *judgement,
					    const struct notifier *notifier);

static inline enum noise_source side_noise_source(const struct compared_event *table, size_t side)
{
	return noise_source_of(&table->sides[0].runs, &table->sides[side].runs);
}
