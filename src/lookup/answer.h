/* Answers many queries at once, so that all their names cost one pass over the symbols. */
#pragma once

#include "lookup/lookup.h"
#include "lookup/query.h"

enum answer_status {
	ANSWER_FOUND,
	ANSWER_PENDING,	   /* an address, which answer_complete() has yet to look up */
	ANSWER_NO_OBJECT,  /* nothing is mapped at the address */
	ANSWER_NO_SYMBOL,  /* the object at the address has no symbol there */
	ANSWER_NO_NAME,	   /* no symbol has the name */
	ANSWER_OTHER_SIZE, /* a symbol has the name, but not the size that the oops gives */
	ANSWER_PAST_END,   /* a symbol has the name, but the offset lies past its end */
};

struct lookup_answer {
	const struct query *query;
	enum answer_status status;
	struct found_place found;
};

struct lookup_answers {
	VEC(struct lookup_answer) list;
};

/*
 * Appends, in the queries' order, one answer for each, or several for a name that several symbols
 * have. A process's own symbols hide the kernel's.
 */
MUST_CHECK struct error *answers_find(const struct lookup_scope *scope,
				      const struct queries *queries,
				      struct lookup_answers *answers);

/* Looks up an answer that is ANSWER_PENDING. Threads may complete different answers at once. */
MUST_CHECK struct error *answer_complete(const struct lookup_scope *scope,
					 struct lookup_answer *answer);

/* Finds the source lines of a complete answer. A return address gets those of its call. */
MUST_CHECK struct error *answer_lines(const struct lookup_answer *answer, bool is_return_address,
				      struct source_lines *lines);
