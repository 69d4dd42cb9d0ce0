/* The work of `resolve`: answers queries in parallel, and writes the answers in order. */
#pragma once

#include "lookup/answer_format.h"
#include "lookup/target.h"

/* One run of `resolve`. Set the first four members, and zero the counts. */
struct lookup_run {
	struct lookup_target *target;
	struct answer_style style;
	bool are_return_addresses;
	struct sink *sink;

	uint64_t answer_count, failure_count;
};

/* Answers the queries and writes the answers to the sink. Call it for each piece of the input. */
MUST_CHECK struct error *lookup_run_answer(struct lookup_run *run, const struct queries *queries);
/* Ends the JSON array, and warns of what may have spoiled the answers. */
MUST_CHECK struct error *lookup_run_finish(struct lookup_run *run);
