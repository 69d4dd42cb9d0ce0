/* From a map record to the identity of what it maps, with the help of the recording's header. */
#pragma once

#include "machine/maps.h"
#include "object/catalog.h"
#include "recording/info.h"

/* Set `info`, and zero the rest. */
struct identifier {
	const struct recording_info *info;
	struct table listed_ids; /* the header's build-ids, by name */
	size_t indexed_count;

	/* For identify_again(): objects without an id, by name, and the names listed since. */
	struct table waiting;
	size_t objects_seen;
	VEC(const struct listed_id *) unannounced;
	struct arena arena;
};

/* Each yields the object and its map. It yields no object for a map that means nothing to us. */
MUST_CHECK struct error *identify_user_map(struct identifier *identifier, struct system *system,
					   const struct mmap_record *mmap, uint64_t time,
					   struct map *map);
MUST_CHECK struct error *identify_kernel_map(struct identifier *identifier, struct system *system,
					     const struct mmap_record *mmap, struct map *map);
MUST_CHECK struct error *identify_ksymbol(struct identifier *identifier, struct system *system,
					  const struct ksymbol_record *ksymbol, struct map *map);

/* In a pipe a build-id may follow its map: gives it to the objects that nothing has used yet. */
MUST_CHECK struct error *identify_again(struct identifier *identifier, struct catalog *catalog);

void identifier_free(struct identifier *identifier);
