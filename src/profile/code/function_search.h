/* Finds the functions that a user means by a name. */
#pragma once

#include "profile/code/function_samples.h"

struct function_list {
	VEC(const struct function *) functions;
};

/*
 * Finds the functions that `name` means. It is tried as the name of a function, demangled or not
 * and perhaps with @BUILD, then as any symbol of a function's object, which finds aliases and
 * functions without samples, and then as OBJECT+0xOFFSET.
 *
 * The sampled functions are searched first, hottest first, and only if that finds nothing those on
 * the profile's stacks. The loads of one build yield one function.
 */
MUST_CHECK struct error *find_functions(const struct profile *profile,
					const struct function_samples *samples, const char *name,
					struct function_list *found);

/* The error for a name that find_functions() did not find, though it had the stacks. */
struct error *function_not_found(const char *name);

/* Adds the functions that have a symbol of this name, in any dso that a frame lies in. */
MUST_CHECK struct error *find_aliased_functions(struct session *session, const char *name,
						struct function_list *found);
