/* A layout says how a program's file offsets correspond to its link addresses. */
#pragma once

#include "format/elf/elf_file.h"

struct elf_load {
	struct segment segment; /* the part that is in the file */
	uint64_t memory_size;	/* with .bss */
	/* The offset in the file that was read, which elf_layout_follow() does not shift. */
	uint64_t stored_at;
	bool is_code;
};

struct elf_layout {
	VEC(struct elf_load) loads;
	uint64_t memory_size; /* from the first load to the end of the last */
	bool is_fixed;	      /* the program runs at its link addresses */
};

/* Whether the file has headers for its code sections but no bytes, as a debug file does. */
bool elf_file_is_debug_only(const struct elf_file *file);

/*
 * Reads a file's layout. A debug file has lost its program's offsets, so they are worked out as
 * linkers choose them, which is a guess until elf_layout_explains() confirms it.
 */
MUST_CHECK struct error *elf_layout_read(const struct elf_file *file, struct elf_layout *layout);
void elf_layout_free(struct elf_layout *layout);

/* Find the segment, .bss included, that holds an offset or an address. Its size is 0 if none. */
struct segment elf_layout_segment_at(const struct elf_layout *layout, struct file_offset offset);
struct segment elf_layout_segment_of(const struct elf_layout *layout, struct link_addr address);

/* Whether the mapping could be part of the loaded program. */
bool elf_layout_allows(const struct elf_layout *layout, const struct mapping *mapping);
/* Whether the mapping is exactly one that a loader would make of this program. */
bool elf_layout_explains(const struct elf_layout *layout, const struct mapping *mapping,
			 bool is_code);
/*
 * Whether `code` could be a loader's map of a copy with more or fewer segments at its end. If the
 * code is the first segment of a position-independent file, its map spans all segments, and
 * patchelf appends some.
 */
bool elf_layout_explains_but_for_end(const struct elf_layout *layout, const struct mapping *code);

/*
 * Shifts the layout to the offsets of another copy of the same build, given a map of that copy's
 * code. patchelf and strip can move code within a file. Returns false, and changes nothing, if the
 * map does not determine the offsets.
 */
bool elf_layout_follow(struct elf_layout *layout, const struct mapping *code);
