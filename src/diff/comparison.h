/*
 * The histograms of several recordings, side by side. Entries are matched by what their keys say,
 * never by address, so a rebuild or a different KASLR slide moves nothing. Stripped functions are
 * matched by their offsets, as far as unnamed_builds.h allows.
 */
#pragma once

#include "profile/event_set.h"
#include "profile/label.h"
#include "profile/table/histogram.h"

struct compared_entry {
	const char *keys; /* the texts of its keys, one after another, each terminated */
	size_t keys_size;
	/* For a stripped function: its dso's short name, and the entry of all unnamed code there.
	 */
	const char *stripped_dso;
	struct compared_entry *of_whole_dso;
	bool is_listed;		 /* among its event's `entries` */
	struct weight weights[]; /* by recording; the first is the baseline */
};

struct compared_event {
	const struct merged_event *event;
	VEC(struct compared_entry *) entries;
	struct table entries_by_keys;
	struct weight totals[]; /* by recording */
};

/*
 * Zero a comparison and set `recording_count`, and `events.wanted` to compare one event alone. It
 * copies what it needs, so each session may close once its profile has been added.
 */
struct histogram_comparison {
	size_t recording_count;

	struct key_list keys;
	size_t added;
	VEC(struct compared_event *) tables; /* by merged event; NULL for one without samples */
	struct event_set events;
	struct unnamed_builds unnamed_builds;
	struct arena arena;
};

/*
 * Adds the next recording. `options` are those of a TABLE_COMPARED plan, and have the same keys for
 * every recording. The tables are complete once the last has been added.
 */
MUST_CHECK struct error *comparison_add(struct histogram_comparison *comparison,
					const struct profile *profile,
					const struct histogram_options *options);
void comparison_free(struct histogram_comparison *comparison);
