/* Works out which dso a user MMAP record maps, from the record and the recording's header. */
#pragma once

#include "machine/listed_ids.h"
#include "machine/maps.h"

/* Fills in `map`, and finds or adds its object. JIT code is left to jit_maps.h. */
MUST_CHECK struct error *identify_user_map(struct listed_ids *ids, struct system *system,
					   const struct mmap_record *mmap, uint64_t time,
					   struct map *map);
