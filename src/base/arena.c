#include "base/arena.h"

#include <stdarg.h>

#include "base/pages.h"
#include "base/text.h"

/*
 * Blocks grow, so that an arena is cheap both when tiny and when huge. Large ones grow slowly,
 * since all their pages are made resident at once.
 */
#define FIRST_BLOCK_SIZE ((size_t)512)
#define LARGE_BLOCK_SIZE (64 * KIB)
#define LARGEST_BLOCK_SIZE MIB

/* Under clang's ASan, the room between allocations is poisoned, so that an overrun shows. */
#ifdef __has_feature
#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define GUARD_SIZE 8
#endif
#endif
#ifndef GUARD_SIZE
#define GUARD_SIZE 0
#define ASAN_POISON_MEMORY_REGION(start, size)
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
#endif

struct arena_block {
	struct arena_block *older;
	size_t size;
	uint8_t data[];
};

static bool add_block(struct arena *arena, size_t needed)
{
	size_t last = arena->blocks ? arena->blocks->size : FIRST_BLOCK_SIZE / 2;
	size_t usual = MIN(last + MIN(last, LARGE_BLOCK_SIZE), LARGEST_BLOCK_SIZE);
	size_t size = MAX(usual, sizeof(struct arena_block) + needed);
	struct arena_block *block = calloc_resident(1, size);

	if (!block)
		return false;
	block->older = arena->blocks;
	block->size = size;
	ASAN_POISON_MEMORY_REGION(block->data, size - sizeof(*block));
	*arena = (struct arena){ block, block->data, size - sizeof(*block) };
	return true;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 4)
		return NULL;

	size_t room = align_up(MAX(size, (size_t)1), sizeof(uint64_t)) + GUARD_SIZE;

	if (unlikely(room > arena->left) && !add_block(arena, room))
		return NULL;

	void *memory = arena->next;

	ASAN_UNPOISON_MEMORY_REGION(memory, size);
	arena->next += room;
	arena->left -= room;
	return memory;
}

void *arena_array(struct arena *arena, size_t count, size_t item_size)
{
	size_t size;

	return __builtin_mul_overflow(count, item_size, &size) ? NULL : arena_alloc(arena, size);
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_alloc(arena, size);

	return copy && size ? memcpy(copy, data, size) : copy;
}

char *arena_string(struct arena *arena, const char *string, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);

	return copy && length ? memcpy(copy, string, length) : copy;
}

char *arena_strdup(struct arena *arena, const char *string)
{
	return arena_string(arena, string, strlen(string));
}

char *arena_strdup_safe(struct arena *arena, const char *string)
{
	if (string_is_safe(string))
		return arena_strdup(arena, string);

	AUTO(text_free) struct text text = { 0 };

	text_put_safe(&text, string);
	return text.failed ? NULL : arena_string(arena, text.data, text.size);
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
	AUTO(text_free) struct text text = { 0 };

	text_vprintf(&text, format, arguments);
	return text.failed ? NULL : arena_string(arena, text.data, text.size);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *string = arena_vprintf(arena, format, arguments);

	va_end(arguments);
	return string;
}

void arena_absorb(struct arena *arena, struct arena *other)
{
	struct arena_block **end = &other->blocks;

	while (*end)
		end = &(*end)->older;
	*end = arena->blocks;
	if (end != &other->blocks)
		*arena = *other;
	*other = (struct arena){ 0 };
}

size_t arena_bytes(const struct arena *arena)
{
	size_t bytes = 0;

	for (const struct arena_block *block = arena->blocks; block; block = block->older)
		bytes += block->size;
	return bytes;
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->older;
		free(block);
	}
	*arena = (struct arena){ 0 };
}
