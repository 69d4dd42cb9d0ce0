#include "recording/tracepoint/format.h"

#include "base/cursor.h"
#include "base/limits.h"
#include "recording/tracepoint/tokens.h"

struct format_parser {
	struct format_tokens tokens;
	const struct tracing_data *tracing;
	struct arena *arena;
	VEC(struct tracepoint_field) fields;
	struct text declaration; /* of the field being parsed */
	bool is_damaged;
};

/* What a field's C declaration says. */
struct field_declaration {
	struct slice name;
	struct slice type; /* the type's last word, or "*" */
	uint64_t length;   /* of an array, if it is given as a plain number */
	unsigned long_count;
	bool is_unsigned, is_array;
};

uint8_t tracepoint_type_size(struct slice type)
{
	static const char *const types_by_size[] = { [1] = "char u8 s8 __u8",
						     [2] = "short u16 s16 __u16",
						     [4] = "int u32 s32 __u32",
						     [8] = "u64 s64 __u64" };

	for (size_t size = 1; size < ARRAY_SIZE(types_by_size); size *= 2)
		if (slice_is_among(type, types_by_size[size]))
			return (uint8_t)size;
	return 0;
}

static bool accept_label(struct format_tokens *tokens, const char *label)
{
	return tokens_accept(tokens, label) && tokens_accept(tokens, ":");
}

static bool take_number(struct format_tokens *tokens, const char *label, uint16_t *number)
{
	uint64_t value;

	if (!accept_label(tokens, label))
		return false;

	struct slice digits = tokens_take(tokens);

	if (!scan_decimal(&digits, &value) || value > UINT16_MAX)
		return false;
	*number = (uint16_t)value;
	tokens_accept(tokens, ";");
	return true;
}

static void skip_attribute(struct format_tokens *tokens)
{
	size_t depth = 0;

	do {
		struct slice token = tokens_take(tokens);

		depth += slice_is(token, "(");
		depth -= slice_is(token, ")");
	} while (depth && tokens->current.size);
}

/* Older kernels leave a macro or an expression between the brackets. */
static bool parse_brackets(struct format_parser *parser, struct field_declaration *declared)
{
	struct format_tokens *tokens = &parser->tokens;

	tokens_copy(tokens, &parser->declaration);

	struct slice first = tokens->current;

	if (!slice_is(tokens_over(tokens->rest).current, "]") ||
	    !scan_decimal(&first, &declared->length))
		declared->length = 0;
	while (tokens->kind == TOKEN_WORD || token_is_among(tokens, "( ) + - * / << >> > < ? :"))
		tokens_copy(tokens, &parser->declaration);
	return slice_is(tokens_copy(tokens, &parser->declaration), "]");
}

/* Takes a word as the field's name, which shows that the word before it was part of the type. */
static void take_name(struct format_parser *parser, struct field_declaration *declared)
{
	declared->type = declared->name;
	declared->long_count += slice_is(declared->type, "long");
	declared->is_unsigned |= slice_is(declared->type, "unsigned");
	declared->name = tokens_copy(&parser->tokens, &parser->declaration);
}

/* "TYPE NAME", "TYPE NAME[SIZE]" or "TYPE[] NAME". */
static bool parse_declaration(struct format_parser *parser, struct field_declaration *declared)
{
	struct format_tokens *tokens = &parser->tokens;

	parser->declaration.size = 0;
	while (tokens->kind == TOKEN_WORD ||
	       (declared->name.size && slice_is(tokens->current, "*")))
		if (tokens_accept(tokens, "__attribute__"))
			skip_attribute(tokens);
		else
			take_name(parser, declared);
	if (!declared->type.size)
		return false;
	declared->is_array = slice_is(tokens->current, "[");
	if (declared->is_array && !parse_brackets(parser, declared))
		return false;
	if (tokens->kind == TOKEN_WORD)
		take_name(parser, declared);
	return !slice_is(declared->name, "*") && tokens_accept(tokens, ";");
}

static bool is_integer_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* Returns 0 if neither the array's length nor its type tells. */
static uint8_t array_element_size(const struct tracepoint_field *field,
				  const struct field_declaration *declared, uint8_t long_size)
{
	if (field->placement == TRACEPOINT_INLINE && declared->length &&
	    field->size % declared->length == 0 && is_integer_size(field->size / declared->length))
		return (uint8_t)(field->size / declared->length);
	if (field->is_pointer || declared->long_count == 1)
		return long_size;
	return declared->long_count ? sizeof(uint64_t) : tracepoint_type_size(declared->type);
}

