/*
 * A recording may hold two builds of one program or module, and several loads of one build. Views
 * tell different builds apart by a tag, as in "demo@1a2b3c4d", and add up the loads of one build by
 * counting each function under a stand-in that all its loads share. Forked workers share stand-ins
 * for their JIT functions, by name.
 */
#pragma once

#include "session/session.h"

struct function_among_builds {
	const struct function *stand_in; /* shared by all loads of the build; NULL for itself */
	const char *tagged_name;	 /* NULL unless another build has a function of this name */
};

/* A zeroed struct has no tags, and every function stands for itself. */
struct builds {
	VEC(struct function_among_builds) functions; /* by function id; usually empty */
	bool has_tags;
	struct arena arena;
};

/*
 * Compares the objects in which the session has found functions so far, fills in `builds`, and sets
 * each object's `tagged_name`. The session must not be running.
 */
MUST_CHECK struct error *builds_compare(struct builds *builds, struct session *session);
void builds_free(struct builds *builds);

static inline const struct function *builds_stand_in(const struct builds *builds,
						     const struct function *function)
{
	if (likely(!builds->functions.count) || function->id >= builds->functions.count)
		return function;
	return builds->functions.items[function->id].stand_in ?: function;
}

static inline bool function_is_jit(const struct function *function)
{
	return function->object && function->object->identity.kind == OBJECT_JIT;
}

/* Returns the name to show without the object: "parse@1a2b3c4d" if "parse" is ambiguous. */
static inline const char *builds_function_name(const struct builds *builds,
					       const struct function *function)
{
	if (likely(!builds->has_tags) || function->id >= builds->functions.count)
		return function->name;
	return builds->functions.items[function->id].tagged_name ?: function->name;
}
