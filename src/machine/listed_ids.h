/* The build-ids that a recording lists apart from its maps, and the objects they belong to. */
#pragma once

#include "object/catalog.h"
#include "recording/info.h"

/* Set `info`, and zero the rest. */
struct listed_ids {
	const struct recording_info *info;
	struct table by_name;
	size_t indexed_count;

	/* For listed_ids_catch_up(): objects without an id, by name, and the names listed since. */
	struct table waiting;
	size_t objects_seen;
	VEC(const struct listed_id *) unannounced;
	struct arena arena;
};

/* Fills in a build-id that the map record lacked. */
MUST_CHECK struct error *listed_ids_look_up(struct listed_ids *ids, const struct system *system,
					    struct identity *identity);

/*
 * In a pipe a build-id may follow its map. This gives new ids to the objects that nothing has used
 * yet.
 */
MUST_CHECK struct error *listed_ids_catch_up(struct listed_ids *ids, struct catalog *catalog);

/* Whether the recording lists a build-id for the file's path more than once. */
bool listed_ids_repeat(const struct listed_ids *ids, const struct object *file);

void listed_ids_free(struct listed_ids *ids);
