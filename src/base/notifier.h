/* How the library, which never prints, tells its user things. A NULL notifier drops them. */
#pragma once

#include "base/macros.h"

enum notice {
	NOTICE_WARNING, /* the result may be incomplete or untrustworthy */
	NOTICE_NOTE,	/* a choice was made for the user */
	NOTICE_DETAIL,	/* for -v */
};

/* All may be called from any thread, at the same time. Messages are printable single lines. */
struct notifier {
	void (*notice)(const struct notifier *notifier, enum notice level, const char *message);
	/*
	 * `activity` is a string literal. `total` is 0 when unknown, and `done` then counts bytes.
	 * A call with done == total ends the activity.
	 */
	void (*progress)(const struct notifier *notifier, const char *activity, uint64_t done,
			 uint64_t total);

	/*
	 * These enclose work that would leave a file behind if the process ended in its midst. The
	 * work asks `exit_is_waiting` about once a second, and if so it cleans up and ends early.
	 */
	void (*hold_exit)(void);
	void (*release_exit)(void);
	bool (*exit_is_waiting)(void);
};

void notify(const struct notifier *notifier, enum notice level, const char *format, ...)
	PRINTF_LIKE(3, 4);
void notify_progress(const struct notifier *notifier, const char *activity, uint64_t done,
		     uint64_t total);

#define PROGRESS_READING "reading"

/* A notifier for a later reading of a recording. It drops notices, and renames the progress. */
struct progress_relay {
	struct notifier notifier;
	const struct notifier *user;
	const char *activity;
};

struct progress_relay progress_relay_to(const struct notifier *user, const char *activity);

void notifier_hold_exit(const struct notifier *notifier);
void notifier_release_exit(const struct notifier *notifier);
bool notifier_exit_is_waiting(const struct notifier *notifier);
