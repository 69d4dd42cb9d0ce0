/*
 * An arena allocates many small objects that are freed together. A zeroed arena is empty.
 *
 * Allocations never move, and every allocating function returns NULL when memory runs out. An arena
 * has no lock, so only one thread may use it at a time.
 */
#pragma once

#include <stdarg.h>

#include "base/macros.h"

struct arena {
	struct arena_block *blocks;
	uint8_t *next;
	size_t left;
};

/* Returns zeroed memory that is aligned for pointers and 64-bit integers. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_array(struct arena *arena, size_t count, size_t item_size);
#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))

void *arena_copy(struct arena *arena, const void *data, size_t size);
/* Copies exactly `length` characters, and appends a NUL. */
char *arena_string(struct arena *arena, const char *string, size_t length);
char *arena_strdup(struct arena *arena, const char *string);
/* Copies an untrusted string, with unprintable bytes escaped as by text_put_safe(). */
char *arena_strdup_safe(struct arena *arena, const char *string);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Makes all allocations of `other` those of `arena`, and leaves `other` empty. */
void arena_absorb(struct arena *arena, struct arena *other);

/* The memory that the arena has taken, used or not. */
size_t arena_bytes(const struct arena *arena);
void arena_free(struct arena *arena);
