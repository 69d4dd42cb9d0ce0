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
	struct slice name;	       /* empty if it is only an address */
	struct slice module, build_id; /* the id is in hex, and of the module or else the kernel */
	uint64_t offset;
	uint64_t size;		 /* what an oops says of the function; else 0 */
	bool is_program_counter; /* the oops marks it as one, so it is no return address */
};

/* What the frames of an oops so far say about those to come. It starts zeroed. */
struct call_trace {
	uint64_t program_counter; /* a hash of the name and offset of the last one seen */
	bool follows_exception;
};

/* If a log comes in pieces, empty `list` after each piece and keep `trace`. */
struct queries {
	VEC(struct query) list;
	struct call_trace trace;
};

/* Adds what one trimmed line asks: several addresses, or one of the other forms. */
MUST_CHECK struct error *queries_parse(struct queries *queries, struct slice line);
/* Adds what each line asks, but skips comments and the other lines of a kernel log. */
MUST_CHECK struct error *queries_parse_lines(struct queries *queries, struct slice text);
