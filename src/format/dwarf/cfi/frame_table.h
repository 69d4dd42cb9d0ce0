/* One section of call frame information, searchable by address. Immutable once open. */
#pragma once

#include "format/dwarf/cfi/frame_entry.h"
#include "format/dwarf/section.h"

struct indexed_entry {
	struct link_addr start;
	uint64_t offset;
};

/* A zeroed table is empty. */
struct frame_table {
	struct frame_section section;
	struct debug_section storage; /* holds the bytes of .debug_frame */

	/* Searches use the linker's sorted table in .eh_frame_hdr, or else our own `index`. */
	struct bytes linked_index;
	uint64_t linked_index_base;
	VEC(struct indexed_entry) index;
};

MUST_CHECK struct error *frame_table_open_eh_frame(const struct elf_file *file,
						   struct frame_table *table);
MUST_CHECK struct error *frame_table_open_debug_frame(const struct elf_file *file,
						      struct frame_table *table);
void frame_table_close(struct frame_table *table);

/* Returns false if no function holds the address. */
bool frame_table_find(const struct frame_table *table, struct link_addr address,
		      struct frame_entry *entry);
/* Whether frame_table_find() tries one entry for all these addresses. Entries may overlap. */
bool frame_table_is_uniform(const struct frame_table *table, struct link_span span);
