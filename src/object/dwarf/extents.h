/* Where functions begin and end, by their entries in .eh_frame, which stripping leaves in place. */
#pragma once

#include "object/elf/elf_file.h"

struct extent {
	struct link_addr start;
	uint64_t size;
};

/* A zeroed one is empty. */
struct extents {
	VEC(struct extent) list; /* by address */
};

/* Damage ends the list early. */
MUST_CHECK struct error *extents_read(const struct elf_file *file, struct extents *extents);
/* The one that holds the address, or NULL. */
const struct extent *extents_find(const struct extents *extents, struct link_addr address);
void extents_free(struct extents *extents);
