#include "format/dwarf/die_ranges.h"

static uint64_t read_address(struct range_walk *walk)
{
	return read_sized(&walk->cursor, walk->unit->encoding.address_size);
}

static uint64_t read_indexed_address(struct range_walk *walk)
{
	struct dwarf_value index = { VALUE_ADDRESS_INDEX, .number = cursor_uleb128(&walk->cursor) };
	uint64_t address;

	if (!unit_address(walk->unit, index, &address))
		cursor_fail(&walk->cursor);
	return address;
}

/* Adds the base address. A linker sets that to zero or all ones for discarded code. */
static void add_base(struct range_walk *walk)
{
	if (__builtin_add_overflow(walk->start, walk->base, &walk->start))
		walk->end = 0;
	else
		walk->end += walk->base;
}

enum list_entry {
	LIST_ENDS,
	LIST_SETS_BASE,
	LIST_HAS_RANGE,
};

/* Reads an entry of .debug_ranges or .debug_loc, up to its expression. */
static enum list_entry read_old_entry(struct range_walk *walk)
{
	uint64_t all_ones = UINT64_MAX >> (64 - 8 * walk->unit->encoding.address_size);

	walk->start = read_address(walk);
	walk->end = read_address(walk);
	if (!walk->start && !walk->end)
		return LIST_ENDS;
	if (walk->start == all_ones) {
		walk->base = walk->end;
		return LIST_SETS_BASE;
	}
	add_base(walk);
	return LIST_HAS_RANGE;
}

/* The split locations of DWARF 4 are the first kinds of DWARF 5's, with lengths of four bytes. */
static enum list_entry read_entry(struct range_walk *walk)
{
	struct cursor *cursor = &walk->cursor;
	unsigned kind = cursor_u8(cursor);

	/* A list of locations has one more kind in the middle, which no compiler writes. */
	if (walk->has_expressions && kind >= DW_LLE_default_location)
		kind = kind == DW_LLE_default_location ? DW_RLE_end_of_list : kind - 1;
	switch (kind) {
	case DW_RLE_base_address:
		walk->base = read_address(walk);
		return LIST_SETS_BASE;
	case DW_RLE_base_addressx:
		walk->base = read_indexed_address(walk);
		return LIST_SETS_BASE;
	case DW_RLE_offset_pair:
		walk->start = cursor_uleb128(cursor);
		walk->end = cursor_uleb128(cursor);
		add_base(walk);
		return LIST_HAS_RANGE;
	case DW_RLE_start_end:
		walk->start = read_address(walk);
		walk->end = read_address(walk);
		return LIST_HAS_RANGE;
	case DW_RLE_startx_endx:
		walk->start = read_indexed_address(walk);
		walk->end = read_indexed_address(walk);
		return LIST_HAS_RANGE;
	case DW_RLE_start_length:
		walk->start = read_address(walk);
		walk->end = walk->start + cursor_uleb128(cursor);
		return LIST_HAS_RANGE;
	case DW_RLE_startx_length:
		walk->start = read_indexed_address(walk);
		walk->end =
			walk->start + (walk->unit->encoding.version < 5 ? cursor_u32(cursor)
									: cursor_uleb128(cursor));
		return LIST_HAS_RANGE;
	default:
		return LIST_ENDS;
	}
}

bool range_walk_next(struct range_walk *walk)
{
	struct cursor *cursor = &walk->cursor;
	bool is_old = walk->unit->encoding.version < 5;
	bool has_kinds = !is_old || (walk->has_expressions && walk->unit->skeleton);
	enum list_entry entry = LIST_SETS_BASE;

	if (walk->is_lone) {
		walk->is_lone = false;
		return true;
	}
	while (entry == LIST_SETS_BASE && !cursor->overrun)
		entry = has_kinds ? read_entry(walk) : read_old_entry(walk);
	if (entry == LIST_HAS_RANGE && walk->has_expressions)
		walk->expression =
			cursor_split(cursor, is_old ? cursor_u16(cursor) : cursor_uleb128(cursor));
	return entry == LIST_HAS_RANGE && !cursor->overrun;
}

/* Before DWARF 5, a split unit's ranges stayed with its skeleton. */
static struct dwarf_file *file_with_ranges(const struct dwarf_unit *unit)
{
	return unit->encoding.version < 5 && unit->skeleton ? unit->skeleton->file : unit->file;
}

static struct cursor find_list(const struct dwarf_unit *unit, enum dwarf_section section,
			       uint64_t base, struct dwarf_value value)
{
	uint64_t offset = value.number;

	if (value.class == VALUE_LIST_INDEX) {
		bool found = dwarf_table_entry(unit->file, section, base, value.number,
					       unit->encoding.offset_size, &offset);

		offset = found ? offset + base : UINT64_MAX;
	} else if (value.class != VALUE_CONSTANT) {
		offset = UINT64_MAX;
	}
	return dwarf_cursor(unit->file, section, offset);
}

struct range_walk die_locations(const struct dwarf_unit *unit, struct dwarf_value list)
{
	enum dwarf_section section = unit->encoding.version < 5 ? DEBUG_LOC : DEBUG_LOCLISTS;

	return (struct range_walk){ unit, find_list(unit, section, unit->locations_base, list),
				    unit->base_address, .has_expressions = true };
}

struct range_walk die_ranges(const struct dwarf_unit *unit, const struct die *die)
{
	struct range_walk walk = { unit, .base = unit->base_address };
	struct dwarf_value list = die_value(die, ATTRIBUTE_RANGES);
	struct dwarf_value high = die_value(die, ATTRIBUTE_HIGH_PC);

	if (list.class && unit->encoding.version < 5) {
		walk.cursor = dwarf_cursor(
			file_with_ranges(unit), DEBUG_RANGES,
			list.number + (unit->skeleton ? unit->skeleton->ranges_base : 0));
	} else if (list.class) {
		walk.cursor = find_list(unit, DEBUG_RNGLISTS, unit->ranges_base, list);
	} else {
		walk.is_lone = unit_address(unit, die_value(die, ATTRIBUTE_LOW_PC), &walk.start);
		if (high.class == VALUE_CONSTANT)
			walk.end = walk.start + high.number;
		else
			unit_address(unit, high, &walk.end);
	}
	return walk;
}

struct error *die_add_ranges(const struct dwarf_unit *unit, const struct die *die, uint64_t owner,
			     struct range_list *list)
{
	struct range_walk walk = die_ranges(unit, die);
	struct dwarf_file *file = file_with_ranges(unit);
	size_t size_before = walk.cursor.left;

	if (size_before && !file->work_left)
		return NULL;
	while (range_walk_next(&walk))
		TRY(range_list_add(list, (struct owned_range){ walk.start, walk.end, owner }));
	if (size_before)
		dwarf_file_spend(file, size_before - walk.cursor.left);
	return NULL;
}
