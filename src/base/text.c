#include "base/text.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/digits.h"

#define TEXT_FIRST_CAPACITY ((size_t)128)
#define FLUSH_SIZE (256 * KIB)

enum {
	/* Few numbers have a wider column, and a fixed size is filled in one move. */
	USUAL_WIDTH = HEX_DIGITS
};

bool text_grow(struct text *text, size_t extra)
{
	size_t capacity = MAX(text->size + extra + 1, MAX(text->capacity * 2, TEXT_FIRST_CAPACITY));
	char *data = text->failed || extra > SIZE_MAX / 4 ? NULL : realloc(text->data, capacity);

	if (!data) {
		text->failed = true;
		return false;
	}
	text->data = data;
	text->capacity = capacity;
	return true;
}

static bool steers_the_display(uint32_t point)
{
	return point < 0xa0 || (point >= 0x2028 && point <= 0x202e) ||
	       (point >= 0x2066 && point <= 0x2069);
}

/* The length of the printable UTF-8 character at `at`, or 0. */
static size_t printable_length(const uint8_t *at, size_t left)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };

	if (at[0] < 0x80)
		return at[0] >= ' ' && at[0] != 0x7f;

	size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
	uint32_t point = at[0] & (0x7fU >> length);

	if (at[0] < 0xc0 || at[0] > 0xf4 || length > left)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (at[i] & 0x3fU);
	}

	bool is_surrogate = point >= 0xd800 && point <= 0xdfff;

	if (point < least[length] || point > 0x10ffff || is_surrogate || steers_the_display(point))
		return 0;
	/* XML forbids these two. */
	return point == 0xfffe || point == 0xffff ? 0 : length;
}

static size_t printable_prefix(const char *data, size_t size)
{
	size_t done = 0, length;

	while (done < size &&
	       (length = printable_length((const uint8_t *)data + done, size - done)))
		done += length;
	return done;
}

void text_put_safe_bytes(struct text *text, const char *data, size_t size)
{
	for (;;) {
		size_t run = printable_prefix(data, size);

		text_put(text, data, run);
		if (run == size)
			return;
		text_puts(text, "\\x");
		text_put_hex_digits(text, (uint8_t)data[run], 2);
		data += run + 1;
		size -= run + 1;
	}
}

void text_put_safe(struct text *text, const char *string)
{
	text_put_safe_bytes(text, string, strlen(string));
}

bool string_is_safe(const char *string)
{
	size_t length = strlen(string);

	return printable_prefix(string, length) == length;
}

bool string_is_safe_form_of(const char *safe, const char *string)
{
	for (char escape[sizeof("\\xNN")]; *string; string++) {
		if (*safe == *string) {
			safe++;
			continue;
		}
		snprintf(escape, sizeof(escape), "\\x%02x", (uint8_t)*string);
		if (!starts_with(safe, escape))
			return false;
		safe += strlen(escape);
	}
	return !*safe;
}

void text_repeat(struct text *text, char character, size_t count)
{
	if (count && text_reserve(text, count)) {
		memset(text->data + text->size, character, count);
		text->size += count;
	}
}

void text_put_padded(struct text *text, const char *string, int width)
{
	size_t size = strlen(string), columns = (size_t)abs(width);
	size_t padding = columns > size ? columns - size : 0;

	text_repeat(text, ' ', width > 0 ? padding : 0);
	text_put(text, string, size);
	text_repeat(text, ' ', width < 0 ? padding : 0);
}

/* Inlining makes `base` a constant, and the digits are written straight into the buffer. */
static ALWAYS_INLINE void put_number(struct text *text, uint64_t magnitude, bool negative,
				     unsigned base, int width, char filler)
{
	size_t digits = base == 10 ? count_decimal_digits(magnitude) : count_hex_digits(magnitude);
	size_t size = digits + negative, columns = MAX(size, (size_t)abs(width));

	if (!text_reserve(text, columns + USUAL_WIDTH))
		return;

	char *field = text->data + text->size, *start = field + (width > 0 ? columns - size : 0);

	text->size += columns;
	if (likely(columns <= USUAL_WIDTH))
		memset(field, filler, USUAL_WIDTH);
	else
		memset(field, filler, columns);
	if (negative)
		*start++ = '-';
	if (base == 10) {
		spell_decimal(start, magnitude, digits);
	} else {
		spell_hex(start, magnitude, digits);
		if (width < 0)
			memset(start + digits, filler, columns - size);
	}
}

void text_put_unsigned(struct text *text, uint64_t value, int width)
{
	put_number(text, value, false, 10, width, ' ');
}

void text_put_signed(struct text *text, int64_t value, int width)
{
	put_number(text, value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0, 10, width, ' ');
}

void text_put_hex(struct text *text, uint64_t value, int width)
{
	put_number(text, value, false, 16, width, ' ');
}

void text_put_unsigned_digits(struct text *text, uint64_t value, unsigned digits)
{
	put_number(text, value, false, 10, (int)digits, '0');
}

void text_put_hex_digits(struct text *text, uint64_t value, unsigned digits)
{
	put_number(text, value, false, 16, (int)digits, '0');
}

void text_put_seconds(struct text *text, uint64_t time, bool shows_nanoseconds)
{
	text_put_unsigned(text, time / NS_PER_SECOND, 0);
	text_put_char(text, '.');
	text_put_unsigned_digits(text, time % NS_PER_SECOND / (shows_nanoseconds ? 1 : NS_PER_US),
				 shows_nanoseconds ? 9 : 6);
}

void text_put_uleb128(struct text *text, uint64_t value)
{
	if (!text_reserve(text, (64 + 6) / 7))
		return;

	uint8_t *data = (uint8_t *)text->data;

	text->size = (size_t)(spell_uleb128(data + text->size, value) - data);
}

void text_vprintf(struct text *text, const char *format, va_list arguments)
{
	for (size_t needed = 0; text_reserve(text, needed);) {
		size_t room = text->capacity - text->size;
		va_list attempt;

		va_copy(attempt, arguments);
		int length = vsnprintf(text->data + text->size, room, format, attempt);
		va_end(attempt);

		if (length < 0) {
			text->failed = true;
			return;
		}
		needed = (size_t)length;
		if (needed < room) {
			text->size += needed;
			return;
		}
	}
}

void text_printf(struct text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(text, format, arguments);
	va_end(arguments);
}

const char *text_string(struct text *text)
{
	if (!text_reserve(text, 0))
		return "";
	text->data[text->size] = '\0';
	return text->data;
}

struct error *text_error(const struct text *text)
{
	return text->failed ? error_no_memory() : NULL;
}

struct error *text_flush(struct text *text, struct sink *sink)
{
	size_t size = text->size;

	TRY(text_error(text));
	text->size = 0;
	return size ? sink->write(sink, text->data, size) : NULL;
}

struct error *text_flush_if_full(struct text *text, struct sink *sink)
{
	return text->size < FLUSH_SIZE ? text_error(text) : text_flush(text, sink);
}

static struct error *append(struct sink *sink, const void *data, size_t size)
{
	struct text *text = container_of(sink, struct text_sink, sink)->text;

	text_put(text, data, size);
	return text_error(text);
}

struct text_sink text_sink_on(struct text *text)
{
	return (struct text_sink){ { append }, text };
}

void text_free(struct text *text)
{
	free(text->data);
	*text = (struct text){ 0 };
}
