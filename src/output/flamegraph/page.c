/* Writes the HTML page, with the profile embedded as JSON. page/format.js has the format. */
#include "base/clock.h"
#include "output/flamegraph/columns.h"
#include "output/flamegraph/listings.h"
#include "output/flamegraph/name_census.h"
#include "output/flamegraph/template.h"
#include "profile/flame.h"

/* The timeline gives up resolution to keep a page within this. */
#define USUAL_PAGE_SIZE 7900000

struct page_writer {
	struct flamegraph *graph;
	struct page_parts parts;
	struct page_columns columns;
	struct table problem_numbers;
	VEC(const char *) problems;
	struct text text;
	struct json json;
};

static void writer_free(struct page_writer *writer)
{
	parts_free(&writer->parts);
	columns_free(&writer->columns);
	table_free(&writer->problem_numbers);
	vec_free(&writer->problems);
	text_free(&writer->text);
}

static void put_strings(struct json *json, const char *key, const char *const *strings,
			size_t count)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < count; i++)
		json_string(json, NULL, strings[i]);
	json_end_array(json);
}

static void put_tint(struct json *json, const char *key, const char *name, struct flame_tint tint)
{
	json_begin_object(json, key);
	json_string(json, "name", name);
	json_unsigned(json, "hue", tint.hue);
	json_unsigned(json, "saturation", tint.saturation);
	json_end_object(json);
}

static void put_tints(struct json *json)
{
	json_begin_array(json, "kinds");
	for (enum label_kind kind = 0; kind < LABEL_KIND_COUNT; kind++)
		put_tint(json, NULL, label_kind_name(kind), kind_tints[kind]);
	json_end_array(json);
	json_begin_array(json, "waits");
	for (enum label_kind kind = LABEL_SLEEPING; label_kind_is_wait(kind); kind++)
		json_unsigned(json, NULL, kind);
	json_end_array(json);
	json_unsigned(json, "waitingShare", WAITING_SHARE);
	put_tint(json, "grown", "larger share", grown_tint);
	put_tint(json, "shrunk", "smaller share", shrunk_tint);
}

