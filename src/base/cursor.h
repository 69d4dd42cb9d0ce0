/*
 * A cursor reads binary input with bounds checks, and every binary parser uses one. A read past the
 * end yields zero, empties the cursor and sets `overrun`, so a parser can read a whole structure
 * and check once.
 */
#pragma once

#include "base/macros.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct cursor {
	const uint8_t *next;
	size_t left;
	bool swap; /* the data has the other byte order */
	bool overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size, bool swap)
{
	return (struct cursor){ .next = data, .left = size, .swap = swap };
}

/* Marks the input as malformed, as if a read had gone past the end. */
static inline void cursor_fail(struct cursor *cursor)
{
	cursor->left = 0;
	cursor->overrun = true;
}

/* Consumes `size` bytes and returns a pointer to them, or NULL if fewer are left. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *taken = cursor->next;

	if (unlikely(size > cursor->left)) {
		cursor_fail(cursor);
		return NULL;
	}
	if (size)
		cursor->next += size;
	cursor->left -= size;
	return taken;
}

/* Consumes an array. An untrusted `count` is safe, since an overflow counts as an overrun. */
static inline const void *cursor_take_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
	uint64_t size;

	return cursor_take(cursor,
			   __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* Consumes `size` bytes and returns a new cursor over them. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
	const void *data = cursor_take(cursor, size);

	return (struct cursor){ .next = data,
				.left = data ? size : 0,
				.swap = cursor->swap,
				.overrun = cursor->overrun };
}

#define DEFINE_CURSOR_READ(bits, swapped)                                  \
	static inline uint##bits##_t cursor_u##bits(struct cursor *cursor) \
	{                                                                  \
		uint##bits##_t value = 0;                                  \
		const void *data = cursor_take(cursor, sizeof(value));     \
                                                                           \
		if (likely(data))                                          \
			memcpy(&value, data, sizeof(value));               \
		return unlikely(cursor->swap) ? (swapped) : value;         \
	}

DEFINE_CURSOR_READ(8, (uint8_t)value)
DEFINE_CURSOR_READ(16, __builtin_bswap16(value))
DEFINE_CURSOR_READ(32, __builtin_bswap32(value))
DEFINE_CURSOR_READ(64, __builtin_bswap64(value))

/* Consumes a NUL-terminated string and returns it in place. Returns "" on an overrun. */
static inline const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *end = cursor->left ? memchr(cursor->next, '\0', cursor->left) : NULL;
	const char *string =
		cursor_take(cursor, end ? (uint64_t)(end - cursor->next) + 1 : UINT64_MAX);

	return string ? string : "";
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	unsigned shift = 0;
	uint8_t byte;

	do {
		byte = cursor_u8(cursor);
		if (shift < 64) {
			value |= (uint64_t)(byte & 0x7f) << shift;
			shift += 7;
		}
	} while (byte & 0x80);
	return is_signed && (byte & 0x40) && shift < 64 ? value | (UINT64_MAX << shift) : value;
}

static inline uint64_t cursor_uleb128(struct cursor *cursor)
{
	return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb128(struct cursor *cursor)
{
	return (int64_t)cursor_leb128(cursor, true);
}

/* Loads an item from a host-order array that may be misaligned. The caller checks the bounds. */
static inline uint64_t load_u64(const void *array, size_t index)
{
	uint64_t value;

	memcpy(&value, (const uint8_t *)array + index * sizeof(value), sizeof(value));
	return value;
}

static inline uint32_t load_u32(const void *array, size_t index)
{
	uint32_t value;

	memcpy(&value, (const uint8_t *)array + index * sizeof(value), sizeof(value));
	return value;
}
