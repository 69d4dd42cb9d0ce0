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

/* What is remembered about one recording. Strings are printable, and NULL if not recorded. */
struct merged_recording {
	const char *path, *hostname, *release;
	uint64_t lost_samples;
	uint64_t start, duration; /* in nanoseconds, with `start` since 1970; 0 if not known */

	/* The rows that this recording added. Later recordings may add weight to them. */
	size_t first_row, end_row;
	/* Indexed by the recording's own event index; NULL if it has no samples. */
	struct merged_event *const *events;
};

/* Is shown the recordings' own profiles, in their order. The implementer embeds this struct. */
struct profile_taker {
	/* The profile has an open session. Both may be gone after the call. */
	struct error *(*take)(struct profile_taker *taker, size_t recording,
			      const struct profile *profile);
	/* Optional. The answer must not change while the profiles are being shown. */
	bool (*wants)(const struct profile_taker *taker, size_t recording);
};

/*
 * Shows a taker the profiles that were merged, and reads again those recordings that have closed.
 * That serves a listing, which needs a recording's files, and an export that holds no rows.
 */
struct profile_lender {
	struct error *(*lend)(struct profile_lender *lender, struct profile_taker *taker);
};

/* Zero the struct, and set its first members before adding. */
struct merged_profile {
	size_t recording_count;
	struct profile_lender *lender;
	bool has_only_totals;	 /* it holds the recordings and their events, and no `profile` */
	struct event_set events; /* `events.wanted` may be set */

	const struct profile *profile; /* complete once the last recording has been added */
	VEC(struct merged_recording) recordings;
	struct profile_copier *copier; /* NULL for a lone recording */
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

/* Returns the index of the last recording whose rows use the function. */
size_t merged_last_recording_of(const struct merged_profile *merged,
				const struct function *function);
