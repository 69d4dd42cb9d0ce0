/* Where a live view gets its profiles. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

struct feed {
	/* Samples for a moment, or until `fd` (unless -1) is readable. */
	struct error *(*wait)(struct feed *feed, int fd);
	/*
	 * Yields the newest profile, and frees the one taken before. With `may_renew` it may
	 * belong to a new session, and the old session is then gone as well.
	 */
	struct error *(*take)(struct feed *feed, bool may_renew, const struct profile **profile);
	/* One line on the last interval. */
	void (*describe)(const struct feed *feed, struct text *out);

	bool has_news; /* there is a profile to take */
	bool has_ended;
	bool forgets; /* each profile holds one interval only; the viewer may change this */
};
