/*
 * What the machine knows of the program behind a JIT object: one process, from a fork or an exec
 * until it ends or calls execve(). Times are by the recording's clock, and 0 if not known.
 */
#pragma once

#include "object/jit/jit_store.h"

enum {
	MAX_ANCESTORS = 16 /* whose code a forked process is named by */
};

/* Anonymous memory that has been executable. A list never changes: it grows at its head. */
struct jit_area {
	struct mapping mapping;
	const struct jit_area *next;
};

struct jit_program {
	struct jit_store *store;
	uint64_t earliest_log; /* a log that was last written before then is another's */

	/* If it was forked: the parent's object, and the areas that it had then. */
	struct object *parent;
	const struct jit_area *inherited;

	/* The jitdump that it mapped. These change only while no other thread uses the object. */
	const char *dump_path;
	uint64_t dump_inode;

	const struct jit_area *areas; /* the sequential stage's alone */
};
