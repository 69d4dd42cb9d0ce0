/*
 * A timeline holds each thread's samples in time order, as one track for each event and thread. The
 * speedscope and Firefox formats are written from it.
 */
#pragma once

#include "output/export/export.h"

struct timeline {
	struct stack_tree *tree;
	/* The tracks of the requested events: by event, and then the busiest first. */
	VEC(const struct sample_track *) tracks;
	bool has_several_events;
};

/* Needs a profile counted with `keeps_times`. The caller frees the timeline even on failure. */
MUST_CHECK struct error *timeline_collect(const struct export_request *request,
					  struct timeline *timeline);
void timeline_free(struct timeline *timeline);

/* Appends what tells a track apart from others with the same comm: " (cycles) in a.data". */
void timeline_put_track_suffix(const struct timeline *timeline, const struct sample_track *track,
			       struct text *text);
