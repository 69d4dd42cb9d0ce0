#include "output/data_layout.h"

#include <inttypes.h>

#include "output/color.h"

enum {
	LAYOUT_NUMBER_WIDTH = 11,
	LAYOUT_INDENT = 4,
};

/* One row of a layout: the type itself, or a member at any depth. */
struct layout_row {
	const struct data_type *type;
	const struct type_member *member; /* NULL for the type itself */
	uint64_t bit_offset, key;
	const struct weight *weights; /* NULL without samples */
	unsigned depth;
};

struct layout_printer {
	struct text *text;
	const struct sampled_type *sampled;
	const struct annotation_style *style;
	uint64_t line_size, next_line;
};

/* Returns the struct whose members a row opens: that of one with samples, or without a name. */
static const struct data_type *opened_type(const struct layout_row *row)
{
	const struct data_type *type = type_without_aliases(row->type);

	while (type->kind == TYPE_ARRAY)
		type = type_without_aliases(type->inner);
	return type->member_count && (row->weights ||
				      (row->member && !row->member->name && row->depth <= 2))
		       ? type
		       : NULL;
}

static struct layout_row row_of_member(const struct sampled_type *sampled,
				       const struct layout_row *outer,
				       const struct type_member *member)
{
	uint64_t key = field_key(outer->key, member);

	return (struct layout_row){ member->type,
				    member,
				    outer->bit_offset + member->bit_offset,
				    key,
				    table_get(&sampled->fields, key),
				    outer->depth + 1 };
}

static struct layout_row row_of_type(const struct sampled_type *sampled)
{
	return (struct layout_row){ sampled->type, .weights = sampled->totals };
}

static int weights_width(const struct annotation_style *style)
{
	return annotation_column_width(style) * (int)style->event_count;
}

static void put_indent(const struct layout_printer *printer, unsigned depth)
{
	text_repeat(printer->text, ' ',
		    (size_t)weights_width(printer->style) + 2 * LAYOUT_NUMBER_WIDTH + 2 +
			    LAYOUT_INDENT * depth);
}

/* The members of a union begin again at its start, so a line is marked only when first reached. */
static void put_cache_line(struct layout_printer *printer, const struct layout_row *row)
{
	uint64_t line = row->bit_offset / 8 / printer->line_size;

	if (!row->member || line < printer->next_line)
		return;
	put_indent(printer, row->depth);
	text_printf(printer->text, "/* cache line %" PRIu64 " */\n", line);
	printer->next_line = line + 1;
}

/* Writes "long pad[5]" for a member of the type "long[5]". */
static void put_declaration(struct text *text, const struct layout_row *row)
{
	const char *type = row->type->name, *name = row->member ? row->member->name : NULL;
	const struct data_type *element = row->type;

	while (name && element->kind == TYPE_ARRAY)
		element = element->inner;

	size_t length = MIN(strlen(element->name), strlen(type));

	text_put(text, type, length);
	if (name)
		text_printf(text, "%s%s%s", ends_with(element->name, "*") ? "" : " ", name,
			    type + length);
	if (row->member && row->member->bit_size)
		text_printf(text, ":%u", row->member->bit_size);
}

static void put_row(struct layout_printer *printer, const struct layout_row *row)
{
	const struct data_type *opened = opened_type(row);
	struct text *text = printer->text;

	put_cache_line(printer, row);
	annotation_put_weights(text, printer->style, printer->style->measure, row->weights,
			       printer->sampled->totals);
	text_printf(text, "%#*" PRIx64 "%#*" PRIx64 "  ", LAYOUT_NUMBER_WIDTH, row->bit_offset / 8,
		    LAYOUT_NUMBER_WIDTH,
		    row->member && row->member->bit_size
			    ? (row->bit_offset % 8 + row->member->bit_size + 7) / 8
			    : row->type->size);
	text_repeat(text, ' ', (size_t)LAYOUT_INDENT * row->depth);
	put_declaration(text, row);
	text_puts(text, opened ? " {\n" : ";\n");
	if (!opened)
		return;
	for (size_t i = 0; i < opened->member_count; i++) {
		struct layout_row inner = row_of_member(printer->sampled, row, &opened->members[i]);

		put_row(printer, &inner);
	}
	put_indent(printer, row->depth);
	text_puts(text, "};\n");
}

