/* The tracks of samples in time order, from which speedscope's and Firefox's formats are written.
 */
#pragma once

#include "output/export/export.h"

struct timeline {
	struct stack_tree *tree;
	VEC(const struct track *) tracks; /* of the requested events, the busiest first */
	bool has_several_events;
};

/* The profile must have kept its times. The caller frees the timeline even if this fails. */
MUST_CHECK struct error *timeline_collect(const struct export_request *request,
					  struct timeline *timeline);
void timeline_free(struct timeline *timeline);

/* Appends whatever tells a track from others of its thread's name: " (cycles) in a.data". */
void timeline_put_track_suffix(const struct timeline *timeline, const struct track *track,
			       struct text *text);
