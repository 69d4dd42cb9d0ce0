/* Ranks all that is wrong with the names and stacks of a recording, for the summary of `why`. */
#pragma once

#include "output/why/findings.h"

/* Fills `findings->problems` from its objects, which must have their advice on names. */
MUST_CHECK struct error *why_problems_rank(struct why_findings *findings);

/*
 * Returns how many of the first problems are worth a place in a summary: none if all together
 * touch under 1% of the samples.
 */
size_t why_problems_worth_showing(const struct why_findings *findings);

/*
 * Steps through the objects in descending order of how many stacks ended in them for this cause.
 * Pass NULL as `previous` for the first. Returns NULL after the last.
 */
const struct object_finding *next_culprit(const struct why_findings *findings, enum stack_end end,
					  const struct object_finding *previous);
