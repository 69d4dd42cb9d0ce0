/*
 * The events of several recordings, matched by name. One event on several kinds of core is added
 * up. A zeroed set is empty.
 */
#pragma once

#include "base/table.h"
#include "base/text.h"
#include "profile/profile.h"

struct merged_event {
	const char *name;	/* a recording's second event of one name is "NAME #2" */
	const char *plain_name; /* "cycles" for cpu_core/cycles/ with no other kind; else `name` */
	const struct event *first;
	size_t index;
	struct weight total;

	const struct recording_info *last_seen_in;
	size_t namesakes; /* in that recording */
};

struct event_set {
	/* The name that will be chosen, if any. One with a PMU keeps the kinds of core apart. */
	const char *wanted;

	VEC(struct merged_event *) list; /* in the order of the recordings and their events */
	struct table by_event, by_name;
	struct arena arena;
};

/* Adds `weight` to the total of `event`, which is one of `info`'s, and yields its match. */
MUST_CHECK struct error *event_set_count(struct event_set *set, const struct recording_info *info,
					 const struct event *event, struct weight weight,
					 const struct merged_event **merged);

/* The match of an event that was counted. */
static inline const struct merged_event *event_set_match(const struct event_set *set,
							 const struct event *event)
{
	return table_get(&set->by_event, (uintptr_t)event);
}

/*
 * The sampled event called `name`, with or without its modifiers; for NULL, the first. The error
 * says that there are no samples, or which events have some.
 */
MUST_CHECK struct error *event_set_choose(const struct event_set *set, const char *name,
					  const struct merged_event **chosen);

/* The same for a view that holds one event: without a name, it notes that there were others. */
MUST_CHECK struct error *event_set_choose_one(const struct event_set *set, const char *name,
					      const struct notifier *notifier,
					      const struct merged_event **chosen);

size_t event_set_sampled_count(const struct event_set *set);
void event_set_free(struct event_set *set);

/* Whether its period is in nanoseconds. */
bool event_is_clock(const struct event *event);