void data_layout_put_text(struct text *text, const struct sampled_type *type,
			  const struct annotation_style *style)
{
	struct layout_printer printer = {
		text, type, style, recording_cache_line(session_info(style->profile->session))
	};
	struct layout_row row = row_of_type(type);
	uint64_t samples = 0;

	for (size_t i = 0; i < style->event_count; i++)
		samples += type->totals[style->events[i]->index].samples;
	text_printf(text, "Annotate type: '%s' in %s%s (%" PRIu64 " samples):\n", type->type->name,
		    function_object_name(type->function), object_build_tag(type->function->object),
		    samples);
	text_repeat(text, '=', 76);
	text_printf(text, "\n%*s%*s%*s  field\n", weights_width(style),
		    annotation_measure_name(style), LAYOUT_NUMBER_WIDTH, "offset",
		    LAYOUT_NUMBER_WIDTH, "size");
	put_row(&printer, &row);
	text_put_char(text, '\n');
}

void put_skid_note(struct text *text, const struct event *event)
{
	if (event->skids)
		text_printf(
			text,
			"# '%s' is not precise: each sample is charged to the access just before "
			"it in its block\n",
			event->name);
}

static const struct {
	enum access_kind kind;
	const char *words, *key;
} kinds[] = {
	{ ACCESS_TYPED, "have a type", "typed" },
	{ ACCESS_STACK, "stack operations", "stack" },
	{ ACCESS_CANARY, "stack canary", "canary" },
	{ ACCESS_NONE, "no memory access", "no_access" },
	{ ACCESS_UNKNOWN, "not known", "unknown" },
};

void data_profile_put_summary(struct text *text, const struct data_profile *data,
			      const struct annotation_style *style)
{
	for (size_t i = 0; i < style->event_count; i++) {
		const struct event *event = style->events[i];

		text_printf(text, "# Samples of '%s'", event->name);
		for (size_t k = 0; k < ARRAY_SIZE(kinds); k++)
			text_printf(text, "%s%" PRIu64 " %s", k ? ", " : ": ",
				    data->by_kind[kinds[k].kind][event->index].samples,
				    kinds[k].words);
		text_put_char(text, '\n');
		put_skid_note(text, event);
	}
	text_put_char(text, '\n');
}

void data_profile_put_json(struct json *json, const struct data_profile *data,
			   const struct annotation_style *style)
{
	json_begin_array(json, "charged_to_access_before");
	for (size_t i = 0; i < style->event_count; i++)
		json_bool(json, NULL, style->events[i]->skids);
	json_end_array(json);
	for (size_t k = 0; k < ARRAY_SIZE(kinds); k++) {
		json_begin_object(json, kinds[k].key);
		annotation_put_counts(json, style, data->by_kind[kinds[k].kind]);
		json_end_object(json);
	}
}

static void put_json_row(struct json *json, const struct layout_printer *printer,
			 const struct layout_row *row)
{
	const struct data_type *opened = opened_type(row);

	json_string(json, "type", row->type->name);
	json_unsigned(json, "size", row->type->size);
	annotation_put_counts(json, printer->style, row->weights);
	if (!opened)
		return;
	json_begin_array(json, "fields");
	for (size_t i = 0; i < opened->member_count; i++) {
		struct layout_row inner = row_of_member(printer->sampled, row, &opened->members[i]);

		json_begin_object(json, NULL);
		json_string(json, "name", inner.member->name);
		json_unsigned(json, "offset", inner.bit_offset / 8);
		json_unsigned(json, "cache_line", inner.bit_offset / 8 / printer->line_size);
		if (inner.member->bit_size) {
			json_unsigned(json, "bit_offset", inner.bit_offset % 8);
			json_unsigned(json, "bit_size", inner.member->bit_size);
		}
		put_json_row(json, printer, &inner);
		json_end_object(json);
	}
	json_end_array(json);
}

void data_layout_put_json(struct json *json, const struct sampled_type *type,
			  const struct annotation_style *style)
{
	struct layout_printer printer = {
		NULL, type, style, recording_cache_line(session_info(style->profile->session))
	};
	struct layout_row row = row_of_type(type);

	json_begin_object(json, NULL);
	json_string(json, "object", function_object_name(type->function));
	put_json_row(json, &printer, &row);
	json_end_object(json);
}
