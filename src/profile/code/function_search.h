/* Finds the functions that a user means by a name. */
#pragma once

#include "profile/code/function_samples.h"

struct function_list {
	VEC(const struct function *) functions;
};

/*
 * Adds each sampled function with this name, demangled or not, hottest first. NAME@BUILD picks the
 * function of one build. If no sampled function has the name, every symbol of the sampled objects
 * is tried, which finds aliases and functions without samples.
 */
MUST_CHECK struct error *find_functions(struct session *session,
					const struct function_samples *samples, const char *name,
					struct function_list *found);

/* Adds the functions that have a symbol of this name, in any dso that a frame lies in. */
MUST_CHECK struct error *find_aliased_functions(struct session *session, const char *name,
						struct function_list *found);
