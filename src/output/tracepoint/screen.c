/* The first half of the screen: an event's name, id and fields. */
#include "output/tracepoint/screen.h"

#include "base/limits.h"
#include "output/tracepoint/tokens.h"

struct screen {
	struct tokens tokens;
	struct text *copy;
	struct declared_field fields[LIMIT_TRACEPOINT_FIELDS];
	size_t field_count;
};

static bool accept_label(struct tokens *tokens, const char *label)
{
	return tokens_accept(tokens, label) && tokens_accept(tokens, ":");
}

static bool take_number(struct tokens *tokens, const char *label, unsigned *number)
{
	uint64_t value;

	if (!accept_label(tokens, label))
		return false;

	struct slice digits = tokens_take(tokens);

	if (!scan_decimal(&digits, &value) || value > UINT16_MAX)
		return false;
	*number = (unsigned)value;
	tokens_accept(tokens, ";");
	return true;
}

static void skip_attribute(struct tokens *tokens)
{
	size_t depth = 0;

	do {
		struct slice token = tokens_take(tokens);

		depth += slice_is(token, "(");
		depth -= slice_is(token, ")");
	} while (depth && tokens->current.size);
}

/* Older kernels leave a macro or an expression between the brackets. */
static bool copy_brackets(struct screen *screen)
{
	struct tokens *tokens = &screen->tokens;

	tokens_copy(&screen->tokens, screen->copy);
	while (tokens->kind == TOKEN_WORD || token_is_among(tokens, "( ) + - * / << >> > < ? :"))
		tokens_copy(&screen->tokens, screen->copy);
	return slice_is(tokens_copy(&screen->tokens, screen->copy), "]");
}

/* "TYPE NAME", "TYPE NAME[SIZE]" or "TYPE[] NAME". */
static bool copy_declaration(struct screen *screen, struct declared_field *field)
{
	struct tokens *tokens = &screen->tokens;
	size_t count = 0;

	/* As libtraceevent decides it. */
	field->is_relative = slice_starts_with(tokens->current, "__rel_loc");
	field->is_dynamic = field->is_relative || slice_starts_with(tokens->current, "__data_loc");
	while (tokens->kind == TOKEN_WORD || (count && slice_is(tokens->current, "*"))) {
		if (tokens_accept(tokens, "__attribute__")) {
			skip_attribute(tokens);
			continue;
		}
		field->is_cpu_mask |= slice_is(field->name, TRACEPOINT_CPU_MASK_TYPE);
		field->name = tokens_copy(&screen->tokens, screen->copy);
		count++;
	}
	if (slice_is(tokens->current, "[")) {
		if (!copy_brackets(screen))
			return false;
		if (tokens->kind == TOKEN_WORD)
			field->name = tokens_copy(&screen->tokens, screen->copy);
	}
	return count >= 2 && tokens_accept(tokens, ";");
}

static bool copy_field(struct screen *screen, struct declared_field *field)
{
	struct tokens *tokens = &screen->tokens;
	unsigned offset, size, is_signed = 0;

	text_puts(screen->copy, "field:");
	if (!copy_declaration(screen, field) || !take_number(tokens, "offset", &offset) ||
	    !take_number(tokens, "size", &size) ||
	    (slice_is(tokens->current, "signed") && !take_number(tokens, "signed", &is_signed)))
		return false;
	text_printf(screen->copy, "; offset:%u; size:%u; signed:%u;\n", offset, size, is_signed);
	return !field->is_dynamic || size == sizeof(uint32_t);
}

/* A blank line ends the common fields, and another the event's own. */
static bool copy_fields(struct screen *screen, bool are_common)
{
	struct tokens *tokens = &screen->tokens;

	while (accept_label(tokens, "field")) {
		const char *start = tokens->current.data;

		if (screen->field_count == LIMIT_TRACEPOINT_FIELDS)
			return false;

		struct declared_field *field = &screen->fields[screen->field_count++];

		*field = (struct declared_field){ .is_common = are_common };
		if (!copy_field(screen, field))
			return false;
		if (memmem(start, (size_t)(tokens->current.data - start), "\n\n", 2))
			break;
	}
	text_put_char(screen->copy, '\n');
	return true;
}

static bool copy_head(struct screen *screen)
{
	struct tokens *tokens = &screen->tokens;
	unsigned id;

	if (!accept_label(tokens, "name") || tokens->kind != TOKEN_WORD)
		return false;
	text_puts(screen->copy, "name: ");
	tokens_copy(&screen->tokens, screen->copy);
	if (!take_number(tokens, "ID", &id) || !accept_label(tokens, "format"))
		return false;
	text_printf(screen->copy, "\nID: %u\nformat:\n", id);
	return copy_fields(screen, true) && copy_fields(screen, false);
}

enum screening screen_format(struct slice format, struct text *copy)
{
	struct screen screen = { tokens_over(format), copy };

	if (format.size > LIMIT_TRACEPOINT_FORMAT || !copy_head(&screen))
		return SCREENED_OUT;
	text_puts(copy, "print fmt: ");

	size_t head_size = copy->size;

	if (tokens_accept(&screen.tokens, "print") && tokens_accept(&screen.tokens, "fmt") &&
	    slice_is(screen.tokens.current, ":") &&
	    screen_print_format(screen.tokens.rest, screen.fields, screen.field_count, copy))
		return SCREENED_WHOLE;
	copy->size = head_size;
	text_puts(copy, "\"\"\n");
	return SCREENED_FIELDS;
}
