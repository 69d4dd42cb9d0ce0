/* The identity of a build, as GNU notes and recordings carry it. */
#pragma once

#include "base/macros.h"

enum {
	BUILD_ID_MAX = 32,
	BUILD_ID_RECORDED_MAX = 20
};

struct build_id {
	uint8_t size; /* 0: there is none */
	uint8_t bytes[BUILD_ID_MAX];
};

/* Returned by value, so that build_id_hex(id).text can be an argument. */
struct build_id_hex {
	char text[2 * BUILD_ID_MAX + 1];
};

/* Keeps the first BUILD_ID_MAX bytes. */
struct build_id build_id_from_bytes(const void *bytes, size_t size);
bool build_id_from_hex(const char *hex, struct build_id *id);
/* From a run of ELF notes, such as /sys/kernel/notes. Either byte order serves. */
struct build_id build_id_from_notes(struct bytes notes);

struct build_id_hex build_id_hex(const struct build_id *id);

/* Whether both exist and agree. Recordings pad short ids with zeros and cut long ones. */
bool build_id_matches(const struct build_id *a, const struct build_id *b);

/* Whether both exist and disagree. Either may be NULL. */
static inline bool build_ids_differ(const struct build_id *a, const struct build_id *b)
{
	return a && b && a->size && b->size && !build_id_matches(a, b);
}
