#include "output/export/timeline.h"

static int compare_tracks(const void *left, const void *right)
{
	const struct track *a = *(const struct track *const *)left;
	const struct track *b = *(const struct track *const *)right;

	return COMPARE(a->event->index, b->event->index)
		       ?: COMPARE(b->total.period, a->total.period) ?: COMPARE(a->index, b->index);
}

struct error *timeline_collect(const struct export_request *request, struct timeline *timeline)
{
	struct stack_tree_options options = {
		.match = request->session_count > 1 ? MATCH_SYMBOL : MATCH_FUNCTION,
		.event = request->event,
	};
	const struct merged_event *event;

	TRY(stack_tree_create(&options, &timeline->tree));
	for (size_t i = 0; i < request->session_count; i++)
		TRY(stack_tree_add_timeline(timeline->tree, request->sessions[i]));
	TRY(event_set_choose(&timeline->tree->events, request->event, &event));

	timeline->has_several_events =
		!request->event && event_set_sampled_count(&timeline->tree->events) > 1;
	vec_for_each(track, &timeline->tree->tracks)
		if (!request->event || (*track)->event == event)
			TRY(vec_push(&timeline->tracks, *track));
	vec_sort(&timeline->tracks, compare_tracks);
	return NULL;
}

void timeline_free(struct timeline *timeline)
{
	stack_tree_destroyp(&timeline->tree);
	vec_free(&timeline->tracks);
}

void timeline_put_origin(const struct timeline *timeline, const struct track *track,
			 struct text *text)
{
	const struct stack_tree *tree = timeline->tree;

	if (timeline->has_several_events)
		text_printf(text, " (%s)", track->event->name);
	if (tree->recordings.count > 1)
		text_printf(text, " in %s",
			    session_info(tree->recordings.items[track->recording])->path);
}
