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

static inline bool slice_is(struct slice slice, const char *string)
{
	return slice.size == strlen(string) && memcmp(slice.data, string, slice.size) == 0;
}

static inline bool slices_equal(struct slice a, struct slice b)
{
	return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_starts_with(struct slice slice, const char *prefix)
{
	return slice.size >= strlen(prefix) && memcmp(slice.data, prefix, strlen(prefix)) == 0;
}

/* Whether `slice` equals one of the space-separated `words`. */
bool slice_is_among(struct slice slice, const char *words);

/* Returns the value of a hex digit, or -1 for any other character. */
static inline int hex_digit(char character)
{
	if (character >= '0' && character <= '9')
		return character - '0';

	int lower = character | 0x20;

	return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}
