/* A public error is an internal one under another name. */
#pragma once

#include <perfsym/perfsym.h>

#include "base/error.h"

/*
 * Asserts that a public constant equals the internal one, since such enums are converted by a cast.
 */
#define SAME_VALUE(public, internal) \
	_Static_assert((int)(public) == (int)(internal), #public " is promised to keep its value")

static inline struct psym_error *public_error(struct error *error)
{
	return (struct psym_error *)error;
}
