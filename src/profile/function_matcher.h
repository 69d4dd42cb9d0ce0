/*
 * Matches function names against a regular expression, and caches the answer for each function.
 * Inlined and unnamed functions never match.
 */
#pragma once

#include <regex.h>

#include "profile/profile.h"

struct function_matcher {
	const regex_t *pattern;
	VEC(int8_t) answers; /* by function id: 1 matches, -1 does not, 0 not yet tried */
};

/* Prepares a zeroed matcher for the functions of a finished profile. */
MUST_CHECK static inline struct error *function_matcher_init(struct function_matcher *matcher,
							     const struct profile *profile,
							     const regex_t *pattern)
{
	matcher->pattern = pattern;
	return vec_resize(&matcher->answers, profile->function_count);
}

static inline bool function_matches(struct function_matcher *matcher,
				    const struct function *function)
{
	int8_t *answer = &matcher->answers.items[function->id];

	if (!function->is_named || function->is_inlined)
		return false;
	if (!*answer)
		*answer = regexec(matcher->pattern, function->name, 0, NULL, 0) == 0 ? 1 : -1;
	return *answer > 0;
}

static inline void function_matcher_free(struct function_matcher *matcher)
{
	vec_free(&matcher->answers);
}
