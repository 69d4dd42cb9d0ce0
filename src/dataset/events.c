#include "dataset/events.h"

#include "profile/core_kinds.h"

static struct error *name_events(struct dataset_events *events, const struct recording_info *info)
{
	struct merged_event *const *matches;

	dataset_events_free(events);
	TRY(event_set_add(&events->set, info, &matches));
	vec_for_each(each, &info->events) {
		const struct event *event = *each;
		const char *name = matches[event->index]->plain_name;

		/* Its periods are of another unit than those of the same event elsewhere. */
		if (event->unit)
			name = TRY_ALLOC(
				arena_printf(&events->set.arena, "%s.%s", name, event->unit));

		struct dataset_event named = { parquet_string(name) };

		if (event_names_core_pmu(event))
			named.pmu = parquet_bytes(event->name, strcspn(event->name, "/"));
		TRY(vec_push(&events->by_index, named));
	}
	return NULL;
}

struct error *dataset_event_of(struct dataset_events *events, const struct recording_info *info,
			       const struct event *event, const struct dataset_event **found)
{
	/* A pipe may bring another event at any time. */
	if (unlikely(event->index >= events->by_index.count))
		TRY(name_events(events, info));
	*found = &events->by_index.items[event->index];
	return NULL;
}

void dataset_events_free(struct dataset_events *events)
{
	event_set_free(&events->set);
	vec_free(&events->by_index);
	*events = (struct dataset_events){ 0 };
}
