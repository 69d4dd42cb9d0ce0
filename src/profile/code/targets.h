/* Names what instructions jump to, call and refer to, in their own object or in another. */
#pragma once

#include "base/intervals.h"
#include "base/text.h"
#include "profile/code/function_code.h"
#include "session/session.h"

/* Set `session`, and zero the rest. A finder serves one thread at a time. */
struct target_finder {
	struct session *session;
	struct intervals loaded; /* the modules and BPF programs of every system */
	bool knows_loaded;
	struct text scratch;
};

struct code_target {
	const char *name;		 /* "func+0x1c"; NULL if nothing is known */
	const struct function *function; /* NULL for data, and for a jump within one function */
	bool is_symbol;			 /* otherwise the name is at best that of an object */
};

/*
 * Yields the target, and as `text` the instruction with its target's name. Strings go in `arena`.
 */
MUST_CHECK struct error *find_code_target(struct target_finder *finder,
					  const struct function_code *code,
					  const struct instruction *instruction,
					  struct arena *arena, struct code_target *target,
					  const char **text);
void target_finder_free(struct target_finder *finder);
