/*
 * Each copy_*() function parses one construct of a print format and appends it to the copy. It
 * returns false for anything that is not known to be safe.
 */
#include "recording/tracepoint/sanitize.h"

#include "base/limits.h"
#include "recording/tracepoint/format.h"
#include "recording/tracepoint/tokens.h"

/* The kernel's PERF_MAX_TRACE_SIZE less one: no payload is longer. */
#define TRACEPOINT_LENGTH_MASK "8191"

/* The operators that libtraceevent can evaluate while it parses, and those that it cannot. */
#define CONSTANT_OPERATORS "+ - << >> < > <= >= == != & | && ||"
#define OTHER_OPERATORS "* / % ^ ?"

#define LONGEST_WIDTH 3 /* in digits */

struct sanitizer {
	struct format_tokens tokens;
	struct text *copy;
	const struct tracepoint_format *format;
	unsigned depth, operator_count;
	bool needs_constant; /* in the table of __print_flags() or __print_symbolic() */
};

static bool copy_expression(struct sanitizer *sanitizer);
static bool copy_operand(struct sanitizer *sanitizer);

static bool copy_if(struct sanitizer *sanitizer, const char *expected)
{
	if (!slice_is(sanitizer->tokens.current, expected))
		return false;
	tokens_copy(&sanitizer->tokens, sanitizer->copy);
	return true;
}

/* Joins adjacent literals, and escapes tabs, at which some releases end a string. */
static bool copy_string(struct sanitizer *sanitizer)
{
	if (sanitizer->tokens.kind != TOKEN_STRING)
		return false;
	text_put_char(sanitizer->copy, '"');
	while (sanitizer->tokens.kind == TOKEN_STRING) {
		struct slice string = tokens_take(&sanitizer->tokens);

		for (size_t i = 1; i + 1 < string.size; i++)
			if (string.data[i] == '\t')
				text_puts(sanitizer->copy, "\\t");
			else
				text_put_char(sanitizer->copy, string.data[i]);
	}
	text_put_char(sanitizer->copy, '"');
	return true;
}

static bool copy_masked(struct sanitizer *sanitizer)
{
	text_puts(sanitizer->copy, "((");

	bool is_sound = copy_expression(sanitizer);

	text_puts(sanitizer->copy, ") & " TRACEPOINT_LENGTH_MASK ")");
	return is_sound;
}

static const struct tracepoint_field *copy_field_name(struct sanitizer *sanitizer)
{
	if (sanitizer->tokens.kind != TOKEN_WORD || sanitizer->needs_constant)
		return NULL;
	return tracepoint_find_field(sanitizer->format,
				     tokens_copy(&sanitizer->tokens, sanitizer->copy));
}

static bool accept_record(struct format_tokens *tokens)
{
	struct format_tokens ahead = *tokens;
	bool is_enclosed = tokens_accept(&ahead, "(");

	if (!tokens_accept(&ahead, "REC") || (is_enclosed && !tokens_accept(&ahead, ")")) ||
	    !tokens_accept(&ahead, "->"))
		return false;
	*tokens = ahead;
	return true;
}

static bool copy_member(struct sanitizer *sanitizer)
{
	text_puts(sanitizer->copy, "REC->");
	return copy_field_name(sanitizer);
}

/* Copies a call of one of the __get_ macros. */
static bool copy_getter(struct sanitizer *sanitizer)
{
	bool wants_cpu_mask = token_is_among(&sanitizer->tokens, "__get_cpumask __get_rel_cpumask");
	bool wants_length = slice_is(sanitizer->tokens.current, "__get_dynamic_array_len");

	tokens_copy(&sanitizer->tokens, sanitizer->copy);

	const struct tracepoint_field *field =
		copy_if(sanitizer, "(") ? copy_field_name(sanitizer) : NULL;

	/* libtraceevent follows NULL for the length of a relative field. */
	return field && field->placement != TRACEPOINT_INLINE && !field->is_common &&
	       (tracepoint_is_cpu_mask(field) || !wants_cpu_mask) &&
	       (field->placement != TRACEPOINT_REL_LOC || !wants_length) && copy_if(sanitizer, ")");
}

