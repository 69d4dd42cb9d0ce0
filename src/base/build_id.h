/* Build-ids, as GNU ELF notes and recordings carry them: parsing, printing and comparing. */
#pragma once

#include "base/scan.h"

enum {
	BUILD_ID_MAX = 32,
	BUILD_ID_RECORDED_MAX = 20
};

struct build_id {
	uint8_t size; /* 0 means no build-id */
	uint8_t bytes[BUILD_ID_MAX];
};

/* Returned by value, so that build_id_hex(id).text can be an argument. */
struct build_id_hex {
	char text[2 * BUILD_ID_MAX + 1];
};

/* A longer id is truncated to BUILD_ID_MAX bytes. */
struct build_id build_id_from_bytes(const void *bytes, size_t size);
bool build_id_from_hex(const char *hex, struct build_id *id);
/* Returns an empty id unless the text is one, in hex. */
struct build_id build_id_in_text(struct slice text);
/* Finds the build-id in ELF notes of either byte order, such as /sys/kernel/notes. */
struct build_id build_id_from_notes(struct bytes notes);

struct build_id_hex build_id_hex(const struct build_id *id);

/*
 * Whether both ids exist and agree. It allows for recordings, which pad a short id and truncate a
 * long one.
 */
bool build_id_matches(const struct build_id *a, const struct build_id *b);

/* Whether both ids exist and disagree. Either pointer may be NULL. */
static inline bool build_ids_differ(const struct build_id *a, const struct build_id *b)
{
	return a && b && a->size && b->size && !build_id_matches(a, b);
}
