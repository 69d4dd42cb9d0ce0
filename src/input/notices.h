/*
 * A notifier for one of several recordings that are read side by side. It holds their notices back
 * until their turn, so that the user sees them in the order of the recordings, for any number of
 * jobs.
 */
#pragma once

#include "base/lock.h"
#include "base/notifier.h"
#include "base/table.h"
#include "base/text.h"

struct input_notices {
	struct notifier notifier; /* to give to the recording's reader and session */
	const struct notifier *user;
	const char *path;
	size_t turn, turns; /* its place among the recordings, and their number */

	pthread_mutex_t lock;
	bool is_held;
	struct text held;  /* for each notice, its level in a byte, and its text with a NUL */
	struct table said; /* by the hashes of their texts */
};

/*
 * Prepares a zeroed struct, which must not move afterwards. With a `path`, each notice names it and
 * is given only once, even if the recording is read again.
 */
void input_notices_init(struct input_notices *notices, const struct notifier *user,
			const char *path);
void input_notices_hold(struct input_notices *notices);
/* Passes on what was held, and from then on each notice as it comes. */
void input_notices_release(struct input_notices *notices);
/* Reports that the earlier recordings and this share of this one have been read. */
void input_notices_show_share(const struct input_notices *notices, double share);
void input_notices_free(struct input_notices *notices);

/* Whether a message begins with "PATH: ". */
bool message_names_path(const char *message, const char *path);
