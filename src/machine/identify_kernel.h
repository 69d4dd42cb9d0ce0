/* From the kernel's map and KSYMBOL records to the identity of what they describe. */
#pragma once

#include "machine/listed_ids.h"
#include "machine/maps.h"

/* Each yields the object and its map. It yields no object for a map that means nothing to us. */
MUST_CHECK struct error *identify_kernel_map(struct listed_ids *ids, struct system *system,
					     const struct mmap_record *mmap, struct map *map);
MUST_CHECK struct error *identify_ksymbol(const struct recording_info *info, struct system *system,
					  const struct ksymbol_record *ksymbol, struct map *map);
