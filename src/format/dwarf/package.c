#include "format/dwarf/package.h"

/*
 * A package's index is a hash table from unit ids to rows, then two tables with a row for each
 * unit and a column for each section: where the unit's part of that section is, and its size.
 */

/* Returns the row of the unit with this id, counted from 1, or 0 if there is none. */
static uint32_t find_row(struct cursor *index, uint32_t slot_count, uint64_t id)
{
	const uint32_t most_probes = 256;
	struct cursor ids = cursor_split(index, 8ULL * slot_count);
	struct cursor rows = cursor_split(index, 4ULL * slot_count);

	for (uint32_t probe = 0; probe < MIN(slot_count, most_probes); probe++) {
		uint64_t slot = (id + probe * (id >> 32 | 1)) & (slot_count - 1);
		struct cursor slot_id = ids, slot_row = rows;

		cursor_take_array(&slot_id, slot, 8);
		cursor_take_array(&slot_row, slot, 4);

		uint32_t row = cursor_u32(&slot_row);

		if (!row || cursor_u64(&slot_id) == id)
			return row;
	}
	return 0;
}

static enum dwarf_section section_of_column(uint32_t kind, bool is_dwarf_4)
{
	/* DWARF 4 uses 8 for macros, but its units never read this */
	const uint32_t range_lists = 8;

	if (kind == DW_SECT_INFO)
		return DEBUG_INFO;
	if (kind == DW_SECT_ABBREV)
		return DEBUG_ABBREV;
	if (kind == DW_SECT_STR_OFFSETS)
		return DEBUG_STR_OFFSETS;
	if (kind == DW_SECT_LOCLISTS)
		return is_dwarf_4 ? DEBUG_LOC : DEBUG_LOCLISTS;
	return kind == range_lists ? DEBUG_RNGLISTS : DWARF_SECTION_COUNT;
}

void package_lend_unit(const struct dwarf_file *package, struct bytes unit_index, uint64_t id,
		       struct dwarf_file *part)
{
	const uint32_t most_columns = 16;
	struct cursor index = cursor_over(unit_index.data, unit_index.size, package->is_swapped);
	bool is_dwarf_4 = cursor_u32(&index) == 2; /* the version of the index */
	uint32_t columns = cursor_u32(&index), rows = cursor_u32(&index);
	uint32_t row = find_row(&index, cursor_u32(&index), id);

	if (!row || row > rows || columns > most_columns)
		return;

	struct cursor kinds = cursor_split(&index, 4ULL * columns);
	struct cursor offsets = cursor_split(&index, 4ULL * columns * rows), sizes = index;

	cursor_take_array(&offsets, row - 1, 4 * columns);
	cursor_take_array(&sizes, row - 1, 4 * columns);
	while (kinds.left) {
		enum dwarf_section section = section_of_column(cursor_u32(&kinds), is_dwarf_4);
		uint32_t offset = cursor_u32(&offsets), size = cursor_u32(&sizes);

		if (section != DWARF_SECTION_COUNT) {
			struct cursor whole = dwarf_cursor(package, section, offset);
			struct cursor own = cursor_split(&whole, size);

			part->sections[section].bytes = (struct bytes){ own.next, own.left };
		}
	}
	part->sections[DEBUG_STR].bytes = package->sections[DEBUG_STR].bytes;
	part->is_swapped = package->is_swapped;
	part->is_split = true;
}
