#include "lookup/answer_format.h"

#include <inttypes.h>

#include "base/json.h"
#include "format/demangle.h"

struct answer_view {
	const struct answer_style *style;
	const struct lookup_answer *answer;
	const struct source_line *levels;
	size_t level_count;
};

static bool has_place(const struct lookup_answer *answer)
{
	return answer->status == ANSWER_FOUND || answer->status == ANSWER_NO_SYMBOL;
}

/* Other kinds of object have offsets that only repeat their runtime addresses. */
static bool has_file_offset(const struct object *object)
{
	enum object_kind kind = object->identity.kind;

	return kind == OBJECT_FILE || kind == OBJECT_VDSO || kind == OBJECT_MODULE;
}

static uint64_t offset_in_symbol(const struct found_place *found)
{
	return found->place.offset.value - found->symbol.offset.value;
}

static void put_name(struct text *out, const struct answer_style *style, const char *name)
{
	if (style->no_demangle)
		text_put_safe(out, name);
	else
		text_put_demangled(out, name, style->parameters);
}

static void put_symbol_name(struct text *out, const struct answer_view *view)
{
	const struct symbol *symbol = &view->answer->found.symbol;

	put_name(out, view->style, symbol->name);
	text_puts(out, symbol->is_plt ? "@plt" : "");
}

static void put_problem(struct text *out, const struct lookup_answer *answer)
{
	const struct found_place *found = &answer->found;

	if (answer->status == ANSWER_NO_OBJECT)
		text_puts(out, found->has_runtime ? "nothing is mapped there"
						  : "the file has no such address");
	else if (answer->status == ANSWER_NO_SYMBOL)
		text_puts(out, "no symbol holds the address");
	else if (answer->status == ANSWER_NO_NAME)
		text_puts(out, "no symbol has that name");
	else
		text_printf(out, "its size in %s is %#" PRIx64 ", so %s", found->object->short_name,
			    found->symbol.size,
			    answer->status == ANSWER_PAST_END ? "the offset lies past its end"
							      : "the oops is of another build");
}

static void put_number(struct text *out, const char *label, uint64_t value)
{
	text_puts(out, label);
	text_puts(out, "0x");
	text_put_hex(out, value, 0);
}

static void put_level(struct text *out, const struct answer_view *view, size_t index)
{
	const struct source_line *level = &view->levels[index];

	text_puts(out, "    ");
	if (level->function)
		put_name(out, view->style, level->function);
	else
		text_puts(out, "[unknown]");
	text_puts(out, " at ");
	text_put_safe(out, level->file ?: "??");
	text_put_char(out, ':');
	text_put_unsigned(out, level->line, 0);
	if (level->column) {
		text_put_char(out, ':');
		text_put_unsigned(out, level->column, 0);
	}
	text_puts(out, index + 1 < view->level_count ? " (inlined)\n" : "\n");
}

static void put_lines_of_text(struct text *out, const struct answer_view *view)
{
	const struct lookup_answer *answer = view->answer;
	const struct found_place *found = &answer->found;

	if (!has_place(answer)) {
		text_put_safe_bytes(out, answer->query->text.data, answer->query->text.size);
		text_puts(out, " [unknown]: ");
		put_problem(out, answer);
		text_put_char(out, '\n');
		return;
	}
	put_number(out, "", found->has_runtime ? found->runtime.value : found->link.value);
	text_put_char(out, ' ');
	if (found->symbol.name) {
		put_symbol_name(out, view);
		put_number(out, "+", offset_in_symbol(found));
	} else {
		text_puts(out, "[unknown]");
	}
	text_puts(out, " (");
	text_puts(out, found->object->name);
	text_put_char(out, ')');
	if (has_file_offset(found->object))
		put_number(out, " file ", found->place.offset.value);
	if (found->has_link)
		put_number(out, " link ", found->link.value);
	text_put_char(out, '\n');
	for (size_t i = 0; i < view->level_count; i++)
		put_level(out, view, i);
}

static void json_hex_or_null(struct json *json, const char *key, bool is_known, uint64_t value)
{
	if (is_known)
		json_hex(json, key, value);
	else
		json_null(json, key);
}

/* Writes `scratch` as the value of `key`, and empties it. */
static void json_scratch(struct json *json, const char *key, struct text *scratch)
{
	json_string(json, key, scratch->size ? text_string(scratch) : NULL);
	json->text->failed |= scratch->failed;
	scratch->size = 0;
}

static void json_levels(struct json *json, const struct answer_view *view, struct text *scratch)
{
	json_begin_array(json, "lines");
	for (size_t i = 0; i < view->level_count; i++) {
		const struct source_line *level = &view->levels[i];

		json_begin_object(json, NULL);
		if (level->function)
			put_name(scratch, view->style, level->function);
		json_scratch(json, "function", scratch);
		json_string(json, "file", level->file);
		json_unsigned(json, "line", level->line);
		json_unsigned(json, "column", level->column);
		json_bool(json, "inlined", i + 1 < view->level_count);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_json(struct text *out, const struct answer_view *view, struct text *scratch)
{
	const struct lookup_answer *answer = view->answer;
	const struct found_place *found = &answer->found;
	bool is_found = answer->status == ANSWER_FOUND, is_placed = has_place(answer);
	struct json json = { out };

	json_begin_object(&json, NULL);
	text_put_safe_bytes(scratch, answer->query->text.data, answer->query->text.size);
	json_scratch(&json, "query", scratch);
	json_bool(&json, "found", is_found);
	if (!is_found)
		put_problem(scratch, answer);
	json_scratch(&json, "problem", scratch);

	json_string(&json, "object", is_placed ? found->object->name : NULL);
	if (is_found)
		put_symbol_name(scratch, view);
	json_scratch(&json, "symbol", scratch);
	json_hex_or_null(&json, "offset", is_found, offset_in_symbol(found));
	json_hex_or_null(&json, "size", is_found, found->symbol.size);
	json_hex_or_null(&json, "runtime_address", is_placed && found->has_runtime,
			 found->runtime.value);
	json_hex_or_null(&json, "file_offset", is_placed && has_file_offset(found->object),
			 found->place.offset.value);
	json_hex_or_null(&json, "link_address", is_placed && found->has_link, found->link.value);
	json_levels(&json, view, scratch);
	json_end_object(&json);
}

/* Assembly has lines but no functions, so the outermost level may take the symbol's name. */
static void name_outermost(const struct lookup_answer *answer, struct source_lines *lines)
{
	struct source_line *outermost = vec_last(&lines->levels);

	outermost->function = outermost->function ?: answer->found.symbol.name;
}

void answer_format(struct text *out, const struct answer_style *style,
		   const struct lookup_answer *answer, struct source_lines *lines,
		   struct text *scratch)
{
	struct answer_view view = {
		.style = style,
		.answer = answer,
		.levels = lines->levels.items,
		.level_count = lines->levels.count,
	};

	if (view.level_count)
		name_outermost(answer, lines);
	if (view.level_count && style->no_inlines) {
		lines->levels.items->function = vec_last(&lines->levels)->function;
		view.level_count = 1;
	}
	if (style->json)
		put_json(out, &view, scratch);
	else
		put_lines_of_text(out, &view);
}
