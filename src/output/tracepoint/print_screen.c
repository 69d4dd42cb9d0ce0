/* The second half of the screen: a print format's string, and the expressions that follow it. */
#include "base/limits.h"
#include "output/tracepoint/screen.h"
#include "output/tracepoint/tokens.h"

/* Those that libtraceevent can work out while it parses, and the rest. */
#define CONSTANT_OPERATORS "+ - << >> < > <= >= == != & | && ||"
#define OTHER_OPERATORS "* / % ^ ?"

#define LONGEST_WIDTH 3 /* in digits */

struct screen {
	struct tokens tokens;
	struct text *copy;
	const struct declared_field *fields;
	size_t field_count;
	unsigned depth, operator_count;
	bool needs_constant; /* in the table of __print_flags() or __print_symbolic() */
};

static bool copy_expression(struct screen *screen);
static bool copy_operand(struct screen *screen);

static bool copy_if(struct screen *screen, const char *expected)
{
	if (!slice_is(screen->tokens.current, expected))
		return false;
	tokens_copy(&screen->tokens, screen->copy);
	return true;
}

/* Joins neighbours. Some releases end a string at a tab. */
static bool copy_string(struct screen *screen)
{
	if (screen->tokens.kind != TOKEN_STRING)
		return false;
	text_put_char(screen->copy, '"');
	while (screen->tokens.kind == TOKEN_STRING) {
		struct slice string = tokens_take(&screen->tokens);

		for (size_t i = 1; i + 1 < string.size; i++)
			if (string.data[i] == '\t')
				text_puts(screen->copy, "\\t");
			else
				text_put_char(screen->copy, string.data[i]);
	}
	text_put_char(screen->copy, '"');
	return true;
}

static bool copy_masked(struct screen *screen)
{
	text_puts(screen->copy, "((");

	bool is_sound = copy_expression(screen);

	text_puts(screen->copy, ") & " TRACEPOINT_LENGTH_MASK ")");
	return is_sound;
}

static const struct declared_field *copy_field_name(struct screen *screen)
{
	if (screen->tokens.kind != TOKEN_WORD || screen->needs_constant)
		return NULL;
	for (size_t i = 0; i < screen->field_count; i++)
		if (slices_equal(screen->fields[i].name, screen->tokens.current)) {
			tokens_copy(&screen->tokens, screen->copy);
			return &screen->fields[i];
		}
	return NULL;
}

static bool accept_record(struct tokens *tokens)
{
	struct tokens ahead = *tokens;
	bool is_enclosed = tokens_accept(&ahead, "(");

	if (!tokens_accept(&ahead, "REC") || (is_enclosed && !tokens_accept(&ahead, ")")) ||
	    !tokens_accept(&ahead, "->"))
		return false;
	*tokens = ahead;
	return true;
}

static bool copy_member(struct screen *screen)
{
	text_puts(screen->copy, "REC->");
	return copy_field_name(screen);
}

/* One of the __get_ macros. */
static bool copy_getter(struct screen *screen)
{
	bool wants_cpu_mask = token_is_among(&screen->tokens, "__get_cpumask __get_rel_cpumask");
	bool wants_length = slice_is(screen->tokens.current, "__get_dynamic_array_len");

	tokens_copy(&screen->tokens, screen->copy);

	const struct declared_field *field = copy_if(screen, "(") ? copy_field_name(screen) : NULL;

	/* libtraceevent follows NULL for the length of a relative field. */
	return field && field->is_dynamic && !field->is_common &&
	       (field->is_cpu_mask || !wants_cpu_mask) && (!field->is_relative || !wants_length) &&
	       copy_if(screen, ")");
}

static bool copy_array(struct screen *screen)
{
	if (token_is_among(&screen->tokens, "__get_dynamic_array __get_rel_dynamic_array"))
		return copy_getter(screen);
	return accept_record(&screen->tokens) && copy_member(screen);
}

/* After a sign, libtraceevent would take the closing brace for an operator. */
static bool copy_table_entry(struct screen *screen)
{
	return copy_expression(screen) && copy_if(screen, ",") &&
	       !token_is_among(&screen->tokens, "+ - ~") && copy_operand(screen) &&
	       copy_if(screen, "}");
}

