/*
 * Scans text by lines, words and numbers. It accepts what editors and people produce: a BOM, CRLF
 * or a lone CR, blank lines, tabs, upper-case hex and 0x. The input need not end in a NUL.
 */
#pragma once

#include "base/macros.h"

/* A borrowed, unterminated string. Print it with "%.*s" and SLICE_ARGS(). */
struct slice {
	const char *data;
	size_t size;
};

#define SLICE_ARGS(slice) (int)MIN((slice).size, (size_t)INT32_MAX), (slice).data

struct line_scanner {
	struct slice rest;
	size_t number; /* of the line last returned, from 1 */
	char line_end;
};

/* A CR ends lines only in a text that has no LF: elsewhere it may be part of a name. */
static inline char line_end_in(const void *data, size_t size)
{
	return size && !memchr(data, '\n', size) ? '\r' : '\n';
}

struct line_scanner line_scanner_over(const void *data, size_t size);
/* Yields the next line that is not blank, trimmed at both ends. Returns false at the end. */
bool scan_line(struct line_scanner *scanner, struct slice *line);

/*
 * scan_word(), scan_hex() and scan_decimal() consume one word of `line` and the blanks after it. On
 * failure they return false and leave `line` unchanged.
 */
bool scan_word(struct slice *line, struct slice *word);
bool scan_hex(struct slice *line, uint64_t *value);
bool scan_decimal(struct slice *line, uint64_t *value);

/*
 * Returns the part of `text` before the first `separator`, or all of it, and advances `text` past
 * the separator.
 */
struct slice slice_cut(struct slice *text, char separator);

static inline struct slice slice_of(const char *string)
{
	return (struct slice){ string, strlen(string) };
}

static inline bool slices_equal(struct slice a, struct slice b)
{
	return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_is(struct slice slice, const char *string)
{
	return slices_equal(slice, slice_of(string));
}

static inline bool slice_is_caseless(struct slice slice, const char *string)
{
	return slice.size == strlen(string) &&
	       (!slice.size || strncasecmp(slice.data, string, slice.size) == 0);
}

static inline bool slice_starts_with(struct slice slice, const char *prefix)
{
	return slice.size >= strlen(prefix) && memcmp(slice.data, prefix, strlen(prefix)) == 0;
}

static inline struct slice slice_between(const char *start, const char *end)
{
	return (struct slice){ start, (size_t)(end - start) };
}

/* A zeroed slice is empty, and C allows no arithmetic on its NULL. */
static inline const char *slice_end(struct slice slice)
{
	return slice.size ? slice.data + slice.size : slice.data;
}

/* Returns where `string` first occurs, or NULL. */
static inline const char *slice_find(struct slice slice, const char *string)
{
	return slice.size ? memmem(slice.data, slice.size, string, strlen(string)) : NULL;
}

#define DECIMALS "0123456789"
#define HEXADECIMALS DECIMALS "abcdefABCDEF"

static inline bool is_one_of(char character, const char *set)
{
	return character && strchr(set, character);
}

/* Removes the characters of the set `before` from the front, and those of `after` from the back. */
struct slice slice_trim(struct slice slice, const char *before, const char *after);

/* These take characters off the front of `rest`: those in a set, or all before one of a set. */
struct slice slice_take_while(struct slice *rest, const char *set);
struct slice slice_take_until(struct slice *rest, const char *set);

/* These advance `rest` past `string`, if it comes next or anywhere, and say whether it did. */
bool slice_skip(struct slice *rest, const char *string);
bool slice_skip_past(struct slice *rest, const char *string);

/* Whether `slice` equals one of the space-separated `words`. */
bool slice_is_among(struct slice slice, const char *words);
/* Whether `item` is one of the parts of `list` between its separators. */
bool slice_lists(struct slice list, char separator, const char *item);

/* Returns the value of a hex digit, or -1 for any other character. */
static inline int hex_digit(char character)
{
	if (character >= '0' && character <= '9')
		return character - '0';

	int lower = character | 0x20;

	return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}
