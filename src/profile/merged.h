/*
 * The rows of any number of recordings as one profile, which is what the views are made from.
 *
 * A lone recording's profile is used as it is, and must outlive the merged one. Of several, each is
 * copied with its names (profile_copier.h), so its session can close as soon as it has been added.
 * Events are matched as event_set.h says, and the builds of a program are matched by name.
 */
#pragma once

#include "profile/event_set.h"
#include "profile/profile_copier.h"
#include "profile/unnamed_builds.h"

/* What is remembered about one recording. Strings are printable, and NULL if not recorded. */
struct merged_recording {
	const char *path, *hostname, *release;
	const char *call_graph; /* how its stacks were captured; see recording_call_graph() */
	bool is_pipe;		/* it came through one, and cannot be read again */
	uint64_t lost_samples;
	uint64_t start, duration; /* in nanoseconds, with `start` since 1970; 0 if not known */

	/* The rows that this recording added. Later recordings may add weight to them. */
	size_t first_row, end_row;
	/* Indexed by the recording's own event index; NULL if it has no samples. */
	struct merged_event *const *events;
};

/* A visitor receives each recording's own profile, in order. The implementer embeds the struct. */
struct profile_visitor {
	/* The profile has an open session. Both may be gone after the call. */
	struct error *(*visit)(struct profile_visitor *visitor, size_t recording,
			       const struct profile *profile);
	/* Optional. The answer must not change during the visits. */
	bool (*wants)(const struct profile_visitor *visitor, size_t recording);
};

/*
 * Hands the merged recordings to a visitor again, and reads those that have closed once more.
 * That serves a listing, which needs a recording's files, and an export that holds no rows.
 */
struct profile_source {
	struct error *(*revisit)(struct profile_source *source, struct profile_visitor *visitor);
};

/* Before adding to a zeroed struct, set `recording_count`, and any of the next four members. */
struct merged_profile {
	size_t recording_count;
	struct profile_source *source;
	struct profile_visitor *observer; /* sees each recording once its rows are added */
	bool has_only_totals;	 /* it holds the recordings and their events, and no `profile` */
	struct event_set events; /* `events.wanted` may be set */

	const struct profile *profile; /* complete once the last recording has been added */
	VEC(struct merged_recording) recordings;
	struct activity activity; /* by the rows of `profile`; each recording starts at time 0 */
	struct profile_copier *copier; /* NULL for a lone recording */
	struct unnamed_builds
		unnamed_builds; /* empty for a lone recording, whose builds have tags */
	struct arena arena;
};

/* Adds the next recording's finished profile. */
MUST_CHECK struct error *merged_profile_add(struct merged_profile *merged,
					    const struct profile *profile);
void merged_profile_free(struct merged_profile *merged);

static inline const struct merged_event *merged_event_of(const struct merged_profile *merged,
							 const struct profile_row *row)
{
	struct merged_event *const *events =
		merged->copier ? merged->events.list.items : merged->recordings.items[0].events;

	return events[row->context->event->index];
}

/*
 * Returns what stands in the merged profile for a function of the recording that was added last, or
 * NULL if nothing does.
 */
const struct function *merged_function_for(const struct merged_profile *merged,
					   const struct function *function);
