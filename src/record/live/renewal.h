/*
 * A session frees no thread name, object or frame until it ends. So a live one is renewed, in the
 * manner of a copying collector: what is still in use moves to a new session, and the rest goes.
 */
#pragma once

#include "profile/profile.h"

/*
 * Replaces the session of `source` by one with the same threads and maps, and moves `profile` to
 * it. A row is dropped if its names cannot be had again, as for a program that has ended and was
 * deleted. After a failure, the session and the profile may only be destroyed.
 */
MUST_CHECK struct error *session_renew(struct session **session, struct record_source *source,
				       struct profile *profile);
