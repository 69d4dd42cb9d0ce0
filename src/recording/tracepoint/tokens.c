#include "recording/tracepoint/tokens.h"

static bool is_among(char character, const char *characters)
{
	return character && strchr(characters, character);
}

static bool is_word_character(char character)
{
	int lower = character | 0x20;

	return (lower >= 'a' && lower <= 'z') || is_among(character, "0123456789_");
}

static bool is_graphic(char character)
{
	return character >= ' ' && character <= '~';
}

/* The *_length() functions measure the token that begins `rest`, and give 0 for a bad one. */

static size_t word_length(struct slice rest)
{
	size_t length = 0;

	while (length < rest.size && is_word_character(rest.data[length]))
		length++;
	/* libtraceevent replaces some macros of this name with strings. */
	return memmem(rest.data, length, "_PR_FMT", strlen("_PR_FMT")) ? 0 : length;
}

static size_t quoted_length(struct slice rest)
{
	for (size_t i = 1; i < rest.size; i++) {
		if (rest.data[i] == rest.data[0])
			return i + 1;
		/* libtraceevent lets the second of two backslashes escape what follows. */
		if (rest.data[i] == '\\' && (++i == rest.size || !is_among(rest.data[i], "0nrt\"")))
			return 0;
		if (!is_graphic(rest.data[i]) && !is_among(rest.data[i], "\n\t"))
			return 0;
	}
	return 0;
}

static size_t punctuation_length(struct slice rest)
{
	static const char *const pairs[] = { "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||" };

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (rest.size >= 2 && memcmp(rest.data, pairs[i], 2) == 0)
			return 2;
	return is_graphic(rest.data[0]) ? 1 : 0;
}

struct format_tokens tokens_over(struct slice source)
{
	while (source.size && is_among(*source.data, " \t\n"))
		source = (struct slice){ source.data + 1, source.size - 1 };
	if (!source.size)
		return (struct format_tokens){ TOKEN_END, source, source };

	enum format_token_kind kind = is_word_character(*source.data) ? TOKEN_WORD
				      : *source.data == '"'	      ? TOKEN_STRING
				      : *source.data == '\''	      ? TOKEN_CHARACTER
								      : TOKEN_PUNCTUATION;
	size_t length = kind == TOKEN_WORD	    ? word_length(source)
			: kind == TOKEN_PUNCTUATION ? punctuation_length(source)
						    : quoted_length(source);

	return (struct format_tokens){ length ? kind : TOKEN_BAD,
				       { source.data, length },
				       { source.data + length, source.size - length } };
}

struct slice tokens_take(struct format_tokens *tokens)
{
	struct slice taken = tokens->current;

	*tokens = tokens_over(tokens->rest);
	return taken;
}

struct slice tokens_copy(struct format_tokens *tokens, struct text *copy)
{
	struct slice token = tokens_take(tokens);

	text_put(copy, token.data, token.size);
	text_put_char(copy, ' ');
	return token;
}

bool tokens_accept(struct format_tokens *tokens, const char *expected)
{
	if (!slice_is(tokens->current, expected))
		return false;
	tokens_take(tokens);
	return true;
}

bool token_is_among(const struct format_tokens *tokens, const char *words)
{
	return slice_is_among(tokens->current, words);
}
