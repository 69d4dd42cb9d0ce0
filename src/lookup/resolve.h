/* The work of `resolve`: answers queries in parallel, and writes the answers in order. */
#pragma once

#include "lookup/answer_format.h"
#include "lookup/target.h"

/* Set the first four members, and zero the rest. */
struct inquiry {
	struct target *target;
	struct answer_style style;
	bool are_return_addresses;
	struct sink *sink;

	uint64_t answer_count, failure_count;
};

/* May be called again and again, as input comes. */
MUST_CHECK struct error *inquiry_answer(struct inquiry *inquiry, const struct queries *queries);
/* Ends the JSON array, and warns of what may have spoiled the answers. */
MUST_CHECK struct error *inquiry_finish(struct inquiry *inquiry);
