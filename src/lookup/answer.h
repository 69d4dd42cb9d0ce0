/* Answers to queries, many at a time: all the names among them cost one pass over the symbols. */
#pragma once

#include "lookup/lookup.h"
#include "lookup/query.h"

enum answer_status {
	ANSWER_FOUND,
	ANSWER_PENDING,	   /* an address, which answer_complete() has yet to look up */
	ANSWER_NO_OBJECT,  /* nothing is mapped at the address */
	ANSWER_NO_SYMBOL,  /* its object has no name for it */
	ANSWER_NO_NAME,	   /* no symbol has the name */
	ANSWER_OTHER_SIZE, /* one has, but the oops is of another build */
	ANSWER_PAST_END,   /* one has, but the offset leaves it */
};

struct answer {
	const struct query *query;
	enum answer_status status;
	struct found_place found;
};

struct answers {
	VEC(struct answer) list;
};

/*
 * Appends, in the queries' order, one answer for each, or several for a name that several symbols
 * have. A process's own symbols hide the kernel's.
 */
MUST_CHECK struct error *answers_find(const struct lookup_scope *scope,
				      const struct queries *queries, struct answers *answers);

/* Safe from any thread. */
MUST_CHECK struct error *answer_complete(const struct lookup_scope *scope, struct answer *answer);

/* The lines of a complete answer. For a return address, those of the call before it. */
MUST_CHECK struct error *answer_lines(const struct answer *answer, bool is_return_address,
				      struct source_lines *lines);
