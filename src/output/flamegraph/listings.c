#include "output/flamegraph/listings.h"

#include "profile/code/annotation.h"

enum {
	WHOLE_LISTING = 300, /* instructions; a longer function keeps only what is near a sample */
	NEAR = 8,
	CALLER_DISCOUNT = 8, /* a sample in a function counts for this many in its callees */
};

struct candidate {
	double prominence;
	const struct label *label;
	const struct stack_count *last_stack; /* so that recursion counts once */
};

struct writer {
	const struct flamegraph *graph;
	struct json *json;
	VEC(struct candidate) candidates;
	VEC(struct annotator *) annotators; /* by recording */
};

static void writer_free(struct writer *writer)
{
	vec_for_each(annotator, &writer->annotators)
		annotator_destroyp(annotator);
	vec_free(&writer->annotators);
	vec_free(&writer->candidates);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->prominence, a->prominence) ?: COMPARE(a->label->index, b->label->index);
}

static void weigh_stack(struct candidate *candidates, const struct stack_count *count)
{
	double percent = percent_of(count->weight.period, count->track->event->total.period);
	bool is_self = true;

	for (const struct stack_node *node = count->node; node->parent; node = node->parent) {
		struct candidate *candidate = &candidates[node->label->index];

		if (candidate->last_stack != count)
			candidate->prominence += is_self ? percent : percent / CALLER_DISCOUNT;
		candidate->last_stack = count;
		is_self &= node->label->kind == LABEL_INLINED;
	}
}

static struct error *rank_candidates(struct writer *writer)
{
	const struct stack_tree *tree = writer->graph->tree;
	size_t kept = 0;

	TRY(vec_resize(&writer->candidates, tree->labels.list.count));
	vec_for_each(count, &tree->counts)
		weigh_stack(writer->candidates.items, *count);
	vec_for_each(label, &tree->labels.list) {
		struct candidate candidate = writer->candidates.items[(*label)->index];

		candidate.label = *label;
		if (candidate.last_stack && (*label)->function && (*label)->function->symbol.size)
			writer->candidates.items[kept++] = candidate;
	}
	writer->candidates.count = kept;
	vec_sort(&writer->candidates, compare_candidates);
	return NULL;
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

static struct error *put_listing(struct writer *writer, const struct label *label)
{
	size_t recording = recording_of(writer->graph->tree, label->function);
	static const struct annotation_options options = { .lines = true, .source = true };
	const struct profile *profile = writer->graph->profiles[recording];
	struct annotator **annotator = &writer->annotators.items[recording];
	AUTO(annotation_freep) struct annotation *annotation = NULL;
	struct json *json = writer->json;

	if (!*annotator)
		TRY(annotator_create(profile, &options, annotator));

	struct error *problem = annotate(*annotator, label->function, &annotation);

	json_begin_object(json, NULL);
	json_unsigned(json, "label", label->index);
	json_unsigned(json, "recording", recording);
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

struct error *put_listings(struct json *json, const struct flamegraph *graph, size_t *left_out)
{
	AUTO(writer_free) struct writer writer = { graph, json };

	TRY(vec_resize(&writer.annotators, graph->tree->recordings.count));
	TRY(rank_candidates(&writer));

	size_t count = MIN(writer.candidates.count, graph->max_listings);

	json_begin_array(json, "listings");
	for (size_t i = 0; i < count; i++)
		TRY(put_listing(&writer, writer.candidates.items[i].label));
	json_end_array(json);
	*left_out = writer.candidates.count - count;
	return NULL;
}
