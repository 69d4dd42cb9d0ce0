/* Compares the two recordings of a flame graph as `diff` does, and gives its boxes the verdicts. */
#pragma once

#include "diff/comparison.h"
#include "output/flamegraph/flamegraph.h"
#include "profile/table/plan.h"

/* A zeroed judge is empty. A judge points into itself, so it must not move. */
struct flame_judge {
	struct flame_judgement judgement;

	bool by_name;
	struct compared_side sides[2];
	struct table_plan plan;
	struct histogram_comparison comparison;
	struct notifier notifier; /* takes the doubts */
	bool is_short_of_memory;
};

/* `paths` has the two recordings. Adds to `counting` what their profiles must have. */
void flame_judge_init(struct flame_judge *judge, const char *const *paths, bool by_name,
		      struct profile_options *counting);
MUST_CHECK struct error *flame_judge_add(struct flame_judge *judge, const struct profile *profile);
/* Fills in `judgement`, once both recordings have been added. */
MUST_CHECK struct error *flame_judge_finish(struct flame_judge *judge,
					    const struct stack_paths *paths);
void flame_judge_free(struct flame_judge *judge);
