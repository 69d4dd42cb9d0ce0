/* What a user asks about: an address, a symbol's name, or a line of a kernel oops. */
#pragma once

#include "base/scan.h"
#include "base/vec.h"

/* A query's slices borrow from the text that it was parsed from. */
struct query {
	struct slice text; /* the part that was understood */
	/* A word like "face" is both: an address unless a symbol has that name. */
	bool is_address;
	uint64_t address;
	struct slice name; /* empty if it is only an address */
	struct slice module;
	uint64_t offset;
	uint64_t size;		 /* what an oops says of the function; else 0 */
	bool is_program_counter; /* the oops marks it as one, so it is no return address */
};

/* If a log comes in pieces, empty `list` after each piece and keep the other members. */
struct queries {
	VEC(struct query) list;

	/* What the lines of an oops so far say about those to come. */
	uint64_t program_counter; /* a hash of the name and offset of the last one seen */
	bool follows_exception;
};

/* Adds what one trimmed line asks: several addresses, or one of the other forms. */
MUST_CHECK struct error *queries_parse(struct queries *queries, struct slice line);

/* Whether a line asks nothing: a comment, or one of the other lines of a kernel log. */
bool query_line_is_prose(struct slice line);