static bool copy_table(struct screen *screen)
{
	if (!slice_is(screen->tokens.current, ","))
		return false;
	screen->needs_constant = true;
	while (copy_if(screen, ",") && copy_if(screen, "{"))
		if (!copy_table_entry(screen))
			return false;
	screen->needs_constant = false;
	return true;
}

/* One of the __print_ macros. */
static bool copy_printer(struct screen *screen)
{
	struct slice name = screen->tokens.current;
	bool is_sound;

	tokens_copy(&screen->tokens, screen->copy);
	if (screen->needs_constant || !copy_if(screen, "("))
		return false;
	if (slice_is(name, "__print_symbolic"))
		is_sound = copy_expression(screen) && copy_table(screen);
	else if (slice_is(name, "__print_flags"))
		is_sound = copy_expression(screen) && copy_if(screen, ",") && copy_string(screen) &&
			   copy_table(screen);
	else
		is_sound = copy_array(screen) && copy_if(screen, ",") && copy_masked(screen) &&
			   (!slice_is(name, "__print_array") ||
			    (copy_if(screen, ",") && copy_masked(screen)));
	return is_sound && copy_if(screen, ")");
}

/* Writes the number, because the types that libtraceevent knows differ between releases. */
static bool copy_size(struct screen *screen)
{
	static const char *const types_by_size[] = { [1] = "char u8 s8 __u8",
						     [2] = "short u16 s16 __u16",
						     [4] = "int u32 s32 __u32",
						     [8] = "u64 s64 __u64" };
	struct tokens *tokens = &screen->tokens;

	if (!tokens_accept(tokens, "("))
		return false;
	tokens_accept(tokens, "unsigned");
	if (tokens_accept(tokens, "long")) {
		text_puts(screen->copy, tokens_accept(tokens, "long") ? "8 " : "sizeof(long) ");
		return tokens_accept(tokens, ")");
	}
	for (unsigned size = 1; size < ARRAY_SIZE(types_by_size); size *= 2)
		if (token_is_among(tokens, types_by_size[size])) {
			text_printf(screen->copy, "%u ", size);
			tokens_take(tokens);
			return tokens_accept(tokens, ")");
		}
	return false;
}

static bool copy_expectation(struct screen *screen)
{
	struct tokens *tokens = &screen->tokens;

	return copy_if(screen, "(") && copy_expression(screen) && tokens_accept(tokens, ",") &&
	       (tokens_accept(tokens, "0") || tokens_accept(tokens, "1")) && copy_if(screen, ")");
}

static bool is_plain_word(const struct tokens *tokens)
{
	return tokens->kind == TOKEN_WORD && !slice_is(tokens->current, "REC");
}

static bool begins_cast(struct tokens ahead)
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

static bool copy_cast(struct screen *screen)
{
	while (!copy_if(screen, ")"))
		tokens_copy(&screen->tokens, screen->copy);
	return copy_operand(screen);
}

/* Encloses what was copied since `start` with its index: some operators crash on a bare one. */
static bool copy_any_index(struct screen *screen, size_t start)
{
	struct text *copy = screen->copy;

	if (!copy_if(screen, "["))
		return true;
	if (screen->needs_constant || !copy_masked(screen) || !copy_if(screen, "]"))
		return false;
	text_puts(copy, ") ");
	if (!copy->failed) {
		memmove(copy->data + start + 1, copy->data + start, copy->size - start - 1);
		copy->data[start] = '(';
	}
	return true;
}

static bool copy_word(struct screen *screen)
{
	struct tokens *tokens = &screen->tokens;

	if (token_is_among(tokens, "__get_str __get_rel_str __get_bitmask __get_rel_bitmask "
				   "__get_cpumask __get_rel_cpumask __get_sockaddr "
				   "__get_dynamic_array __get_rel_dynamic_array "
				   "__get_dynamic_array_len"))
		return copy_getter(screen);
	if (token_is_among(tokens, "__print_flags __print_symbolic __print_hex __print_hex_str "
				   "__print_array"))
		return copy_printer(screen);
	if (tokens_accept(tokens, "sizeof"))
		return copy_size(screen);
	if (tokens_accept(tokens, "__builtin_expect"))
		return copy_expectation(screen);
	if (!is_plain_word(tokens))
		return false;
	/* In `(unsigned long)-1` the type is an operand to libtraceevent, worth zero. */
	while (is_plain_word(tokens))
		tokens_copy(&screen->tokens, screen->copy);
	return true;
}

