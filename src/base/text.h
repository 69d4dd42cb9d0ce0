/*
 * A growing buffer of output, text or binary. A zeroed struct is empty.
 *
 * Appending never returns an error: when memory runs out the buffer remembers it, and text_error()
 * or text_flush() reports it once. Only text_printf() goes through stdio.
 */
#pragma once

#include <endian.h>
#include <stdarg.h>

#include "base/error.h"

struct text {
	char *data;
	size_t size;
	size_t capacity;
	bool failed;
};

/* A destination for bytes. An implementation embeds this struct and uses container_of(). */
struct sink {
	struct error *(*write)(struct sink *sink, const void *data, size_t size);
};

bool text_grow(struct text *text, size_t extra);

/* Makes room for `extra` more bytes at data + size. Returns false if memory runs out. */
static ALWAYS_INLINE bool text_reserve(struct text *text, size_t extra)
{
	return likely(extra < text->capacity - text->size) || text_grow(text, extra);
}

static ALWAYS_INLINE void text_put(struct text *text, const void *data, size_t size)
{
	if (size && text_reserve(text, size)) {
		memcpy(text->data + text->size, data, size);
		text->size += size;
	}
}

static ALWAYS_INLINE void text_put_char(struct text *text, char character)
{
	if (text_reserve(text, 1))
		text->data[text->size++] = character;
}

/* Appends a string unescaped, so it must be a literal or already be safe to print. */
static ALWAYS_INLINE void text_puts(struct text *text, const char *string)
{
	text_put(text, string, strlen(string));
}

/* Appends an untrusted string. Controls, direction overrides and bad UTF-8 become \xNN. */
void text_put_safe(struct text *text, const char *string);
void text_put_safe_bytes(struct text *text, const char *data, size_t size);
bool string_is_safe(const char *string);
/* Whether `safe` is what text_put_safe() makes of `string`. */
bool string_is_safe_form_of(const char *safe, const char *string);

void text_repeat(struct text *text, char character, size_t count);

/* Appends spaces until the text has `size` bytes, unless it has so many already. */
static inline void text_pad_to(struct text *text, size_t size)
{
	if (text->size < size)
		text_repeat(text, ' ', size - text->size);
}

/* As in printf, a positive width aligns to the right and a negative one to the left. */
void text_put_padded(struct text *text, const char *string, int width);
void text_put_unsigned(struct text *text, uint64_t value, int width);
void text_put_signed(struct text *text, int64_t value, int width);
void text_put_hex(struct text *text, uint64_t value, int width);
/* The _digits functions pad a number with leading zeros to at least `digits` digits. */
void text_put_unsigned_digits(struct text *text, uint64_t value, unsigned digits);
void text_put_hex_digits(struct text *text, uint64_t value, unsigned digits);

/* Appends a time in nanoseconds as seconds, with six or nine decimal places. */
void text_put_seconds(struct text *text, uint64_t time, bool shows_nanoseconds);

/* Appends a varint of seven bits a byte, as DWARF and protocol buffers use. */
void text_put_uleb128(struct text *text, uint64_t value);

/* Writes the same bytes where there is room for them, and returns their end. */
static inline uint8_t *spell_uleb128(uint8_t *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = (uint8_t)(value | 0x80);
	*to = (uint8_t)value;
	return to + 1;
}

static ALWAYS_INLINE void text_put_little_endian(struct text *text, uint64_t value, size_t size)
{
	value = htole64(value);
	if (text_reserve(text, sizeof(value))) {
		memcpy(text->data + text->size, &value, sizeof(value));
		text->size += size;
	}
}

void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(struct text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Returns the contents as a C string, which is valid until the next append. */
const char *text_string(struct text *text);

MUST_CHECK struct error *text_error(const struct text *text);
/* Writes the contents and empties the buffer. */
MUST_CHECK struct error *text_flush(struct text *text, struct sink *sink);
/* Flushes only if the buffer has grown large. Call it in the loop of a long listing. */
MUST_CHECK struct error *text_flush_if_full(struct text *text, struct sink *sink);

/* A sink that appends to a text. */
struct text_sink {
	struct sink sink;
	struct text *text;
};

struct text_sink text_sink_on(struct text *text);

void text_free(struct text *text);
