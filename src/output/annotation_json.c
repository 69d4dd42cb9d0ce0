#include "output/annotation.h"

void annotation_put_counts(struct json *json, const struct annotation_style *style,
			   const struct weight *weights)
{
	json_begin_array(json, "samples");
	for (size_t i = 0; i < style->event_count; i++)
		json_unsigned(json, NULL, weights ? weights[style->events[i]->index].samples : 0);
	json_end_array(json);
	json_begin_array(json, "period");
	for (size_t i = 0; i < style->event_count; i++)
		json_unsigned(json, NULL, weights ? weights[style->events[i]->index].period : 0);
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

static void put_access(struct json *json, const struct memory_access *access)
{
	AUTO(text_free) struct text field = { 0 };

	json_begin_object(json, "access");
	json_string(json, "type", access_type_name(access));
	if (access->kind == ACCESS_TYPED) {
		type_put_fields(&field, &access->touched);
		put_if_known(json, "field", field.size ? text_string(&field) : NULL);
		json_unsigned(json, "offset", access->touched.offset);
		json_unsigned(json, "size", access->touched.size);
		put_if_known(json, "variable", access->variable);
	}
	json_end_object(json);
	json->text->failed |= field.failed;
}

static void put_calls(struct json *json, const struct annotated_instruction *each)
{
	json_begin_array(json, "inlined");
	for (size_t i = 0; i < each->call_count; i++) {
		json_begin_object(json, NULL);
		json_string(json, "function", each->calls[i].callee);
		json_string(json, "caller", each->calls[i].caller);
		json_string(json, "file", each->calls[i].file);
		json_unsigned(json, "line", each->calls[i].line);
		put_if_known(json, "source", each->calls[i].source);
		json_end_object(json);
	}
	json_end_array(json);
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
	annotation_put_counts(json, style, each->weights);
	json_begin_array(json, "percent");
	for (size_t i = 0; i < style->event_count; i++)
		json_decimal(json, NULL,
			     annotation_percent(style, each->weights, annotation->totals, i), 2);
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
	if (each->call_count)
		put_calls(json, each);
	put_if_known(json, "original", each->original);
	put_if_known(json, "patch", each->patch);
	if (each->is_padding)
		json_bool(json, "padding", true);
	if (each->is_routine)
		json_bool(json, "routine", true);
	if (each->access)
		put_access(json, each->access);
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
	annotation_put_counts(json, style, annotation->totals);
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
