/*
 * If one recording finds a dso's symbols and another does not, its functions look new or gone. This
 * finds such a dso. A zeroed struct is empty, and it borrows only the recordings' paths.
 */
#pragma once

#include "profile/profile.h"

struct dso_naming {
	const char *short_name;
	/* A recording in which most of its samples have names, and one in which hardly any do. */
	const char *named_in, *unnamed_in;
};

struct naming_check {
	const struct dso_naming *uneven; /* the first that has both recordings; or NULL */
	struct table by_name;
	struct arena arena;
};

MUST_CHECK struct error *naming_check_add(struct naming_check *check, const struct profile *profile,
					  const char *path);
void naming_check_free(struct naming_check *check);
