/*
 * The events of several recordings, matched by name. The events that count one thing on several
 * kinds of core are added up. A set owns all that it holds, and a zeroed one is empty.
 */
#pragma once

#include "base/table.h"
#include "base/text.h"
#include "profile/profile.h"

struct merged_event {
	const char *name;	/* a recording's second event of one name is "NAME #2" */
	const char *plain_name; /* "cycles" for cpu_core/cycles/ with no other kind; else `name` */
	struct event first;	/* the attributes, name and group of the first event that matched */
	size_t index;
	struct weight total; /* kept by the set's user */

	size_t last_recording; /* that has the event, counted from 1 */
	size_t namesakes;      /* events of this name in that recording */
};

struct event_set {
	/* The name that will be chosen, if any. A name with a PMU keeps the kinds of core apart. */
	const char *wanted;

	VEC(struct merged_event *) list; /* in the order of the recordings and their events */
	size_t recording_count;
	struct table by_name;
	struct arena arena;
};

/* Adds a recording's events. Yields the match of each by its index, in an array of the set's. */
MUST_CHECK struct error *event_set_add(struct event_set *set, const struct recording_info *info,
				       struct merged_event *const **matches);

/*
 * Finds the sampled event called `name`, with or without its modifiers; for NULL, the first. The
 * error says that there are no samples, or which events have some.
 */
MUST_CHECK struct error *event_set_choose(const struct event_set *set, const char *name,
					  const struct merged_event **chosen);

/* Chooses for a view that holds one event. Without a name, it notes that there were others. */
MUST_CHECK struct error *event_set_choose_one(const struct event_set *set, const char *name,
					      const struct notifier *notifier,
					      const struct merged_event **chosen);

size_t event_set_sampled_count(const struct event_set *set);
void event_set_free(struct event_set *set);

/* Whether the event's period is in nanoseconds. */
bool event_is_clock(const struct event *event);
