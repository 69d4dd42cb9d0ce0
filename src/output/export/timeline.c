#include "output/export/timeline.h"

static int compare_tracks(const void *left, const void *right)
{
	const struct sample_track *a = *(const struct sample_track *const *)left;
	const struct sample_track *b = *(const struct sample_track *const *)right;

	return COMPARE(is_wall_time(b->event), is_wall_time(a->event)) ?: COMPARE(a->event->index, b->event->index)
		       ?: COMPARE(b->total.period, a->total.period) ?: COMPARE(a->index, b->index);
}

/* Wall time holds all of the waits. */
static bool is_part_of(const struct merged_event *event, const struct merged_event *other)
{
	return is_wall_time(other) && streq(event->name, span_kind_name(SPAN_OFF_CPU));
}

struct error *timeline_collect(const struct export_request *request, struct timeline *timeline)
{
	const struct event_set *events = &request->merged->events;
	const struct merged_event *event;

	TRY(event_set_choose(events, request->event, &event));
	TRY(stack_tree_create(request->merged, (struct stack_tree_options){ 0 }, &timeline->tree));
	timeline->has_several_events = !request->event && event_set_sampled_count(events) > 1;
	vec_for_each(track, &timeline->tree->tracks)
		if (request->event ? (*track)->event == event : !is_part_of((*track)->event, event))
			TRY(vec_push(&timeline->tracks, *track));
	vec_sort(&timeline->tracks, compare_tracks);
	return NULL;
}

void timeline_free(struct timeline *timeline)
{
	stack_tree_destroyp(&timeline->tree);
	vec_free(&timeline->tracks);
}

void timeline_put_track_suffix(const struct timeline *timeline, const struct sample_track *track,
			       struct text *text)
{
	const struct merged_profile *merged = timeline->tree->merged;

	if (timeline->has_several_events)
		text_printf(text, " (%s)", track->event->name);
	if (merged->recordings.count > 1)
		text_printf(text, " in %s", merged->recordings.items[track->recording].path);
}