static bool copy_nested_operand(struct screen *screen)
{
	struct tokens *tokens = &screen->tokens;
	size_t start = screen->copy->size;

	if (accept_record(tokens))
		return copy_member(screen) && copy_any_index(screen, start);
	if (begins_cast(*tokens))
		return copy_cast(screen);
	if (copy_if(screen, "("))
		return copy_expression(screen) && copy_if(screen, ")") &&
		       copy_any_index(screen, start);
	if (token_is_among(tokens, screen->needs_constant ? "+ - ~" : "+ - ~ !")) {
		tokens_copy(&screen->tokens, screen->copy);
		return copy_operand(screen);
	}
	if (tokens->kind == TOKEN_CHARACTER) {
		tokens_copy(&screen->tokens, screen->copy);
		return true;
	}
	return copy_string(screen) || copy_word(screen);
}

static bool copy_operand(struct screen *screen)
{
	bool is_sound = ++screen->depth <= LIMIT_TRACEPOINT_NESTING && copy_nested_operand(screen);

	screen->depth--;
	return is_sound;
}

/* Only a number that is not zero. libtraceevent reads `a / 2 * 0` as `a / (2 * 0)`. */
static bool copy_divisor(struct screen *screen)
{
	struct tokens *tokens = &screen->tokens;

	if (tokens_accept(tokens, "sizeof")) {
		if (!copy_size(screen))
			return false;
	} else {
		if (tokens->kind != TOKEN_WORD || *tokens->current.data < '1' ||
		    *tokens->current.data > '9')
			return false;
		tokens_copy(&screen->tokens, screen->copy);
	}
	return !token_is_among(tokens, "* / %");
}

static bool copy_right_side(struct screen *screen)
{
	if (copy_if(screen, "/") || copy_if(screen, "%"))
		return copy_divisor(screen);
	if (!copy_if(screen, "?")) {
		tokens_copy(&screen->tokens, screen->copy);
		return copy_operand(screen);
	}
	return copy_expression(screen) && copy_if(screen, ":") && copy_operand(screen);
}

static bool copy_expression(struct screen *screen)
{
	if (!copy_operand(screen))
		return false;
	while (token_is_among(&screen->tokens, CONSTANT_OPERATORS) ||
	       (!screen->needs_constant && token_is_among(&screen->tokens, OTHER_OPERATORS)))
		if (++screen->operator_count > LIMIT_TRACEPOINT_OPERATORS ||
		    !copy_right_side(screen))
			return false;
	return true;
}

/* Which arguments are the values of a `*`. */
struct conversions {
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

/* Returns how many arguments it takes. */
static size_t skip_width(const char **next)
{
	return skip(next, "0123456789", LONGEST_WIDTH) ? 0 : skip(next, "*", 1);
}

/* `next` follows a percent sign, and is left after the conversion. */
static bool scan_conversion(const char **next, struct conversions *conversions)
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

static bool scan_conversions(const char *string, struct conversions *conversions)
{
	for (const char *next = string; (next = strchr(next, '%'));) {
		next++;
		if (!skip(&next, "%", 1) && !scan_conversion(&next, conversions))
			return false;
	}
	return true;
}

bool screen_print_format(struct slice source, const struct declared_field *fields,
			 size_t field_count, struct text *copy)
{
	struct screen screen = {
		.tokens = tokens_over(source),
		.copy = copy,
		.fields = fields,
		.field_count = field_count,
	};
	struct conversions conversions = { 0 };
	size_t start = copy->size, count = 0;

	if (!copy_string(&screen))
		return false;

	const char *copied = text_string(copy);

	if (copy->failed || !scan_conversions(copied + start, &conversions))
		return false;
	for (; copy_if(&screen, ","); count++) {
		bool is_width = count < conversions.count && conversions.is_width[count];

		if (!(is_width ? copy_masked(&screen) : copy_expression(&screen)))
			return false;
	}
	text_put_char(copy, '\n');
	return screen.tokens.kind == TOKEN_END && count >= conversions.count;
}
