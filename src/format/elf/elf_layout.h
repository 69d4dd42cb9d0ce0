/* How a program's file offsets correspond to its link addresses. */
#pragma once

#include "format/elf/elf_file.h"

struct elf_load {
	struct segment segment; /* the part that is in the file */
	uint64_t memory_size;	/* with .bss */
	uint64_t stored_at;	/* in the file that was read, whatever the layout's shift */
	bool is_code;
};

struct elf_layout {
	VEC(struct elf_load) loads;
	uint64_t memory_size; /* from the first load to the end of the last */
	bool is_fixed;	      /* it runs at its link addresses */
};

/* Whether it has the headers of its code, but not the bytes. */
bool elf_file_is_debug_only(const struct elf_file *file);

/*
 * A debug file has lost its program's offsets. They are then worked out as linkers choose them,
 * which is a guess until elf_layout_explains() confirms it.
 */
MUST_CHECK struct error *elf_layout_read(const struct elf_file *file, struct elf_layout *layout);
void elf_layout_free(struct elf_layout *layout);

/* Both count .bss in. The size is 0 if there is no such segment. */
struct segment elf_layout_segment_at(const struct elf_layout *layout, struct file_offset offset);
struct segment elf_layout_segment_of(const struct elf_layout *layout, struct link_addr address);

/* Whether the mapping could be part of the loaded program. */
bool elf_layout_allows(const struct elf_layout *layout, const struct mapping *mapping);
/* Whether it is exactly one that a loader would make. */
bool elf_layout_explains(const struct elf_layout *layout, const struct mapping *mapping,
			 bool is_code);
/*
 * Where the code is the first segment of a relocatable file, its map spans all segments, and
 * patchelf appends some. Whether a loader would make the map of a copy with more or fewer of those.
 */
bool elf_layout_explains_but_for_end(const struct elf_layout *layout, const struct mapping *code);

/*
 * patchelf and strip can move a build's code within its file. Given a map of the code of another
 * copy, this gives the layout that copy's offsets. Returns false, and changes nothing, if the map
 * does not settle them.
 */
bool elf_layout_follow(struct elf_layout *layout, const struct mapping *code);
