/* Finds the frames next to one function in the stacks of a profile, for `report --callers`. */
#pragma once

#include "profile/drawn_stack.h"
#include "profile/profile.h"
#include "profile/table/key.h"

struct neighbour {
	enum relation relation;
	const struct frame *frame; /* the function's own, unless it is a caller or a callee */
};

/* Set `name`, as function_is_called() takes it, and zero the rest. */
struct neighbour_finder {
	const char *name;
	VEC(int8_t) answers; /* by function id: 1 is the function, -1 is not, 0 not yet tried */
	VEC(struct neighbour) found;
};

/* If no function is shown under the name, takes it for an alias, as `free` is of glibc's `cfree`.
 */
MUST_CHECK struct error *neighbours_add_aliases(struct neighbour_finder *finder,
						struct session *session);

/*
 * Fills `found`, which is empty if the stack does not hold the function. A function that calls
 * itself is not its own neighbour.
 */
MUST_CHECK struct error *neighbours_find(struct neighbour_finder *finder,
					 const struct profile *profile,
					 const struct row_stack *stack);
void neighbour_finder_free(struct neighbour_finder *finder);

/* Returns the error for a function that no stack holds, which offers the names that contain it. */
ERROR_CONSTRUCTOR struct error *neighbours_not_found(const struct profile *profile,
						     const char *name);
