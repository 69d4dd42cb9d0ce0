#include "stat/layout.h"

#include <assert.h>

#include "base/limits.h"

/* Makes cycles:u of cpu_core/cycles/u. */
static const char *without_pmu(struct arena *arena, const struct counted_event *event)
{
	struct slice rest = slice_of(event->name);

	if (!slice_skip(&rest, event->pmu) || !slice_skip(&rest, "/"))
		return event->name;

	struct slice terms = slice_cut(&rest, '/');

	slice_skip(&rest, ":");
	return arena_printf(arena, "%.*s%s%.*s", SLICE_ARGS(terms), rest.size ? ":" : "",
			    SLICE_ARGS(rest));
}

/* Makes uncore_imc_0/cas_count_read/ of uncore_imc/cas_count_read/, or of cas_count_read. */
static const char *with_pmu(struct arena *arena, const struct counted_event *event)
{
	const char *terms = strchr(event->name, '/');

	return terms ? arena_printf(arena, "%s%s", event->pmu, terms)
		     : arena_printf(arena, "%s [%s]", event->name, event->pmu);
}

static struct event_measure measure_of(const struct counted_event *event)
{
	struct event_measure measure = event->measure;

	if (counted_event_is_clock(event))
		measure = (struct event_measure){ 1.0 / NS_PER_MS, "msec" };
	if (!(measure.scale > 0))
		measure.scale = 1;
	return measure;
}

static bool are_alike(const struct stat_line *a, const struct stat_line *b)
{
	return streq(a->name, b->name) && strings_agree(a->event->cgroup, b->event->cgroup) &&
	       a->spans_cores == b->spans_cores && a->event->is_uncore == b->event->is_uncore &&
	       streq(a->measure.unit, b->measure.unit) && a->measure.scale == b->measure.scale;
}

static bool have_same_pmu(const struct counted_event *a, const struct counted_event *b)
{
	return a->attr.type == b->attr.type && strings_agree(a->pmu, b->pmu);
}

/* Finds the first line that is like `wanted` and has no event of its PMU yet. */
static struct stat_line *line_to_join(const struct stat_layout *layout,
				      const struct stat_line *wanted)
{
	const struct counted_event *events = layout->readings->events.items;
	size_t taken = 0;

	for (const struct counted_event *earlier = events; earlier < wanted->event; earlier++)
		taken +=
			have_same_pmu(earlier, wanted->event) &&
			are_alike(
				&layout->lines.items[layout->line_of_event.items[earlier - events]],
				wanted);
	vec_for_each(line, &layout->lines)
		if (are_alike(line, wanted) && taken-- == 0)
			return line;
	return NULL;
}

static struct error *add_event(struct stat_layout *layout,
			       const struct stat_layout_options *options,
			       const struct counted_event *event)
{
	struct stat_line own = { event->name, event, measure_of(event),
				 options->merges_cores && event->is_of_kind_of_core };

	if (own.spans_cores)
		own.name = TRY_ALLOC(without_pmu(&layout->arena, event));
	else if (event->is_uncore && event->pmu && options->splits_boxes)
		own.name = TRY_ALLOC(with_pmu(&layout->arena, event));

	bool merges = own.spans_cores || (event->is_uncore && !options->splits_boxes);
	struct stat_line *line = merges ? line_to_join(layout, &own) : NULL;

	if (!line) {
		TRY(vec_push(&layout->lines, own));
		line = vec_last(&layout->lines);
	}
	if (!line->event->is_supported)
		line->event = event;
	return vec_push(&layout->line_of_event, (size_t)(line - layout->lines.items));
}

static int compare_places(const void *a, const void *b)
{
	return place_id_compare(&((const struct stat_place *)a)->id,
				&((const struct stat_place *)b)->id);
}

static struct error *add_places_of_cpus(struct stat_layout *layout)
{
	const struct stat_readings *readings = layout->readings;
	size_t kept = 0;

	vec_for_each(cpu, &readings->cpus.list) {
		struct place_id id = place_id_of(&readings->topology, layout->place_kind, *cpu);

		TRY(vec_push(&layout->places, (struct stat_place){ id }));
	}
	vec_sort(&layout->places, compare_places);
	vec_for_each(place, &layout->places) {
		if (!kept || compare_places(place, &layout->places.items[kept - 1]) != 0)
			layout->places.items[kept++] = *place;
		layout->places.items[kept - 1].cpu_count++;
	}
	layout->places.count = kept;
	vec_for_each(place, &layout->places) {
		AUTO(text_free) struct text name = { 0 };

		place_id_put(&name, layout->place_kind, place->id);
		place->name = TRY_ALLOC(arena_strdup(&layout->arena, text_string(&name)));
		TRY(text_error(&name));
	}
	return NULL;
}

static struct error *add_places(struct stat_layout *layout)
{
	if (layout->place_kind == PLACE_WHOLE)
		return vec_push(&layout->places, (struct stat_place){ 0 });
	if (layout->place_kind != PLACE_THREAD)
		return add_places_of_cpus(layout);
	vec_for_each(thread, &layout->readings->threads) {
		const char *name = TRY_ALLOC(arena_strdup_safe(&layout->arena, thread->name));

		TRY(vec_push(&layout->places, (struct stat_place){ { { thread->id } }, name }));
	}
	return NULL;
}

struct error *stat_layout_make(const struct stat_readings *readings,
			       const struct stat_layout_options *options,
			       struct stat_layout *layout)
{
	*layout = (struct stat_layout){ readings, options->places };
	if (readings->events.count > LIMIT_COUNTED_EVENTS)
		return error_new(ERROR_LIMIT, "more than %d events are counted",
				 LIMIT_COUNTED_EVENTS);
	vec_for_each(event, &readings->events)
		TRY(add_event(layout, options, event));
	TRY(add_places(layout));
	if (layout->lines.count * layout->places.count > LIMIT_COUNTS)
		return error_new(ERROR_LIMIT, "%zu events in %zu places make more than %d counts",
				 layout->lines.count, layout->places.count, LIMIT_COUNTS);
	return NULL;
}

void stat_layout_free(struct stat_layout *layout)
{
	vec_free(&layout->lines);
	vec_free(&layout->places);
	vec_free(&layout->line_of_event);
	arena_free(&layout->arena);
}

size_t stat_layout_place_of(const struct stat_layout *layout, const struct stat_counter *counter)
{
	if (layout->place_kind <= PLACE_THREAD)
		return layout->place_kind == PLACE_THREAD ? counter->thread : 0;

	struct stat_place key = { place_id_of(&layout->readings->topology, layout->place_kind,
					      counter->cpu) };
	const struct stat_place *place = bsearch(&key, layout->places.items, layout->places.count,
						 sizeof(key), compare_places);

	assert(place); /* where CPUs are counted, every counter is on one of them */
	return (size_t)(place - layout->places.items);
}
