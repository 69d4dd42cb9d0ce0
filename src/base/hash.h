/* Fast hashes for tables. They are neither cryptographic nor stored anywhere. */
#pragma once

#include "base/macros.h"

/* 2^64 divided by the golden ratio: multiplying by it moves every bit into the high ones. */
#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

/* Returns 32 well-mixed bits to index a table with, even for keys that differ in few bits. */
static inline size_t hash_spread(uint64_t key)
{
	return (size_t)((key * HASH_FACTOR) >> 32);
}

/* Folds `value` into `hash`. Start from any constant. */
static inline uint64_t hash_add(uint64_t hash, uint64_t value)
{
	uint64_t mixed = (hash ^ value ^ 0x2545f4914f6cdd1dULL) * HASH_FACTOR;

	return mixed ^ (mixed >> 29);
}

/* Twice as fast as hash_add(), but mixes less. It suits a long key that hash_spread() mixes. */
static inline uint64_t hash_add_quickly(uint64_t hash, uint64_t value)
{
	return ((hash << 23 | hash >> 41) + value) * HASH_FACTOR;
}

/* Distinct pairs have distinct hashes, so the result can be a table's whole key. */
static inline uint64_t hash_pair(uint32_t first, uint32_t second)
{
	return hash_add(0, (uint64_t)first << 32 | second);
}

static inline uint64_t hash_pointer(uint64_t hash, const void *pointer)
{
	return hash_add(hash_add(hash, 0), (uintptr_t)pointer);
}

static inline uint64_t hash_bytes(const void *data, size_t size)
{
	const uint8_t *next = data;
	uint64_t hash = hash_add(0, size), word;

	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = hash_add(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *next++;
	return hash_add(hash, word);
}

static inline uint64_t hash_string(const char *string)
{
	return hash_bytes(string, strlen(string));
}
