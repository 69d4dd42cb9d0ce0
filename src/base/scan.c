#include "base/scan.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_blank(char character)
{
	return character == ' ' || character == '\t' || character == '\r';
}

static struct slice drop(struct slice slice, size_t count)
{
	return (struct slice){ slice.data + count, slice.size - count };
}

static struct slice drop_blanks(struct slice slice)
{
	while (slice.size && is_blank(*slice.data))
		slice = drop(slice, 1);
	return slice;
}

struct line_scanner line_scanner_over(const void *data, size_t size)
{
	struct slice text = { data, size };
	size_t mark_size = strlen(BYTE_ORDER_MARK);

	if (size >= mark_size && memcmp(data, BYTE_ORDER_MARK, mark_size) == 0)
		text = drop(text, mark_size);
	return (struct line_scanner){ .rest = text, .line_end = line_end_in(data, size) };
}

bool scan_line(struct line_scanner *scanner, struct slice *line)
{
	while (scanner->rest.size) {
		struct slice rest = scanner->rest;
		const char *newline = memchr(rest.data, scanner->line_end, rest.size);
		size_t length = newline ? (size_t)(newline - rest.data) : rest.size;

		scanner->rest = drop(rest, length + (newline ? 1 : 0));
		scanner->number++;

		*line = drop_blanks((struct slice){ rest.data, length });
		while (line->size && is_blank(line->data[line->size - 1]))
			line->size--;
		if (line->size)
			return true;
	}
	return false;
}

bool scan_word(struct slice *line, struct slice *word)
{
	size_t length = 0;

	while (length < line->size && !is_blank(line->data[length]))
		length++;
	if (!length)
		return false;
	*word = (struct slice){ line->data, length };
	*line = drop_blanks(drop(*line, length));
	return true;
}

static bool scan_number(struct slice *line, int base, uint64_t *value)
{
	struct slice rest = *line, word;
	uint64_t number = 0;

	if (!scan_word(&rest, &word))
		return false;
	if (base == 16 && word.size > 2 && word.data[0] == '0' && (word.data[1] | 0x20) == 'x')
		word = drop(word, 2);
	for (size_t i = 0; i < word.size; i++) {
		int digit = hex_digit(word.data[i]);

		if (digit < 0 || digit >= base || __builtin_mul_overflow(number, base, &number) ||
		    __builtin_add_overflow(number, digit, &number))
			return false;
	}
	*value = number;
	*line = rest;
	return true;
}

bool scan_hex(struct slice *line, uint64_t *value)
{
	return scan_number(line, 16, value);
}

bool scan_decimal(struct slice *line, uint64_t *value)
{
	return scan_number(line, 10, value);
}

struct slice slice_cut(struct slice *text, char separator)
{
	const char *end = text->size ? memchr(text->data, separator, text->size) : NULL;
	struct slice before = { text->data, end ? (size_t)(end - text->data) : text->size };

	*text = slice_between(end ? end + 1 : slice_end(*text), slice_end(*text));
	return before;
}

bool slice_is_among(struct slice slice, const char *words)
{
	struct slice rest = slice_of(words);

	for (struct slice word; scan_word(&rest, &word);)
		if (slices_equal(word, slice))
			return true;
	return false;
}

struct slice slice_take_while(struct slice *rest, const char *set)
{
	struct slice taken = { rest->data, 0 };

	while (taken.size < rest->size && is_one_of(taken.data[taken.size], set))
		taken.size++;
	*rest = slice_between(slice_end(taken), slice_end(*rest));
	return taken;
}

struct slice slice_take_until(struct slice *rest, const char *set)
{
	struct slice taken = { rest->data, 0 };

	while (taken.size < rest->size && !is_one_of(taken.data[taken.size], set))
		taken.size++;
	*rest = slice_between(slice_end(taken), slice_end(*rest));
	return taken;
}

struct slice slice_trim(struct slice slice, const char *before, const char *after)
{
	slice_take_while(&slice, before);
	while (slice.size && is_one_of(slice_end(slice)[-1], after))
		slice.size--;
	return slice;
}

bool slice_skip(struct slice *rest, const char *string)
{
	bool is_next = slice_starts_with(*rest, string);

	if (is_next)
		*rest = slice_between(rest->data + strlen(string), slice_end(*rest));
	return is_next;
}

bool slice_skip_past(struct slice *rest, const char *string)
{
	const char *found = slice_find(*rest, string);

	if (found)
		*rest = slice_between(found + strlen(string), slice_end(*rest));
	return found;
}

bool slice_lists(struct slice list, char separator, const char *item)
{
	while (list.size)
		if (slice_is(slice_cut(&list, separator), item))
			return true;
	return false;
}
