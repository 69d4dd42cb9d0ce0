#include "output/annotation.h"

static void put_counts(struct json *json, const struct annotation_style *style,
		       const struct weight *weights)
{
	json_begin_array(json, "samples");
	for (size_t i = 0; i < style->event_count; i++)
		json_unsigned(json, NULL, weights[style->events[i]->index].samples);
	json_end_array(json);
	json_begin_array(json, "period");
	for (size_t i = 0; i < style->event_count; i++)
		json_unsigned(json, NULL, weights[style->events[i]->index].period);
	json_end_array(json);
}

static void put_bytes(struct json *json, const struct instruction *instruction)
{
	static const char digits[] = "0123456789abcdef";
	char hex[2 * INSTRUCTION_MAX_SIZE + 1] = { 0 };

	for (size_t i = 0; i < instruction->size; i++) {
		hex[2 * i] = digits[instruction->bytes[i] >> 4];
		hex[2 * i + 1] = digits[instruction->bytes[i] & 15];
	}
	json_string(json, "bytes", hex);
}

static void put_if_known(struct json *json, const char *key, const char *value)
{
	if (value)
		json_string(json, key, value);
}

static void put_instruction(struct json *json, const struct annotation *annotation,
			    const struct annotation_style *style,
			    const struct annotated_instruction *each)
{
	static const char flows[][7] = { "next", "jump", "branch", "call", "return" };

	json_begin_object(json, NULL);
	json_hex(json, "address", each->instruction.address);
	put_bytes(json, &each->instruction);
	json_string(json, "text", each->text);
	json_string(json, "flow", flows[each->instruction.flow]);
	put_counts(json, style, each->weights);
	json_begin_array(json, "percent");
	for (size_t i = 0; i < style->event_count; i++)
		json_decimal(json, NULL, annotation_percent(annotation, style, each->weights, i),
			     2);
	json_end_array(json);

	put_if_known(json, "target", each->target_name);
	if (each->is_jump_target)
		json_bool(json, "jump_target", true);
	if (each->version)
		json_unsigned(json, "version", each->version);
	if (each->version && each->since)
		json_unsigned(json, "since", each->since);
	put_if_known(json, "file", each->file);
	if (each->file)
		json_unsigned(json, "line", each->line);
	put_if_known(json, "source", each->source);
	put_if_known(json, "original", each->original);
	json_end_object(json);
}

static void put_code_source(struct json *json, const struct code_read *code)
{
	json_begin_object(json, "code");
	json_string(json, "kind",
		    code->source == CODE_FILE	? "file"
		    : code->source == CODE_LIVE ? "kcore"
						: "recording");
	json_string(json, "path", code->path);
	json_string(json, "arch", arch_name(code->arch));
	json_bool(json, "current", code->is_current);
	put_if_known(json, "section", code->section);
	json_end_object(json);
}

static void put_withheld_files(struct json *json, const struct annotation *annotation)
{
	json_begin_array(json, "source_not_shown");
	vec_for_each(withheld, &annotation->withheld_files) {
		json_begin_object(json, NULL);
		json_string(json, "file", withheld->path);
		json_string(json, "reason", withheld->reason);
		json_end_object(json);
	}
	json_end_array(json);
}

void annotation_put_json(struct json *json, const struct annotation *annotation,
			 const struct annotation_style *style)
{
	json_begin_object(json, NULL);
	json_string(json, "symbol", annotation->function->name);
	json_string(json, "object", function_object_name(annotation->function));
	if (*object_build_tag(annotation->function->object))
		json_string(json, "build", object_build_tag(annotation->function->object) + 1);
	put_counts(json, style, annotation->totals);
	put_code_source(json, &annotation->code);
	put_if_known(json, "lines_from", annotation->lines_path);
	if (annotation->withheld_files.count)
		put_withheld_files(json, annotation);
	put_if_known(json, "compared_with", annotation->original_path);
	json_begin_array(json, "instructions");
	vec_for_each(each, &annotation->instructions)
		put_instruction(json, annotation, style, each);
	json_end_array(json);
	json_end_object(json);
}
