#include "output/flamegraph/listing.h"

#include "output/annotation.h"

enum {
	WHOLE_LISTING = 300, /* a function with more instructions keeps only those NEAR a sample */
	NEAR = 8,
};

struct listing_writer {
	const struct stack_tree *tree;
	const struct merged_recording *recording;
	struct json *json;
	bool *has_source;
};

static const struct stack_label *label_in(const struct stack_tree *tree,
					  const struct function *function)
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

	if (count <= WHOLE_LISTING || index < NEAR || annotation->instructions.items[index].version)
		return true;
	for (size_t i = index - NEAR; i < MIN(index + NEAR + 1, count); i++)
		if (is_sampled(annotation, i))
			return true;
	return false;
}

static void put_weights(struct listing_writer *writer, const struct weight *weights,
			size_t event_count)
{
	struct json *json = writer->json;

	json_begin_array(json, "weights");
	for (size_t i = 0; i < event_count; i++) {
		if (!weights[i].samples)
			continue;
		json_begin_array(json, NULL);
		json_unsigned(json, NULL, writer->recording->events[i]->index);
		json_unsigned(json, NULL, weights[i].samples);
		json_unsigned(json, NULL, weights[i].period);
		json_end_array(json);
	}
	json_end_array(json);
}

/* Writes an instruction's source position if it differs from `previous`, which may be NULL. */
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
	if (item->withheld)
		json_string(json, "withheld", item->withheld);
}

static void put_version(struct json *json, const struct annotated_instruction *item)
{
	AUTO(text_free) struct text words = { 0 };

	annotation_put_version(&words, item);
	json_string(json, "version", text_string(&words));
	json->text->failed |= words.failed;
}

static void put_instructions(struct listing_writer *writer, const struct annotation *annotation)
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

		const struct stack_label *callee = label_in(writer->tree, item->target_function);

		json_begin_object(json, NULL);
		json_unsigned(json, "index", i);
		json_hex(json, "address", item->instruction.address);
		json_string(json, "text", item->text);
		if (item->target_index != SIZE_MAX)
			json_unsigned(json, "target", item->target_index);
		if (callee)
			json_unsigned(json, "callee", callee->index);
		if (item->access_text)
			json_string(json, "type", item->access_text);
		if (item->version)
			put_version(json, item);
		if (is_sampled(annotation, i))
			put_weights(writer, item->weights, annotation->event_count);
		put_source(json, item, previous);
		*writer->has_source |= item->source != NULL;
		json_end_object(json);
		previous = item;
	}
	json_end_array(json);
}

struct error *put_listing(struct json *json, const struct stack_tree *tree,
			  const struct stack_label *label, size_t recording,
			  struct annotator *annotator, bool *has_source)
{
	struct listing_writer writer = { tree, &tree->merged->recordings.items[recording], json,
					 has_source };
	AUTO(annotation_freep) struct annotation *annotation = NULL;
	struct error *problem = annotate(annotator, label->function, &annotation);

	json_begin_object(json, NULL);
	json_unsigned(json, "label", label->index);
	json_unsigned(json, "recording", recording);
	if (problem) {
		json_string(json, "problem", problem->message);
	} else {
		json_string(json, "origin", annotation->code.path);
		json_bool(json, "isCurrent", annotation->code.is_current);
		json_unsigned(json, "length", annotation->instructions.count);
		put_instructions(&writer, annotation);
	}
	json_end_object(json);
	return error_tolerate(problem);
}