static void put_recordings(struct json *json, const struct stack_paths *paths)
{
	json_begin_array(json, "recordings");
	vec_for_each(recording, &paths->merged->recordings) {
		json_begin_object(json, NULL);
		json_string(json, "path", recording->path);
		json_string(json, "host", recording->hostname);
		json_string(json, "release", recording->release);
		json_string(json, "callGraph", recording->call_graph);
		json_bool(json, "isPipe", recording->is_pipe);
		json_unsigned(json, "lost", recording->lost_samples);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_events(struct json *json, const struct event_set *events,
		       const uint64_t *period_units)
{
	json_begin_array(json, "events");
	vec_for_each(event, &events->list) {
		json_begin_object(json, NULL);
		json_string(json, "name", (*event)->name);
		json_bool(json, "isClock", event_is_clock(&(*event)->first));
		json_string(json, "unit", (*event)->first.unit);
		json_unsigned(json, "samples", (*event)->total.samples);
		json_unsigned(json, "periodUnit", period_units[(*event)->index]);
		json_end_object(json);
	}
	json_end_array(json);
}

/* Thousands of functions have the same few problems. */
static struct error *put_problem(struct page_writer *writer, const char *problem)
{
	size_t *number;

	table_for_each_match(number, &writer->problem_numbers, hash_string(problem))
		if (streq(writer->problems.items[*number], problem))
			break;
	if (!number) {
		number = TRY_ALLOC(
			arena_copy(&writer->parts.arena, &writer->problems.count, sizeof(*number)));
		TRY(vec_push(&writer->problems, problem));
		TRY(table_add(&writer->problem_numbers, hash_string(problem), number));
	}
	json_unsigned(&writer->json, "problem", *number);
	return NULL;
}

static struct error *put_part(struct page_writer *writer, struct page_part *part,
			      bool has_namesakes)
{
	const struct page_code *code = part->code;
	const char *problem = part->problem ? part->problem->message : code->problem;
	struct json *json = &writer->json;

	json_begin_object(json, NULL);
	if (part->sites.count != 1)
		json_unsigned(json, "sites", part->sites.count);
	if (code->recording)
		json_unsigned(json, "recording", code->recording);
	if (code->is_shared)
		json_bool(json, "isShared", true);
	if (has_namesakes && !streq(code->title, part->label->name))
		json_string(json, "title", code->title);
	if (problem)
		TRY(put_problem(writer, problem));
	if ((!problem || has_namesakes) && !streq(code->symbol, part->label->name))
		json_string(json, "symbol", code->symbol);
	if (part->listing.size)
		json_formatted(json, "listing", &part->listing);
	json_end_object(json);
	text_free(&part->listing);
	return NULL;
}

static struct error *put_labels(struct page_writer *writer)
{
	AUTO(name_census_free) struct name_census names = { 0 };
	struct json *json = &writer->json;

	vec_for_each(part, &writer->parts.all)
		TRY(name_census_add(&names, (*part)->label->name));
	json_begin_array(json, "labels");
	vec_for_each(label, &writer->graph->paths.labels.list) {
		json_begin_array(json, NULL);
		json_string(json, NULL, (*label)->name);
		json_string(json, NULL, (*label)->object);
		json_unsigned(json, NULL, (*label)->kind);
		vec_for_each(part, &writer->parts.by_label.items[(*label)->index].list)
			TRY(put_part(writer, *part,
				     name_census_has_several(&names, (*label)->name)));
		json_end_array(json);
	}
	json_end_array(json);
	put_strings(json, "problems", writer->problems.items, writer->problems.count);
	return NULL;
}

static void put_birth(struct json *json, const struct lifetime *life)
{
	json_decimal(json, NULL, (double)life->start / NS_PER_SECOND, 6);
}

static void put_tracks(struct json *json, const struct stack_paths *paths)
{
	json_begin_array(json, "tracks");
	vec_for_each(track, &paths->tracks) {
		const struct thread_name *thread = (*track)->thread;

		json_begin_array(json, NULL);
		json_unsigned(json, NULL, (*track)->event->index);
		json_unsigned(json, NULL, (*track)->recording);
		json_string(json, NULL, thread->program->comm ?: thread->comm);
		json_signed(json, NULL, thread->pid);
		put_birth(json, thread->process);
		json_string(json, NULL, thread->comm);
		json_signed(json, NULL, thread->tid);
		put_birth(json, thread->life);
		json_end_array(json);
	}
	json_end_array(json);
}

static void put_judgement(struct json *json, const struct flame_judgement *judgement)
{
	json_begin_array(json, "verdicts");
	vec_for_each(verdict, &judgement->verdicts) {
		json_begin_array(json, NULL);
		json_unsigned(json, NULL, verdict->event->index);
		json_signed(json, NULL, verdict->label ? (int64_t)verdict->label->index : -1);
		json_unsigned(json, NULL, verdict->before);
		json_unsigned(json, NULL, verdict->after);
		json_decimal(json, NULL, verdict->low, 7);
		json_decimal(json, NULL, verdict->high, 7);
		json_string(json, NULL, verdict->name);
		json_end_array(json);
	}
	json_end_array(json);
	put_strings(json, "doubts", judgement->doubts.items, judgement->doubts.count);
}

static void put_left_out(struct page_writer *writer)
{
	struct json *json = &writer->json;

	json_begin_object(json, "leftOut");
	json_unsigned(json, "stacks", writer->graph->tree.trimmed_stacks);
	json_unsigned(json, "samples", writer->graph->tree.trimmed_samples);
	json_unsigned(json, "listings", writer->parts.left_out);
	json_bool(json, "isPrivate", writer->graph->is_private);
	json_end_object(json);
}

static void put_slices(struct json *json, const struct activity *activity)
{
	json_begin_object(json, "slices");
	json_unsigned(json, "width", activity_slice_width(activity));
	json_signed(json, "first", activity->first);
	json_unsigned(json, "count", activity_slice_count(activity));
	json_end_object(json);
}

/* The listings and the columns are the two large parts of a page, and are made in parallel. */
static struct error *make_large_part(void *context, size_t index)
{
	struct page_writer *writer = context;

	return index ? columns_make(&writer->columns, writer->graph)
		     : listings_make(&writer->parts, writer->graph);
}

static struct error *put_profile(struct page_writer *writer, struct sink *sink)
{
	const struct flamegraph *graph = writer->graph;
	struct json *json = &writer->json;

	json_begin_object(json, NULL);
	json_string(json, "title", graph->title);
	json_bool(json, "isDiff", graph->is_diff);
	json_unsigned(json, "event", graph->event->index);
	put_strings(json, "annotateFlags", graph->annotate_flags, graph->annotate_flag_count);
	put_tints(json);
	put_recordings(json, &graph->paths);
	put_events(json, &graph->paths.merged->events, writer->columns.period_units.items);
	put_tracks(json, &graph->paths);
	TRY(put_labels(writer));
	put_judgement(json, graph->judgement);
	put_left_out(writer);

	size_t others = writer->text.size + strlen(page_template);

	TRY(columns_fit(&writer->columns, graph, USUAL_PAGE_SIZE - MIN(others, USUAL_PAGE_SIZE)));
	put_slices(json, graph->activity);
	TRY(columns_write(&writer->columns, json, sink));
	json_end_object(json);
	return NULL;
}

struct error *flamegraph_write_page(struct flamegraph *graph, struct sink *sink, bool *has_source)
{
	const char *gap = strstr(page_template, PAGE_PLACEHOLDER);
	AUTO(writer_free) struct page_writer writer = { graph, .json.text = &writer.text };

	TRY(parts_choose(&writer.parts, graph));
	TRY(parts_find_sites(&writer.parts, graph));
	TRY(pool_for(graph->paths.pool, 2, make_large_part, &writer));
	*has_source = false;
	vec_for_each(part, &writer.parts.listed)
		*has_source |= (*part)->has_source;

	text_put(&writer.text, page_template, (size_t)(gap - page_template));
	TRY(put_profile(&writer, sink));
	text_puts(&writer.text, gap + strlen(PAGE_PLACEHOLDER));
	return text_flush(&writer.text, sink);
}