static bool copy_array(struct sanitizer *sanitizer)
{
	if (token_is_among(&sanitizer->tokens, "__get_dynamic_array __get_rel_dynamic_array"))
		return copy_getter(sanitizer);
	return accept_record(&sanitizer->tokens) && copy_member(sanitizer);
}

/* After a sign, libtraceevent would take the closing brace for an operator. */
static bool copy_table_entry(struct sanitizer *sanitizer)
{
	return copy_expression(sanitizer) && copy_if(sanitizer, ",") &&
	       !token_is_among(&sanitizer->tokens, "+ - ~") && copy_operand(sanitizer) &&
	       copy_if(sanitizer, "}");
}

static bool copy_table(struct sanitizer *sanitizer)
{
	if (!slice_is(sanitizer->tokens.current, ","))
		return false;
	sanitizer->needs_constant = true;
	while (copy_if(sanitizer, ",") && copy_if(sanitizer, "{"))
		if (!copy_table_entry(sanitizer))
			return false;
	sanitizer->needs_constant = false;
	return true;
}

/* Copies a call of one of the __print_ macros. */
static bool copy_printer(struct sanitizer *sanitizer)
{
	struct slice name = sanitizer->tokens.current;
	bool is_sound;

	tokens_copy(&sanitizer->tokens, sanitizer->copy);
	if (sanitizer->needs_constant || !copy_if(sanitizer, "("))
		return false;
	if (slice_is(name, "__print_symbolic"))
		is_sound = copy_expression(sanitizer) && copy_table(sanitizer);
	else if (slice_is(name, "__print_flags"))
		is_sound = copy_expression(sanitizer) && copy_if(sanitizer, ",") &&
			   copy_string(sanitizer) && copy_table(sanitizer);
	else
		is_sound = copy_array(sanitizer) && copy_if(sanitizer, ",") &&
			   copy_masked(sanitizer) &&
			   (!slice_is(name, "__print_array") ||
			    (copy_if(sanitizer, ",") && copy_masked(sanitizer)));
	return is_sound && copy_if(sanitizer, ")");
}

/* Writes the number, because the types that libtraceevent knows differ between releases. */
static bool copy_size(struct sanitizer *sanitizer)
{
	struct format_tokens *tokens = &sanitizer->tokens;

	if (!tokens_accept(tokens, "("))
		return false;
	tokens_accept(tokens, "unsigned");
	if (tokens_accept(tokens, "long")) {
		text_puts(sanitizer->copy, tokens_accept(tokens, "long") ? "8 " : "sizeof(long) ");
		return tokens_accept(tokens, ")");
	}

	unsigned size = tracepoint_type_size(tokens_take(tokens));

	text_printf(sanitizer->copy, "%u ", size);
	return size && tokens_accept(tokens, ")");
}

static bool copy_expectation(struct sanitizer *sanitizer)
{
	struct format_tokens *tokens = &sanitizer->tokens;

	return copy_if(sanitizer, "(") && copy_expression(sanitizer) &&
	       tokens_accept(tokens, ",") &&
	       (tokens_accept(tokens, "0") || tokens_accept(tokens, "1")) &&
	       copy_if(sanitizer, ")");
}

static bool is_plain_word(const struct format_tokens *tokens)
{
	return tokens->kind == TOKEN_WORD && !slice_is(tokens->current, "REC");
}

static bool begins_cast(struct format_tokens ahead)
{
	if (!tokens_accept(&ahead, "(") || !is_plain_word(&ahead))
		return false;
	while (is_plain_word(&ahead))
		tokens_take(&ahead);
	tokens_accept(&ahead, "*");
	return tokens_accept(&ahead, ")") &&
	       (slice_is(ahead.current, "(") || ahead.kind == TOKEN_WORD ||
		ahead.kind == TOKEN_STRING || ahead.kind == TOKEN_CHARACTER);
}

