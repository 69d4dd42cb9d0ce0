/* From a user map's record, and the recording's header, to the identity of what it maps. */
#pragma once

#include "machine/listed_ids.h"
#include "machine/maps.h"

/* Yields a process's map and its object. JIT code is left to jit_maps.h. */
MUST_CHECK struct error *identify_user_map(struct listed_ids *ids, struct system *system,
					   const struct mmap_record *mmap, uint64_t time,
					   struct map *map);
