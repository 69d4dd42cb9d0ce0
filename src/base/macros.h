/* The few compiler extensions and idioms that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_index, first) __attribute__((format(printf, format_index, first)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/*
 * Starts fetching memory that is needed soon; an invalid address is harmless. Without the empty asm
 * statement, gcc sees no effect in a function that only prefetches, and drops the calls to it.
 */
#define prefetch(address)                    \
	({                                   \
		__builtin_prefetch(address); \
		__asm__ volatile("");        \
	})
#define CACHE_LINE 64

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
/*
 * Yields `last`, for a range check of a stored enum. The empty switch makes the compiler object
 * (-Wswitch) once the enum has a constant outside `first` to `last`.
 */
#define ENUM_LAST(type, first, last) \
	({                           \
		type any_ = (first); \
		switch (any_) {      \
		case first ... last: \
			break;       \
		}                    \
		(type)(last);        \
	})
/* Yields names[index], or `otherwise` if the index is out of range or that entry is NULL. */
#define NAME_IN(names, index, otherwise) \
	((index) < ARRAY_SIZE(names) && (names)[index] ? (names)[index] : (otherwise))
#define container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* MIN, MAX and COMPARE evaluate their arguments twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/*
 * Scope-bound ownership. `AUTO(file_close) struct file file` calls file_close(&file) on every way
 * out of the scope. For a pointer, DEFINE_AUTO(reader_close, struct reader) makes the
 * `AUTO(reader_closep)` that goes with it. TAKE() yields a pointer and sets its variable to NULL,
 * which moves ownership out of the scope.
 */
#define AUTO(function) __attribute__((cleanup(function)))
#define AUTO_FREE AUTO(free_indirect)

#define DEFINE_AUTO(function, type)                    \
	static inline void function##p(type **pointer) \
	{                                              \
		if (*pointer)                          \
			function(*pointer);            \
	}

#define TAKE(pointer)                               \
	({                                          \
		typeof(pointer) taken_ = (pointer); \
		(pointer) = NULL;                   \
		taken_;                             \
	})

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) & ~(alignment - 1);
}

/* Sign-extends a number of `bits` bits. The higher bits of `value` must be zero. */
static inline uint64_t sign_extend(uint64_t value, unsigned bits)
{
	uint64_t sign = UINT64_C(1) << (bits - 1);

	return (value ^ sign) - sign;
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static inline bool streq(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

/* Like streq(), but either may be NULL. */
static inline bool strings_agree(const char *a, const char *b)
{
	return a == b || (a && b && streq(a, b));
}

static inline bool starts_with(const char *string, const char *prefix)
{
	return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool starts_with_any(const char *string, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (starts_with(string, prefixes[i]))
			return true;
	return false;
}

static inline bool ends_with(const char *string, const char *suffix)
{
	size_t length = strlen(string), suffix_length = strlen(suffix);

	return length >= suffix_length && streq(string + length - suffix_length, suffix);
}

/* A borrowed range of memory. */
struct bytes {
	const uint8_t *data;
	size_t size;
};
