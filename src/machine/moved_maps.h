/* Finds the maps of anonymous memory that may hold a file's code; see object/user/moved_text.h. */
#pragma once

#include "machine/state.h"

/*
 * Sets `moved` in a map that is about to be added to a process, if it applies. The map of a file
 * may instead show that the memory before it is moved text, and that map is then marked.
 */
MUST_CHECK struct error *moved_maps_note(struct machine *machine, struct address_space *space,
					 const struct mmap_record *mmap, uint64_t time,
					 struct map *map);

/* Copies what an older machine knew of moved text from `foreign` to this machine's `object`. */
MUST_CHECK struct error *moved_maps_adopt(struct machine *machine, const struct object *foreign,
					  struct object *object);