static void deduce_type(struct tracepoint_field *field, const struct field_declaration *declared,
			uint8_t long_size)
{
	bool is_array = declared->is_array || field->placement != TRACEPOINT_INLINE;

	field->is_pointer = slice_is(declared->type, "*");
	if (!is_array && is_integer_size(field->size)) {
		field->kind = TRACEPOINT_INTEGER;
		field->element_size = (uint8_t)field->size;
		if (field->size >= sizeof(uint32_t) && !field->is_swapped)
			field->word_size = field->element_size;
		return;
	}
	field->kind = slice_is(declared->type, "char") && !declared->is_unsigned ? TRACEPOINT_STRING
										 : TRACEPOINT_ARRAY;
	field->element_size = array_element_size(field, declared, long_size) ?: 1;
}

/* Matches prefixes, as libtraceevent does, so that both take the same fields for dynamic ones. */
static enum tracepoint_placement placement_of(struct slice first_word)
{
	return slice_starts_with(first_word, "__data_loc")  ? TRACEPOINT_DATA_LOC
	       : slice_starts_with(first_word, "__rel_loc") ? TRACEPOINT_REL_LOC
							    : TRACEPOINT_INLINE;
}

static struct error *parse_field(struct format_parser *parser, bool is_common)
{
	struct format_tokens *tokens = &parser->tokens;
	struct field_declaration declared = { 0 };
	struct tracepoint_field field = {
		.is_common = is_common,
		.is_swapped = parser->tracing->is_big_endian != HOST_IS_BIG_ENDIAN,
	};
	uint16_t is_signed = 0;

	parser->is_damaged =
		parser->fields.count == LIMIT_TRACEPOINT_FIELDS ||
		!parse_declaration(parser, &declared) ||
		!take_number(tokens, "offset", &field.offset) ||
		!take_number(tokens, "size", &field.size) ||
		(slice_is(tokens->current, "signed") && !take_number(tokens, "signed", &is_signed));

	const char *declaration = text_string(&parser->declaration);

	TRY(text_error(&parser->declaration));
	field.placement = placement_of(slice_of(declaration));
	parser->is_damaged |=
		field.placement != TRACEPOINT_INLINE && field.size != sizeof(uint32_t);
	if (parser->is_damaged)
		return NULL;
	field.name = TRY_ALLOC(arena_string(parser->arena, declared.name.data, declared.name.size));
	field.declaration = TRY_ALLOC(arena_strdup(parser->arena, declaration));
	field.is_signed = is_signed;
	deduce_type(&field, &declared, parser->tracing->long_size);
	return vec_push(&parser->fields, field);
}

/* A blank line ends the common fields, and another the event's own. */
static struct error *parse_fields(struct format_parser *parser, bool are_common)
{
	struct format_tokens *tokens = &parser->tokens;

	while (!parser->is_damaged && accept_label(tokens, "field")) {
		const char *start = tokens->current.data;

		TRY(parse_field(parser, are_common));
		if (memmem(start, (size_t)(tokens->current.data - start), "\n\n", 2))
			break;
	}
	return NULL;
}

static void format_parser_free(struct format_parser *parser)
{
	vec_free(&parser->fields);
	text_free(&parser->declaration);
}

struct error *tracepoint_format_parse(const struct tracing_data *tracing,
				      const struct format_file *file, struct arena *arena,
				      const struct tracepoint_format **result)
{
	AUTO(format_parser_free)
	struct format_parser parser = { tokens_over(file->body), tracing, arena };
	struct format_tokens *tokens = &parser.tokens;

	*result = NULL;
	parser.is_damaged = !file->name.size || file->id > UINT16_MAX ||
			    file->size > LIMIT_TRACEPOINT_FORMAT || !accept_label(tokens, "format");
	TRY(parse_fields(&parser, true));
	TRY(parse_fields(&parser, false));
	if (parser.is_damaged)
		return NULL;

	struct tracepoint_format *format = TRY_ALLOC(arena_new(arena, struct tracepoint_format));

	format->id = (uint16_t)file->id;
	format->field_count = parser.fields.count;
	format->fields = TRY_ALLOC(arena_copy(arena, parser.fields.items,
					      parser.fields.count * sizeof(*format->fields)));
	if (tokens_accept(tokens, "print") && tokens_accept(tokens, "fmt") &&
	    slice_is(tokens->current, ":"))
		format->print_format = tokens->rest;
	*result = format;
	return NULL;
}
