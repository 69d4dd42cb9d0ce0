#include "output/flamegraph/listing.h"

#include "output/annotation.h"
#include "output/flamegraph/excerpt.h"

enum {
	WHOLE_LISTING = 300, /* a function with more instructions keeps only those NEAR a sample */
	NEAR = 8,
};

struct listing_writer {
	const struct annotation *annotation;
	struct callee_finder *callees;
	struct excerpt excerpt;
	/* It is built here, so that threads do not write to a shared cache line. */
	struct text text;
	struct json json;
};

static void writer_free(struct listing_writer *writer)
{
	excerpt_free(&writer->excerpt);
	text_free(&writer->text);
}

static bool is_worth_keeping(const struct annotation *annotation, size_t index)
{
	size_t count = annotation->instructions.count;

	if (count <= WHOLE_LISTING || index < NEAR || annotation->instructions.items[index].version)
		return true;
	for (size_t i = index - NEAR; i < MIN(index + NEAR + 1, count); i++)
		if (annotation->instructions.items[i].places)
			return true;
	return false;
}

/* A label may stand for other functions than the one that is called. Then there is no link. */
static struct error *find_callee(struct callee_finder *callees, const struct function *function,
				 const struct page_part **callee)
{
	uint64_t hint = page_code_hint(function);
	const struct stack_label *label;

	LOCK(&callees->lock);
	TRY(label_find(callees->labels, function, &label));
	if (!label)
		return NULL;
	vec_for_each(part, &callees->parts->by_label.items[label->index].list)
		if ((*part)->code->hint == hint &&
		    (!*callee || (*part)->code->recording == callees->recording))
			*callee = *part;
	return NULL;
}

static void put_version(struct json *json, const struct annotated_instruction *item)
{
	AUTO(text_free) struct text words = { 0 };

	annotation_put_version(&words, item);
	json_string(json, "version", text_string(&words));
	json->text->failed |= words.failed;
}

static struct error *put_details(struct listing_writer *writer,
				 const struct annotated_instruction *item)
{
	struct json *json = &writer->json;
	const struct page_part *callee = NULL;

	if (item->target_function)
		TRY(find_callee(writer->callees, item->target_function, &callee));
	if (item->target_index == SIZE_MAX && !callee && !item->access_text && !item->version)
		return NULL;
	json_begin_object(json, NULL);
	if (item->target_index != SIZE_MAX)
		json_unsigned(json, "target", item->target_index);
	if (callee)
		json_unsigned(json, "callee", callee->label->index);
	if (callee && callee->number)
		json_unsigned(json, "part", callee->number);
	if (item->access_text)
		json_string(json, "type", item->access_text);
	if (item->version)
		put_version(json, item);
	json_end_object(json);
	return NULL;
}

static struct error *put_instructions(struct listing_writer *writer)
{
	const struct annotation *annotation = writer->annotation;
	struct json *json = &writer->json;

	json_begin_array(json, "instructions");
	for (size_t i = 0; i < annotation->instructions.count; i++) {
		const struct annotated_instruction *item = &annotation->instructions.items[i];
		int64_t position;

		if (!is_worth_keeping(annotation, i))
			continue;
		TRY(excerpt_add(&writer->excerpt, item, &position));
		json_begin_array(json, NULL);
		json_unsigned(json, NULL, i);
		json_unsigned(json, NULL,
			      annotation_position(annotation, item->instruction.address));
		json_string(json, NULL, item->text);
		json_signed(json, NULL, position);
		TRY(put_details(writer, item));
		json_end_array(json);
	}
	json_end_array(json);
	return NULL;
}

/* Where the code could be read only in part, a site may lie past the last instruction. */
static struct error *put_sites(struct listing_writer *writer, size_t count)
{
	const struct annotation *annotation = writer->annotation;
	AUTO(vec_free) VEC(uint64_t) instructions = { 0 };

	TRY(vec_resize(&instructions, count));
	vec_for_each(index, &instructions)
		*index = annotation->instructions.count;
	for (size_t i = 0; i < annotation->instructions.count; i++)
		for (const struct row_place *place = annotation->instructions.items[i].places;
		     place; place = place->next)
			instructions.items[place->number] = i;
	json_begin_array(&writer->json, "sites");
	json_numbers(&writer->json, instructions.items, count);
	json_end_array(&writer->json);
	return NULL;
}

struct error *put_listing(struct page_part *part, struct annotator *annotator,
			  const struct annotation *annotation, struct callee_finder *callees)
{
	AUTO(writer_free)
	struct listing_writer writer = {
		annotation, callees, { annotator, annotation }, .json.text = &writer.text
	};
	struct json *json = &writer.json;

	json_begin_object(json, NULL);
	json_string(json, "origin", annotation->code.path);
	json_bool(json, "isCurrent", annotation->code.is_current);
	json_hex(json, "start", annotation->instructions.items[0].instruction.address);
	json_unsigned(json, "length", annotation->instructions.count);
	TRY(put_instructions(&writer));
	TRY(put_sites(&writer, part->sites.count));
	TRY(excerpt_write(&writer.excerpt, json, &part->has_source));
	json_end_object(json);
	TRY(text_error(&writer.text));
	part->listing = writer.text;
	writer.text = (struct text){ 0 };
	return NULL;
}
