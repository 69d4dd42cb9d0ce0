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
	const char *plain_name; /* "cycles" for a lone cpu_core/cycles/; otherwise `name` */
	struct event first;	/* the attributes, name and group of the first event that matched */
	size_t index;
	struct weight total; /* the set's user adds to this */

	size_t last_recording; /* the last recording that has the event, counted from 1 */
	size_t repeats;	       /* how many events of this name that recording has */
};

static inline bool is_wall_time(const struct merged_event *event)
{
	return streq(event->name, span_kind_name(SPAN_WALL));
}

struct event_set {
	/*
	 * The event name that the user asked for, or NULL. If it names a PMU, the events of
	 * different kinds of core are not added up.
	 */
	const char *wanted;

	VEC(struct merged_event *) list; /* in the order of the recordings and their events */
	size_t recording_count;
	struct table by_name;
	struct arena arena;
};

/*
 * Adds a recording's events. `matches` maps each event's index to its merged event, and belongs to
 * the set.
 */
MUST_CHECK struct error *event_set_add(struct event_set *set, const struct recording_info *info,
				       struct merged_event *const **matches);

/*
 * Finds the sampled event called `name`, with or without its modifiers. If `name` is NULL it is
 * wall-time, or else the first. The error says that there are no samples, or which events have
 * some.
 */
MUST_CHECK struct error *event_set_choose(const struct event_set *set, const char *name,
					  const struct merged_event **chosen);

/*
 * Chooses the event for a view that shows only one, by event_set_choose(). If `name` is NULL and
 * other events have samples too, a note tells the user.
 */
MUST_CHECK struct error *event_set_choose_one(const struct event_set *set, const char *name,
					      const struct notifier *notifier,
					      const struct merged_event **chosen);

size_t event_set_sampled_count(const struct event_set *set);
void event_set_free(struct event_set *set);
