/* Formats numbers straight into memory, for hot output loops. The caller provides the room. */
#pragma once

#include <endian.h>

#include "base/macros.h"

enum {
	HEX_DIGITS = 16
};

static inline size_t count_hex_digits(uint64_t value)
{
	return (size_t)(67 - __builtin_clzll(value | 1)) / 4;
}

/*
 * Writes the lowest `count` hex digits of `value`, where `count` is from 1 to HEX_DIGITS. It always
 * overwrites HEX_DIGITS characters at `to`.
 */
static ALWAYS_INLINE void spell_hex(char *to, uint64_t value, size_t count)
{
	typedef uint64_t words __attribute__((vector_size(HEX_DIGITS)));
	typedef int8_t characters __attribute__((vector_size(HEX_DIGITS)));

	uint64_t bytes = htobe64(value << 4 * (HEX_DIGITS - count));
	words high = { bytes >> 4 }, low = { bytes };

	/* The shuffle puts each byte's high nibble before its low nibble. */
#define INTERLEAVED 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#ifdef __clang__
	characters digits = __builtin_shufflevector((characters)high, (characters)low, INTERLEAVED);
#else
	characters digits =
		__builtin_shuffle((characters)high, (characters)low, (characters){ INTERLEAVED });
#endif
#undef INTERLEAVED

	digits &= 15;
	digits += '0' + ((digits > 9) & ('a' - '0' - 10));
	memcpy(to, &digits, sizeof(digits));
}

/* Writes the lowest `count` decimal digits of `value`. */
static ALWAYS_INLINE void spell_decimal(char *to, uint64_t value, size_t count)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";

	for (; count >= 2; value /= 100)
		memcpy(to + (count -= 2), &pairs[value % 100 * 2], 2);
	if (count)
		*to = (char)('0' + value % 10);
}

static inline size_t count_decimal_digits(uint64_t value)
{
	static const uint64_t powers[] = {
		0,
		10,
		100,
		1000,
		10000,
		100000,
		1000000,
		10000000,
		100000000,
		1000000000,
		10000000000,
		100000000000,
		1000000000000,
		10000000000000,
		100000000000000,
		1000000000000000,
		10000000000000000,
		100000000000000000,
		1000000000000000000,
		10000000000000000000U,
	};
	size_t bits = 64 - (size_t)__builtin_clzll(value | 1);
	size_t at_least = bits * 1233 >> 12; /* times log10(2) */

	return at_least + (value >= powers[at_least]);
}
