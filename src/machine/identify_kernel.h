/* Works out which kernel, module or generated code a kernel MMAP or KSYMBOL record describes. */
#pragma once

#include "machine/listed_ids.h"
#include "machine/maps.h"
#include "recording/bpf_code.h"

/*
 * Fills in `map`, and finds or adds its object. The object is NULL if the map is neither a kernel
 * nor a module.
 */
MUST_CHECK struct error *identify_kernel_map(struct listed_ids *ids, struct system *system,
					     const struct mmap_record *mmap, struct map *map);
MUST_CHECK struct error *identify_ksymbol(struct bpf_code_index *programs, struct system *system,
					  const struct ksymbol_record *ksymbol, struct map *map);
