/* Tests what a log says against the code in a file. */
#pragma once

#include "lookup/log/log.h"
#include "resolve/found_place.h"

enum place_role {
	ROLE_UNKNOWN, /* there is no code to tell by, or the kernel patches it */
	ROLE_AFTER_CALL,
	ROLE_INSTRUCTION, /* it begins an instruction, but no call returns there */
	ROLE_WITHIN_INSTRUCTION,
};

/* Safe from any thread. */
MUST_CHECK struct error *role_of_place(const struct found_place *found, enum place_role *role);

struct byte_patch {
	const char *name; /* NULL if nothing explains the difference */
	bool replaces_instruction;
};

/* How a Code: line relates to a file. The arrays are parallel to its bytes. */
struct code_comparison {
	enum arch arch;	   /* the file's */
	size_t first, end; /* the bytes that the file has too */
	uint8_t stored[LOGGED_CODE_SIZE];
	struct byte_patch patches[LOGGED_CODE_SIZE]; /* for the bytes that differ */
	bool differs;				     /* in a way that no patch explains */
};

/* For a line without bytes, it only reads the file's from the marked place on. */
MUST_CHECK struct error *code_compare(const struct cpu_state *state,
				      const struct found_place *found,
				      struct code_comparison *comparison);
