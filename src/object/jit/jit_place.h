/*
 * Finds the log entries that may describe the JIT code at an address. A place's version encodes the
 * answer for one time, so that the other queries need no time.
 */
#pragma once

#include "base/shared_table.h"
#include "object/jit/log_search.h"

enum {
	MOST_CODES_COMPARED = 256 /* among the candidates for one place */
};

/* The state of a JIT object. */
struct jit_object {
	struct log_search search;
	struct once parent_noted;

	pthread_mutex_t lock;	   /* guards changes to the rest */
	struct shared_table rules; /* by place; see jit_rules.c */
	struct table joint_names;
	struct arena arena;
};

/* The entries within a range of one log that cover an address. */
struct jit_candidates {
	const struct jit_log *log;
	enum log_source source;
	struct code_range codes;
};

/* The program's own candidates, if it has any, and then those of its ancestors. */
struct jit_place {
	struct jit_candidates levels[1 + MAX_ANCESTORS];
	size_t count;
	bool is_inherited; /* some of the levels are an ancestor's */
};

/* Whether exactly one entry describes the place. */
static inline bool jit_place_is_certain(const struct jit_place *place)
{
	return place->count == 1 && place->levels->codes.end - place->levels->codes.first == 1;
}

/* Finds the version of the code at an address and a time; 0 if no log can name the address. */
MUST_CHECK struct error *jit_version_at(struct object *object, struct runtime_addr address,
					uint64_t time, uint64_t *version);
/* Returns the version that stands for exactly one entry of the program's own logs. */
uint64_t jit_version_of_code(enum log_source source, size_t number);
/* The bit of a version that says the place may hold what the parent process had there. */
#define INHERITED_VERSION 1

MUST_CHECK struct error *jit_place_of(struct object *object, struct runtime_addr address,
				      uint64_t version, struct jit_place *place);

/* Yields one of the object's logs, or NULL if it is missing, rejected or superseded. */
MUST_CHECK struct error *jit_log_of(struct object *object, enum log_source source,
				    const struct jit_log **log);
