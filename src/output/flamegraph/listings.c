#include "output/flamegraph/listings.h"

#include "profile/annotation.h"
#include "profile/histogram.h"
#include "profile/row_stack.h"

enum {
	WHOLE_LISTING = 300, /* instructions; a longer function keeps only what is near a sample */
	NEAR = 8,
	CALLER_DISCOUNT = 8, /* a sample in a function counts for this many in its callees */
};

struct candidate {
	double prominence;
	const struct function *function;
	size_t recording, number;
	const struct profile_row *last_row;
};

struct writer {
	const struct flamegraph *graph;
	struct json *json;
	VEC(struct candidate) candidates;
	VEC(struct annotator *) annotators; /* by recording */
	VEC(bool) is_listed;		    /* by label */
};

static void writer_free(struct writer *writer)
{
	vec_for_each(annotator, &writer->annotators)
		annotator_destroyp(annotator);
	vec_free(&writer->annotators);
	vec_free(&writer->candidates);
	vec_free(&writer->is_listed);
}

/* `numbers` holds, by function id, its place among the candidates from 1. */
static struct error *weigh_row(struct writer *writer, size_t recording,
			       const struct profile_row *row, size_t *numbers)
{
	const struct merged_event *event =
		event_set_match(&writer->graph->tree->events, row->event);
	double percent = percent_of(row->weight.period, event->total.period);
	struct row_stack stack = row_stack_of(row);

	for (size_t i = 0; i < stack.depth; i++) {
		const struct function *function = row_stack_frame(&stack, i)->physical->function;
		size_t *number = &numbers[function->id];

		if (!function->symbol.size)
			continue;
		if (!*number) {
			*number = writer->candidates.count + 1;
			TRY(vec_push(&writer->candidates,
				     (struct candidate){ 0, function, recording, *number }));
		}

		struct candidate *candidate = &writer->candidates.items[*number - 1];

		if (candidate->last_row != row)
			candidate->prominence += function == row->leaf->function
							 ? percent
							 : percent / CALLER_DISCOUNT;
		candidate->last_row = row;
	}
	return NULL;
}

static struct error *add_candidates(struct writer *writer, size_t recording)
{
	const struct profile *profile = writer->graph->profiles[recording];
	size_t count = session_function_count(profile->session);
	AUTO_FREE size_t *numbers = TRY_ALLOC(calloc(count + 1, sizeof(*numbers)));

	vec_for_each(row, &profile->rows)
		TRY(weigh_row(writer, recording, *row, numbers));
	return NULL;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->prominence, a->prominence) ?: COMPARE(a->number, b->number);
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

static struct error *put_listing(struct writer *writer, const struct candidate *candidate,
				 const struct label *label)
{
	static const struct annotation_options options = { .lines = true, .source = true };
	const struct profile *profile = writer->graph->profiles[candidate->recording];
	struct annotator **annotator = &writer->annotators.items[candidate->recording];
	AUTO(annotation_freep) struct annotation *annotation = NULL;
	struct json *json = writer->json;

	if (!*annotator)
		TRY(annotator_create(profile, &options, annotator));

	struct error *problem = annotate(*annotator, candidate->function, &annotation);

	json_begin_object(json, NULL);
	json_unsigned(json, "label", label->index);
	json_unsigned(json, "recording", candidate->recording);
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
	const struct stack_tree *tree = graph->tree;
	size_t count = 0;

	TRY(vec_resize(&writer.annotators, tree->recordings.count));
	TRY(vec_resize(&writer.is_listed, tree->labels.list.count));
	/* A difference shows the code as it is after the change. */
	for (size_t i = graph->is_diff; i < tree->recordings.count; i++)
		TRY(add_candidates(&writer, i));
	vec_sort(&writer.candidates, compare_candidates);

	json_begin_array(json, "listings");
	vec_for_each(candidate, &writer.candidates) {
		const struct label *label = label_in(tree, candidate->function);

		if (!label || writer.is_listed.items[label->index])
			continue;
		writer.is_listed.items[label->index] = true;
		if (count++ < graph->max_listings)
			TRY(put_listing(&writer, candidate, label));
	}
	json_end_array(json);
	*left_out = count - MIN(count, graph->max_listings);
	return NULL;
}
