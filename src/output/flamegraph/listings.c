#include "output/flamegraph/listings.h"

#include "profile/code/annotation.h"
#include "profile/prominence.h"

enum {
	WHOLE_LISTING = 300, /* instructions; a longer function keeps only what is near a sample */
	NEAR = 8,
};

struct listing {
	const struct label *label;
	size_t recording;
	struct text text;
};

/* What the listings of one recording share. */
struct recording_tools {
	struct function_samples samples;
	VEC(struct annotator *) idle; /* which no thread is using */
};

struct listings {
	const struct flamegraph *graph;
	VEC(struct listing) list;
	VEC(struct recording_tools) tools; /* by recording */
	pthread_mutex_t lock;		   /* of the idle annotators */
};

/* Of one listing. */
struct writer {
	const struct flamegraph *graph;
	struct json *json;
};

static void listings_free(struct listings *listings)
{
	vec_for_each(listing, &listings->list)
		text_free(&listing->text);
	vec_for_each(tools, &listings->tools) {
		vec_for_each(annotator, &tools->idle)
			annotator_destroy(*annotator);
		vec_free(&tools->idle);
		function_samples_free(&tools->samples);
	}
	vec_free(&listings->list);
	vec_free(&listings->tools);
}

static const struct label *label_in(const struct stack_tree *tree, const struct function *function)
{
	return table_get(&tree->labels.by_function, (uintptr_t)function);
}

static bool is_sampled(const struct annotation *annotation, size_t index)
{
	for (size_t event = 0; event < annotation->event_count; event++)
		if (annotation->instructions.items[index].weights[event].samples)
			return true;
	return false;
}

static bool is_worth_keeping(const struct annotation *annotation, size_t index)
{
	size_t count = annotation->instructions.count;

	if (count <= WHOLE_LISTING || index < NEAR)
		return true;
	for (size_t i = index - NEAR; i < MIN(index + NEAR + 1, count); i++)
		if (is_sampled(annotation, i))
			return true;
	return false;
}

static void put_weights(struct writer *writer, const struct recording_info *info,
			const struct weight *weights, size_t event_count)
{
	struct json *json = writer->json;

	json_begin_array(json, "weights");
	for (size_t i = 0; i < event_count; i++) {
		if (!weights[i].samples)
			continue;
		json_begin_array(json, NULL);
		json_unsigned(json, NULL,
			      event_set_match(&writer->graph->tree->events, info->events.items[i])
				      ->index);
		json_unsigned(json, NULL, weights[i].samples);
		json_unsigned(json, NULL, weights[i].period);
		json_end_array(json);
	}
	json_end_array(json);
}

/* Only what differs from the instruction before, which is NULL after a gap. */
static void put_source(struct json *json, const struct annotated_instruction *item,
		       const struct annotated_instruction *previous)
{
	bool is_same_file =
		previous && previous->file && item->file && streq(previous->file, item->file);

	if (!item->file || (is_same_file && previous->line == item->line))
		return;
	if (!is_same_file)
		json_string(json, "file", item->file);
	json_unsigned(json, "line", item->line);
	if (item->source)
		json_string(json, "source", item->source);
}

static void put_instructions(struct writer *writer, const struct recording_info *info,
			     const struct annotation *annotation)
{
	const struct annotated_instruction *items = annotation->instructions.items,
					   *previous = NULL;
	struct json *json = writer->json;

	json_begin_array(json, "instructions");
	for (size_t i = 0; i < annotation->instructions.count; i++) {
		const struct annotated_instruction *item = &items[i];

		if (!is_worth_keeping(annotation, i)) {
			previous = NULL;
			continue;
		}

		const struct label *callee = label_in(writer->graph->tree, item->target_function);

		json_begin_object(json, NULL);
		json_unsigned(json, "index", i);
		json_hex(json, "address", item->instruction.address);
		json_string(json, "text", item->text);
		if (item->target_index != SIZE_MAX)
			json_unsigned(json, "target", item->target_index);
		if (callee)
			json_unsigned(json, "callee", callee->index);
		if (is_sampled(annotation, i))
			put_weights(writer, info, item->weights, annotation->event_count);
		put_source(json, item, previous);
		json_end_object(json);
		previous = item;
	}
	json_end_array(json);
}

