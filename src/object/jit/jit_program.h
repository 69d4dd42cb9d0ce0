/*
 * What is known of the program behind a JIT object: one process, from a fork or an exec until it
 * ends or calls execve(). Times are by the recording's clock, and 0 if not known.
 */
#pragma once

#include "object/jit/jit_store.h"

enum {
	MAX_ANCESTORS = 16 /* how many forks back a process's code may be named from */
};

/* Memory that may have held generated code. Lists grow only at the head, so they can be shared. */
struct jit_area {
	struct mapping mapping;
	bool is_shared;
	const struct jit_area *next;
};

struct jit_program {
	struct jit_store *store;
	uint64_t earliest_log; /* a log last written before this is another process's */

	/* The first process that had JIT memory, of those that forked from one run of a program. */
	int32_t family_pid;

	/*
	 * For a forked process: the parent's object, and the parent's areas at the fork. If the
	 * fork preceded the recording, they are the areas that the child had when that began.
	 */
	struct object *parent;
	_Atomic(const struct jit_area *) inherited;
	struct time_window forked;

	/* The jitdump that the program mapped. Set only while no other thread uses the object. */
	const char *dump_path;
	uint64_t dump_inode;

	/* Recognised by the files that it mapped, or NULL. Only the sequencer uses this during a
	 * run. */
	const struct language_runtime *runtime;
	const struct jit_area *areas; /* only the sequencer uses this */
	/* Covers the JIT maps that a census has dropped. Only the sequencer uses this. */
	struct mapping dropped;
};