static bool copy_cast(struct sanitizer *sanitizer)
{
	while (!copy_if(sanitizer, ")"))
		tokens_copy(&sanitizer->tokens, sanitizer->copy);
	return copy_operand(sanitizer);
}

/* Encloses what was copied since `start` with its index: some operators crash on a bare one. */
static bool copy_any_index(struct sanitizer *sanitizer, size_t start)
{
	struct text *copy = sanitizer->copy;

	if (!copy_if(sanitizer, "["))
		return true;
	if (sanitizer->needs_constant || !copy_masked(sanitizer) || !copy_if(sanitizer, "]"))
		return false;
	text_puts(copy, ") ");
	if (!copy->failed) {
		memmove(copy->data + start + 1, copy->data + start, copy->size - start - 1);
		copy->data[start] = '(';
	}
	return true;
}

static bool copy_word(struct sanitizer *sanitizer)
{
	struct format_tokens *tokens = &sanitizer->tokens;

	if (token_is_among(tokens, "__get_str __get_rel_str __get_bitmask __get_rel_bitmask "
				   "__get_cpumask __get_rel_cpumask __get_sockaddr "
				   "__get_dynamic_array __get_rel_dynamic_array "
				   "__get_dynamic_array_len"))
		return copy_getter(sanitizer);
	if (token_is_among(tokens, "__print_flags __print_symbolic __print_hex __print_hex_str "
				   "__print_array"))
		return copy_printer(sanitizer);
	if (tokens_accept(tokens, "sizeof"))
		return copy_size(sanitizer);
	if (tokens_accept(tokens, "__builtin_expect"))
		return copy_expectation(sanitizer);
	if (!is_plain_word(tokens))
		return false;
	/* In `(unsigned long)-1` the type is an operand to libtraceevent, worth zero. */
	while (is_plain_word(tokens))
		tokens_copy(&sanitizer->tokens, sanitizer->copy);
	return true;
}

static bool copy_nested_operand(struct sanitizer *sanitizer)
{
	struct format_tokens *tokens = &sanitizer->tokens;
	size_t start = sanitizer->copy->size;

	if (accept_record(tokens))
		return copy_member(sanitizer) && copy_any_index(sanitizer, start);
	if (begins_cast(*tokens))
		return copy_cast(sanitizer);
	if (copy_if(sanitizer, "("))
		return copy_expression(sanitizer) && copy_if(sanitizer, ")") &&
		       copy_any_index(sanitizer, start);
	if (token_is_among(tokens, sanitizer->needs_constant ? "+ - ~" : "+ - ~ !")) {
		tokens_copy(&sanitizer->tokens, sanitizer->copy);
		return copy_operand(sanitizer);
	}
	if (tokens->kind == TOKEN_CHARACTER) {
		tokens_copy(&sanitizer->tokens, sanitizer->copy);
		return true;
	}
	return copy_string(sanitizer) || copy_word(sanitizer);
}

static bool copy_operand(struct sanitizer *sanitizer)
{
	bool is_sound =
		++sanitizer->depth <= LIMIT_TRACEPOINT_NESTING && copy_nested_operand(sanitizer);

	sanitizer->depth--;
	return is_sound;
}

/* A divisor must be a non-zero number. libtraceevent reads `a / 2 * 0` as `a / (2 * 0)`. */
static bool copy_divisor(struct sanitizer *sanitizer)
{
	struct format_tokens *tokens = &sanitizer->tokens;

	if (tokens_accept(tokens, "sizeof")) {
		if (!copy_size(sanitizer))
			return false;
	} else {
		if (tokens->kind != TOKEN_WORD || *tokens->current.data < '1' ||
		    *tokens->current.data > '9')
			return false;
		tokens_copy(&sanitizer->tokens, sanitizer->copy);
	}
	return !token_is_among(tokens, "* / %");
}

static bool copy_right_side(struct sanitizer *sanitizer)
{
	if (copy_if(sanitizer, "/") || copy_if(sanitizer, "%"))
		return copy_divisor(sanitizer);
	if (!copy_if(sanitizer, "?")) {
		tokens_copy(&sanitizer->tokens, sanitizer->copy);
		return copy_operand(sanitizer);
	}
	return copy_expression(sanitizer) && copy_if(sanitizer, ":") && copy_operand(sanitizer);
}

