/* Shows an entry as a JSON object. docs/decode.md lists the keys. */
#include "lookup/log/entry.h"

struct entry_writer {
	struct json json;
	const struct entry_style *style;
	struct text scratch;
};

/* Writes the scratch text as the value of `key`, and empties it. */
static void put_scratch(struct entry_writer *writer, const char *key)
{
	json_string(&writer->json, key, text_string(&writer->scratch));
	writer->json.text->failed |= writer->scratch.failed;
	writer->scratch.size = 0;
}

static void put_slice(struct entry_writer *writer, const char *key, struct slice slice)
{
	text_put(&writer->scratch, slice.data, slice.size);
	put_scratch(writer, key);
}

static void put_name(struct entry_writer *writer, const char *key, const char *name)
{
	if (!name) {
		json_null(&writer->json, key);
		return;
	}
	entry_put_name(&writer->scratch, writer->style, name);
	put_scratch(writer, key);
}

static void put_lines(struct entry_writer *writer, const struct decoded_frame *decoded)
{
	const struct source_lines *lines = &decoded->match->lines;
	struct json *json = &writer->json;

	vec_for_each(level, &lines->levels) {
		bool is_inlined = level != vec_last(&lines->levels);

		if (is_inlined && decoded->frame->form == FORM_FUNCTION)
			continue;
		json_begin_object(json, NULL);
		put_name(writer, "function",
			 level->function
				 ?: is_inlined ? NULL
					       : decoded->match->answer.found.symbol.name);
		json_string(json, "file", level->file);
		json_unsigned(json, "line", level->line);
		json_unsigned(json, "column", level->column);
		json_bool(json, "inlined", is_inlined);
		json_end_object(json);
	}
}

static void put_frame(struct entry_writer *writer, const struct decoded_frame *decoded)
{
	const struct site_match *match = decoded->match;
	const struct found_place *found = match ? &match->answer.found : NULL;
	struct json *json = &writer->json;

	json_begin_object(json, NULL);
	put_slice(writer, "query", decoded->frame->query.text);
	json_bool(json, "reliable", !decoded->frame->is_unreliable);
	json_bool(json, "found", match);
	json_string(json, "problem", decoded->problem);
	json_string(json, "object", match ? build_name(match->build) : NULL);
	put_name(writer, "symbol", found ? found->symbol.name : NULL);
	if (found && found->symbol.name)
		json_hex(json, "offset", found->place.offset.value - found->symbol.offset.value);
	else
		json_null(json, "offset");
	json_begin_array(json, "lines");
	if (match)
		put_lines(writer, decoded);
	json_end_array(json);
	json_end_object(json);
}

static void put_code(struct entry_writer *writer, const struct decoded_entry *decoded)
{
	struct json *json = &writer->json;

	json_begin_object(json, "code");
	json_begin_array(json, "instructions");
	vec_for_each(row, &decoded->code.instructions) {
		json_begin_object(json, NULL);
		json_signed(json, "offset", row->position);
		for (size_t i = 0; i < row->bytes.size; i++)
			text_put_hex_digits(&writer->scratch, row->bytes.data[i], 2);
		put_scratch(writer, "bytes");
		json_string(json, "text", row->text);
		json_string(json, "patch", row->patch);
		json_bool(json, "marked", row->is_marked);
		json_end_object(json);
	}
	json_end_array(json);
	json_string(json, "problem", decoded->code.problem);
	json_string(json, "file", decoded->compared_with);
	if (decoded->compared_with && !decoded->code.is_from_file)
		json_bool(json, "matches", !decoded->code_differs);
	else
		json_null(json, "matches");
	json_string(json, "access", decoded->code.access);
	json_end_object(json);
}

void entry_put_json(struct text *out, const struct entry_style *style,
		    const struct decoded_entry *decoded)
{
	struct entry_writer writer = { { out }, style };
	const struct log_entry *entry = decoded->entry;
	struct json *json = &writer.json;

	json_begin_object(json, NULL);
	json_unsigned(json, "line", entry->number);
	put_slice(&writer, "text", entry->text.size ? entry->text : entry->raw);
	json_begin_array(json, "frames");
	vec_for_each(frame, &decoded->frames)
		put_frame(&writer, frame);
	json_end_array(json);
	if (decoded->has_code)
		put_code(&writer, decoded);
	else
		json_null(json, "code");
	json_end_object(json);
	text_free(&writer.scratch);
}
