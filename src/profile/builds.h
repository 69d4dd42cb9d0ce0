/*
 * A recording may hold two builds of one program or module, and several loads of one build. Views
 * tell the first apart by a tag, as in "demo@1a2b3c4d", and add up the second.
 */
#pragma once

#include "session/session.h"

struct function_among_builds {
	const struct function *stand_in; /* one for all the loads of its build */
	const char *tagged_name;	 /* NULL unless another build has a function of its name */
};

/* A zeroed one takes every object for the only one of its name. */
struct builds {
	VEC(struct function_among_builds) functions; /* by id; empty in the usual case */
	bool has_tags;
	struct arena arena;
};

/*
 * Looks at the objects in which the session has found functions so far, and sets their
 * `tagged_name`. The session must not be running.
 */
MUST_CHECK struct error *builds_compare(struct builds *builds, struct session *session);
/*
 * For the functions of several recordings, given by id: those of one name in objects of one name
 * get one stand-in, whatever their builds, and none gets a tag.
 */
MUST_CHECK struct error *
builds_match_by_name(struct builds *builds, const struct function *const *functions, size_t count);
void builds_free(struct builds *builds);

static inline const struct function *builds_stand_in(const struct builds *builds,
						     const struct function *function)
{
	if (likely(!builds->functions.count) || function->id >= builds->functions.count)
		return function;
	return builds->functions.items[function->id].stand_in ?: function;
}

/* For where its object is not shown: "parse@1a2b3c4d" if the name alone would not tell. */
static inline const char *builds_function_name(const struct builds *builds,
					       const struct function *function)
{
	if (likely(!builds->has_tags) || function->id >= builds->functions.count)
		return function->name;
	return builds->functions.items[function->id].tagged_name ?: function->name;
}
