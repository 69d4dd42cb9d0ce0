/*
 * A timeline holds each thread's samples in time order, as one track for each event and thread. The
 * speedscope and Firefox formats are written from it.
 */
#pragma once

#include "base/json.h"
#include "output/export/export.h"

struct timeline_sample {
	uint64_t latest; /* the latest real time in its track up to it, or 0. First a sort key */
	const struct timed_sample *timed;
};

struct timeline_track {
	uint64_t first; /* the number of its first sample in the timeline */
	const struct sample_track *track;
	const struct timeline_sample *samples;
	size_t count;
	uint64_t earliest;
};

struct timeline {
	struct stack_paths paths;
	/* The tracks of the requested events: by event, and then the busiest first. */
	VEC(struct timeline_track) tracks;
	VEC(struct timeline_sample) samples; /* track after track */
	bool has_several_events;
};

/* Needs a profile counted with `keeps_times`. The caller frees the timeline even on failure. */
MUST_CHECK struct error *timeline_collect(const struct export_request *request,
					  struct timeline *timeline);
void timeline_free(struct timeline *timeline);

static inline const struct stack_path *timeline_path(const struct timeline *timeline,
						     const struct timeline_sample *sample)
{
	return &timeline->paths.by_row.items[sample->timed->row];
}

/* Appends what tells a track apart from others with the same comm: " (cycles) in a.data". */
void timeline_put_track_suffix(const struct timeline *timeline, const struct sample_track *track,
			       struct text *text);

/* The samples of a track from `first` up to `end`, in one of its columns. */
struct timeline_cut {
	const struct timeline_track *track;
	size_t column, first, end;
};

/* Each track is written as some arrays with a value for each sample. The implementer embeds this.
 */
struct timeline_columns {
	size_t count;
	/* It opens an array at the first sample, and closes it at the last. Threads call it at
	 * once. */
	struct error *(*put)(const struct timeline_columns *columns, struct timeline_cut cut,
			     struct json *json);
};

/* Writes the tracks as the members of an open array, side by side. */
MUST_CHECK struct error *timeline_write(const struct timeline *timeline,
					const struct timeline_columns *columns, struct sink *sink);