/* A label has the function of the last recording that sampled it: in a difference, the new code. */
static size_t recording_of(const struct stack_tree *tree, const struct function *function)
{
	size_t recording = tree->recordings.count - 1;

	while (recording && session_catalog(tree->recordings.items[recording]) !=
				    function->object->system->catalog)
		recording--;
	return recording;
}

static struct error *put_listing(struct writer *writer, const struct listing *listing,
				 struct annotator *annotator)
{
	const struct profile *profile = writer->graph->profiles[listing->recording];
	AUTO(annotation_freep) struct annotation *annotation = NULL;
	struct json *json = writer->json;
	struct error *problem = annotate(annotator, listing->label->function, &annotation);

	json_begin_object(json, NULL);
	json_unsigned(json, "label", listing->label->index);
	json_unsigned(json, "recording", listing->recording);
	if (problem) {
		json_string(json, "problem", problem->message);
	} else {
		json_string(json, "origin", annotation->code.path);
		json_bool(json, "isCurrent", annotation->code.is_current);
		json_unsigned(json, "length", annotation->instructions.count);
		put_instructions(writer, session_info(profile->session), annotation);
	}
	json_end_object(json);
	return error_tolerate(problem);
}

/* An annotator keeps its disassemblers and source files, so each serves many listings. */
static struct error *borrow_annotator(struct listings *listings, size_t recording,
				      struct annotator **annotator)
{
	static const struct annotation_options options = { .lines = true, .source = true };
	struct recording_tools *tools = &listings->tools.items[recording];

	LOCK(&listings->lock);
	if (!tools->idle.count)
		return annotator_create_with(listings->graph->profiles[recording], &tools->samples,
					     &options, annotator);
	*annotator = tools->idle.items[--tools->idle.count];
	return NULL;
}

static struct error *make_listing(void *context, size_t index)
{
	struct listings *listings = context;
	struct listing *listing = &listings->list.items[index];
	AUTO(annotator_destroyp) struct annotator *annotator = NULL;
	/* Apart from the list, so that threads do not write to one cache line. */
	struct text text = { 0 };

	TRY(borrow_annotator(listings, listing->recording, &annotator));

	struct error *error = put_listing(
		&(struct writer){ listings->graph, &(struct json){ &text } }, listing, annotator);

	listing->text = text;
	TRY(error);

	LOCK(&listings->lock);
	return vec_push(&listings->tools.items[listing->recording].idle, TAKE(annotator));
}

static struct error *choose_listings(struct listings *listings, size_t *left_out)
{
	const struct flamegraph *graph = listings->graph;
	AUTO(vec_free) struct prominent_labels ranked = { 0 };

	TRY(rank_by_prominence(graph->tree, &ranked));
	TRY(vec_resize(&listings->list, MIN(ranked.list.count, graph->max_listings)));
	TRY(vec_resize(&listings->tools, graph->tree->recordings.count));
	*left_out = ranked.list.count - listings->list.count;
	for (size_t i = 0; i < listings->list.count; i++) {
		const struct label *label = ranked.list.items[i].label;
		size_t recording = recording_of(graph->tree, label->function);

		listings->list.items[i] = (struct listing){ label, recording };
		TRY(function_samples_want(&listings->tools.items[recording].samples,
					  graph->profiles[recording], label->function));
	}
	for (size_t i = 0; i < listings->tools.count; i++)
		TRY(function_samples_add_hits(&listings->tools.items[i].samples,
					      graph->profiles[i]));
	return NULL;
}

struct error *put_listings(struct json *json, const struct flamegraph *graph, size_t *left_out)
{
	AUTO(listings_free) struct listings listings = { graph };

	TRY(choose_listings(&listings, left_out));
	TRY(pool_for(stack_tree_pool(graph->tree), listings.list.count, make_listing, &listings));
	json_begin_array(json, NULL);
	vec_for_each(listing, &listings.list)
		json_ready_value(json, NULL, &listing->text);
	json_end_array(json);
	return NULL;
}