static bool copy_expression(struct sanitizer *sanitizer)
{
	if (!copy_operand(sanitizer))
		return false;
	while (token_is_among(&sanitizer->tokens, CONSTANT_OPERATORS) ||
	       (!sanitizer->needs_constant && token_is_among(&sanitizer->tokens, OTHER_OPERATORS)))
		if (++sanitizer->operator_count > LIMIT_TRACEPOINT_OPERATORS ||
		    !copy_right_side(sanitizer))
			return false;
	return true;
}

/* The arguments that a format string takes, and which of them are the value of a `*`. */
struct print_conversions {
	bool is_width[2 * LIMIT_TRACEPOINT_FIELDS];
	size_t count;
};

/* Skips those of `characters` that come next, up to `most` of them. */
static size_t skip(const char **next, const char *characters, size_t most)
{
	size_t count = MIN(strspn(*next, characters), most);

	*next += count;
	return count;
}

/* Skips a width or a precision, and returns how many arguments that takes. */
static size_t skip_width(const char **next)
{
	return skip(next, "0123456789", LONGEST_WIDTH) ? 0 : skip(next, "*", 1);
}

/* `next` follows a percent sign, and is left after the conversion. */
static bool scan_conversion(const char **next, struct print_conversions *conversions)
{
	skip(next, "-+#0", 4);

	size_t stars = skip_width(next);

	if (skip(next, ".", 1))
		stars += skip_width(next);

	bool has_size = skip(next, "l", 2) || skip(next, "h", 2) || skip(next, "LzZ", 1);

	if (stars > 1 || !skip(next, has_size ? "diuoxX" : "diuoxXcsp", 1) ||
	    conversions->count + 2 > ARRAY_SIZE(conversions->is_width))
		return false;
	conversions->is_width[conversions->count] = stars;
	conversions->count += 1 + stars;
	return true;
}

static bool scan_conversions(const char *string, struct print_conversions *conversions)
{
	for (const char *next = string; (next = strchr(next, '%'));) {
		next++;
		if (!skip(&next, "%", 1) && !scan_conversion(&next, conversions))
			return false;
	}
	return true;
}

static bool copy_print_format(const struct tracepoint_format *format, struct text *copy)
{
	struct sanitizer sanitizer = { tokens_over(format->print_format), copy, format };
	struct print_conversions conversions = { 0 };
	size_t start = copy->size, count = 0;

	if (!copy_string(&sanitizer))
		return false;

	const char *copied = text_string(copy);

	if (copy->failed || !scan_conversions(copied + start, &conversions))
		return false;
	for (; copy_if(&sanitizer, ","); count++) {
		bool is_width = count < conversions.count && conversions.is_width[count];

		if (!(is_width ? copy_masked(&sanitizer) : copy_expression(&sanitizer)))
			return false;
	}
	text_put_char(copy, '\n');
	return sanitizer.tokens.kind == TOKEN_END && count >= conversions.count;
}

/* A blank line ends the common fields, and another the event's own. */
static void put_fields(const struct tracepoint_format *format, bool are_common, struct text *copy)
{
	for (size_t i = 0; i < format->field_count; i++) {
		const struct tracepoint_field *field = &format->fields[i];

		if (field->is_common == are_common)
			text_printf(copy, "field:%s; offset:%u; size:%u; signed:%d;\n",
				    field->declaration, field->offset, field->size,
				    field->is_signed);
	}
	text_put_char(copy, '\n');
}

bool tracepoint_sanitize(const struct tracepoint_format *format, struct text *copy)
{
	text_printf(copy, "name: event\nID: %u\nformat:\n", format->id);
	put_fields(format, true, copy);
	put_fields(format, false, copy);
	text_puts(copy, "print fmt: ");

	size_t head_size = copy->size;

	if (copy_print_format(format, copy))
		return true;
	copy->size = head_size;
	text_puts(copy, "\"\"\n");
	return false;
}
