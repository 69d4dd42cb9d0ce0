/*
 * The DWARF of one file, split into units. Once it is open, any number of threads and sessions may
 * use it at once. Damage hides what follows it, and is not an error.
 */
#pragma once

#include <stdatomic.h>

#include "base/lock.h"
#include "base/pool.h"
#include "base/table.h"
#include "format/dwarf/abbreviations.h"
#include "format/dwarf/section.h"

/* The sections of lines and inlined calls, the largest first, and then those of variables. */
enum dwarf_section {
	DEBUG_INFO,
	DEBUG_LINE,
	DEBUG_STR,
	DEBUG_ABBREV,
	DEBUG_RNGLISTS,
	DEBUG_RANGES,
	DEBUG_STR_OFFSETS,
	DEBUG_ADDR,
	DEBUG_LINE_STR,
	DEBUG_LOCLISTS,
	DEBUG_LOC,
	DWARF_SECTION_COUNT,
};

struct dwarf_unit {
	uint64_t offset;    /* of its header, in .debug_info */
	struct cursor dies; /* starts at the root DIE */
	struct dwarf_file *file;
	struct dwarf_encoding encoding;
	uint8_t type; /* DW_UT_* */
	uint64_t abbreviations_offset;
	const struct abbreviation_table *abbreviations;

	/* These come from the unit's header or its root DIE. */
	uint64_t base_address;
	uint64_t addresses_base, strings_base, ranges_base, locations_base;
	uint64_t split_id;
	uint64_t type_signature, type_offset; /* of a unit that only describes a type */
	const struct dwarf_unit *skeleton; /* for a split unit: the unit that has its addresses */
};

/* A zeroed struct is empty. It must not move once it has units, since they point to it. */
struct dwarf_file {
	struct debug_section sections[DWARF_SECTION_COUNT];
	bool is_swapped;
	bool is_split;			     /* a .dwo file, or a part of a .dwp */
	const struct dwarf_file *supplement; /* what dwz moved out of this file, or NULL */

	VEC(struct dwarf_unit) units; /* by offset */
	struct table type_units;      /* by signature */
	bool has_skeletons;	      /* some units have their DIEs in a .dwo or .dwp file */
	VEC(struct abbreviation_table) abbreviations;
	atomic_size_t work_left; /* see dwarf_file_spend() */

	/* For dwarf_file_load_locations(). */
	struct once locations_once;
	const struct elf_file *elf;
	VEC(struct link_addr) section_addresses;
};

/*
 * Loads the sections in parallel. For a relocatable file, `section_addresses` says where each
 * section lies; it may be NULL. `elf` must outlive `file`.
 */
MUST_CHECK struct error *dwarf_file_load_sections(struct dwarf_file *file,
						  const struct elf_file *elf,
						  const struct link_addr *section_addresses,
						  struct pool *pool);
/* Loads the location lists, which are large and which only types need. */
MUST_CHECK struct error *dwarf_file_load_locations(struct dwarf_file *file);
MUST_CHECK struct error *dwarf_file_find_units(struct dwarf_file *file, struct pool *pool);
void dwarf_file_free(struct dwarf_file *file);
size_t dwarf_file_memory(const struct dwarf_file *file);

/* Returns the last unit that starts at or before an offset in .debug_info, or NULL. */
const struct dwarf_unit *dwarf_file_unit_at(const struct dwarf_file *file, uint64_t offset);
/* Returns the unit of the type with this signature, or NULL, and yields where the type's DIE is. */
const struct dwarf_unit *dwarf_file_type_unit(const struct dwarf_file *file, uint64_t signature,
					      uint64_t *offset);

/*
 * Charges `bytes` of reading to the file's allowance, and returns false once that is used up. Many
 * DIEs can name one long list, so such reading is limited in proportion to the size of the file
 * that holds the list. Each reader adds many times what it needs to read every unit, so only in a
 * file crafted to exhaust the allowance can one reader's answers depend on another's.
 */
bool dwarf_file_spend(struct dwarf_file *file, size_t bytes);
/* Adds to the allowance of dwarf_file_spend() enough for one more reader of the file's units. */
void dwarf_file_allow_work(struct dwarf_file *file);

/* Returns a cursor from `offset` to the end of the section. */
static inline struct cursor dwarf_cursor(const struct dwarf_file *file, enum dwarf_section section,
					 uint64_t offset)
{
	struct bytes bytes = file->sections[section].bytes;
	struct cursor cursor = cursor_over(bytes.data, bytes.size, file->is_swapped);

	cursor_take(&cursor, offset);
	return cursor;
}
