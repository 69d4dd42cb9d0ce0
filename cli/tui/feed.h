/* Where a live view gets its profiles. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

struct profile_feed {
	/* Samples for a moment, or until `fd` (unless -1) is readable. */
	struct error *(*wait)(struct profile_feed *feed, int fd);
	/*
	 * Yields the newest profile, and frees the one that was taken before. With `may_renew` the
	 * profile may belong to a new session, and the old session is then freed too.
	 */
	struct error *(*take)(struct profile_feed *feed, bool may_renew,
			      const struct profile **profile);
	/* Appends a one-line summary of the last interval. */
	void (*describe)(const struct profile_feed *feed, struct text *out);

	bool has_news; /* there is a profile to take */
	bool has_ended;
	bool forgets; /* each profile holds one interval only; the viewer may change this */
};
