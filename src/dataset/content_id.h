/*
 * A content id is 128 bits that depend on some content alone, so that hosts agree on it without
 * asking each other. Data sets store these ids, so the way in which they are made may never change.
 */
#pragma once

#include <endian.h>
#include <sha2.h>

#include "base/build_id.h"

struct content_id {
	uint64_t words[2]; /* little-endian, so that its bytes are the same on every machine */
};

/* Takes the SHA-256 of numbers and strings. Begin it with digest_begin(). */
struct content_digest {
	SHA2_CTX state;
};

static inline void digest_begin(struct content_digest *digest)
{
	SHA256Init(&digest->state);
}

static inline void digest_number(struct content_digest *digest, uint64_t number)
{
	number = htole64(number);
	SHA256Update(&digest->state, (const uint8_t *)&number, sizeof(number));
}

static inline void digest_bytes(struct content_digest *digest, const void *data, size_t size)
{
	SHA256Update(&digest->state, data, size);
}

static inline struct content_id digest_end(struct content_digest *digest)
{
	uint8_t whole[SHA256_DIGEST_LENGTH];
	struct content_id id;

	SHA256Final(whole, &digest->state);
	memcpy(&id, whole, sizeof(id));
	return id;
}

/*
 * Makes the id of a sequence from those of its items, starting from a zeroed id. An item's bits are
 * random already, so a cheap step will do. It is a bijection in each argument, so sequences that
 * differ in one item never collide, and others do so only by chance.
 */
static inline void content_id_append(struct content_id *sequence, struct content_id item)
{
	uint64_t low = le64toh(sequence->words[0]), high = le64toh(sequence->words[1]);

	low = (low + le64toh(item.words[0])) * 0xbf58476d1ce4e5b9ULL;
	low ^= low >> 31;
	high = (high + le64toh(item.words[1]) + low) * 0x94d049bb133111ebULL;
	high ^= high >> 29;
	*sequence = (struct content_id){ { htole64(low + high), htole64(high) } };
}

static inline struct build_id_hex content_id_hex(struct content_id id)
{
	struct build_id bytes = build_id_from_bytes(&id, sizeof(id));

	return build_id_hex(&bytes);
}
