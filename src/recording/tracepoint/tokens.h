/* The C tokens of a tracepoint's format, as far as libtraceevent reads them the way C does. */
#pragma once

#include "base/scan.h"
#include "base/text.h"

enum format_token_kind {
	TOKEN_END,
	TOKEN_BAD,  /* no token can be read past a bad one */
	TOKEN_WORD, /* a name or a number */
	TOKEN_STRING,
	TOKEN_CHARACTER,
	TOKEN_PUNCTUATION,
};

/* A position in the source. Copy it to look ahead. */
struct format_tokens {
	enum format_token_kind kind;
	struct slice current, rest;
};

struct format_tokens tokens_over(struct slice source);
/* Returns the current token, and moves on. */
struct slice tokens_take(struct format_tokens *tokens);
/* Appends the current token and a space to `copy`, returns the token, and moves on. */
struct slice tokens_copy(struct format_tokens *tokens, struct text *copy);
/* Moves on if the current token is `expected`. */
bool tokens_accept(struct format_tokens *tokens, const char *expected);
/* Whether the current token is one of `words`, which spaces separate. */
bool token_is_among(const struct format_tokens *tokens, const char *words);
