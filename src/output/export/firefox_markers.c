#include "output/export/firefox_markers.h"

#include "base/clock.h"

enum marker_phase {
	PHASE_INSTANT,
	PHASE_INTERVAL,
};

struct marker {
	const struct timed_sample *sample;
	const struct stack_label *name; /* its kind is the category */
	enum marker_phase phase;
};

struct thread_markers {
	VEC(struct marker) list;
};

static const struct stack_node *node_of(const struct markers *markers,
					const struct timed_sample *sample)
{
	return stack_tree_count_of(markers->tree, sample->row)->node;
}

/* A wait is named after its state. Running time is left to the samples. */
static struct error *add_track(struct markers *markers, struct thread_markers *thread,
			       const struct timeline_track *shown)
{
	const struct sample_track *track = shown->track;
	bool is_of_spans = event_is_of_spans(&track->event->first);

	for (size_t i = 0; i < shown->count; i++) {
		const struct timed_sample *sample = shown->samples[i].timed;
		enum label_kind kind = node_of(markers, sample)->label->kind;
		bool is_wait = label_kind_is_wait(kind);
		struct marker marker = { sample,
					 .phase = is_of_spans ? PHASE_INTERVAL : PHASE_INSTANT };

		if ((is_wall_time(track->event) && !is_wait) ||
		    sample->time >= PERFS_OFF_CPU_SUM_TIME)
			continue;
		TRY(label_for_name(&markers->names,
				   is_wait ? label_kind_name(kind) : track->event->name,
				   is_wait ? kind : LABEL_KERNEL, &marker.name));
		TRY(vec_push(&thread->list, marker));
	}
	return NULL;
}

static int compare_times(const void *left, const void *right)
{
	const struct marker *a = left, *b = right;

	return COMPARE(a->sample->time, b->sample->time) ?: COMPARE(a->name->index, b->name->index)
		?: COMPARE(a->sample->sequence, b->sample->sequence);
}

struct error *markers_gather(const struct timeline *timeline, const struct stack_tree *tree,
			     struct markers *markers)
{
	struct thread_markers *thread;

	markers->tree = tree;
	vec_for_each(shown, &timeline->tracks) {
		const struct event *event = &shown->track->event->first;
		uintptr_t life = (uintptr_t)shown->track->thread->life;

		if (!event_is_of_spans(event) && event->attr.type != PERF_TYPE_TRACEPOINT)
			continue;
		if (!(thread = table_get(&markers->by_thread, life))) {
			thread = TRY_ALLOC(arena_new(&markers->names.arena, struct thread_markers));
			TRY(table_add(&markers->by_thread, life, thread));
		}
		TRY(add_track(markers, thread, shown));
	}
	table_for_each(thread, &markers->by_thread)
		vec_sort(&thread->list, compare_times);
	return NULL;
}

void markers_free(struct markers *markers)
{
	struct thread_markers *thread;

	table_for_each(thread, &markers->by_thread)
		vec_free(&thread->list);
	table_free(&markers->by_thread);
	labels_free(&markers->names);
}

static void put_field(struct json *json, const char *key, const char *label)
{
	json_begin_object(json, NULL);
	json_string(json, "key", key);
	json_string(json, "label", label);
	json_string(json, "format", "string");
	json_end_object(json);
}

static void put_type(struct json *json, const char *name, const char *key, const char *label,
		     const char *summary)
{
	json_begin_object(json, NULL);
	json_string(json, "name", name);
	json_string(json, "tableLabel", summary);
	json_string(json, "chartLabel", summary);
	json_begin_array(json, "display");
	json_string(json, NULL, "marker-chart");
	json_string(json, NULL, "marker-table");
	json_string(json, NULL, "timeline-overview");
	json_end_array(json);
	json_begin_array(json, "fields");
	put_field(json, key, label);
	json_end_array(json);
	json_end_object(json);
}

void markers_put_schema(struct json *json)
{
	json_begin_array(json, "markerSchema");
	put_type(json, "Wait", "waker", "Woken by", "{marker.data.waker}");
	put_type(json, "Tracepoint", "trace", "Fields", "{marker.data.trace}");
	json_end_array(json);
}

static void put_data(const struct markers *markers, struct json *json, const struct marker *marker,
		     double time)
{
	const struct timed_sample *sample = marker->sample;
	bool is_wait = label_kind_is_wait(marker->name->kind);
	const struct row_labels *keys =
		markers->tree->paths->merged->profile->rows.items[sample->row].context->labels;
	const char *text =
		keys ? keys->items[is_wait ? MARKER_WAKER : MARKER_TRACE].text : NO_VALUE;

	json_begin_object(json, NULL);
	json_string(json, "type", is_wait ? "Wait" : "Tracepoint");
	if (!streq(text, NO_VALUE))
		json_string(json, is_wait ? "waker" : "trace", text);
	json_begin_object(json, "cause");
	json_decimal(json, "time", time, 6);
	json_unsigned(json, "stack", node_of(markers, sample)->index - 1);
	json_end_object(json);
	json_end_object(json);
}

void markers_put(const struct markers *markers, struct json *json, const struct thread_name *thread,
		 uint64_t start, size_t first_string)
{
	static const struct thread_markers none;
	const struct thread_markers *own =
		thread ? table_get(&markers->by_thread, (uintptr_t)thread->life) : NULL;

	own = own ?: &none;
	json_begin_object(json, "markers");
	json_unsigned(json, "length", own->list.count);
	json_begin_array(json, "name");
	vec_for_each(marker, &own->list)
		json_unsigned(json, NULL, first_string + marker->name->index);
	json_end_array(json);
	json_begin_array(json, "data");
	vec_for_each(marker, &own->list)
		put_data(markers, json, marker, in_ms(marker->sample->time - start));
	json_end_array(json);
	json_begin_array(json, "startTime");
	vec_for_each(marker, &own->list)
		json_decimal(json, NULL, in_ms(marker->sample->time - start), 6);
	json_end_array(json);
	json_begin_array(json, "endTime");
	vec_for_each(marker, &own->list) {
		uint64_t end = marker->sample->time - start + marker->sample->period;

		if (marker->phase == PHASE_INTERVAL)
			json_decimal(json, NULL, in_ms(end), 6);
		else
			json_null(json, NULL);
	}
	json_end_array(json);
	json_begin_array(json, "phase");
	vec_for_each(marker, &own->list)
		json_unsigned(json, NULL, marker->phase);
	json_end_array(json);
	json_begin_array(json, "category");
	vec_for_each(marker, &own->list)
		json_unsigned(json, NULL, marker->name->kind);
	json_end_array(json);
	json_end_object(json);
}
