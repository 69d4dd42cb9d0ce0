#include "format/dwarf/die_ranges.h"

struct range_list_reader {
	const struct dwarf_unit *unit;
	struct cursor cursor;
	uint64_t base;
};

static uint64_t read_address(struct range_list_reader *reader)
{
	return read_sized(&reader->cursor, reader->unit->encoding.address_size);
}

static uint64_t read_indexed_address(struct range_list_reader *reader)
{
	struct dwarf_value index = { VALUE_ADDRESS_INDEX, { cursor_uleb128(&reader->cursor) } };
	uint64_t address;

	if (!unit_address(reader->unit, index, &address))
		cursor_fail(&reader->cursor);
	return address;
}

/* Adds the base address. A linker sets that to zero or all ones for discarded code. */
static void add_base(const struct range_list_reader *reader, struct owned_range *range)
{
	if (__builtin_add_overflow(range->start, reader->base, &range->start))
		range->end = 0;
	else
		range->end += reader->base;
}

/*
 * Reads an entry of .debug_ranges. Like read_entry(), it returns false at the end of the list, and
 * leaves `range` empty for an entry that sets the base.
 */
static bool read_old_entry(struct range_list_reader *reader, struct owned_range *range)
{
	uint64_t all_ones = UINT64_MAX >> (64 - 8 * reader->unit->encoding.address_size);
	uint64_t start = read_address(reader), end = read_address(reader);

	if (start == all_ones) {
		reader->base = end;
	} else {
		range->start = start;
		range->end = end;
		add_base(reader, range);
	}
	return start || end;
}

static bool read_entry(struct range_list_reader *reader, struct owned_range *range)
{
	struct cursor *cursor = &reader->cursor;

	switch (cursor_u8(cursor)) {
	case DW_RLE_base_address:
		reader->base = read_address(reader);
		return true;
	case DW_RLE_base_addressx:
		reader->base = read_indexed_address(reader);
		return true;
	case DW_RLE_offset_pair:
		range->start = cursor_uleb128(cursor);
		range->end = cursor_uleb128(cursor);
		add_base(reader, range);
		return true;
	case DW_RLE_start_end:
		range->start = read_address(reader);
		range->end = read_address(reader);
		return true;
	case DW_RLE_startx_endx:
		range->start = read_indexed_address(reader);
		range->end = read_indexed_address(reader);
		return true;
	case DW_RLE_start_length:
		range->start = read_address(reader);
		range->end = range->start + cursor_uleb128(cursor);
		return true;
	case DW_RLE_startx_length:
		range->start = read_indexed_address(reader);
		range->end = range->start + cursor_uleb128(cursor);
		return true;
	default:
		return false;
	}
}

/* Before DWARF 5, a split unit's lists stayed with its skeleton. */
static struct dwarf_file *file_with_lists(const struct dwarf_unit *unit)
{
	return unit->encoding.version < 5 && unit->skeleton ? unit->skeleton->file : unit->file;
}

static struct cursor find_list(const struct dwarf_unit *unit, struct dwarf_value value)
{
	uint64_t offset = value.number;

	if (unit->encoding.version < 5)
		return dwarf_cursor(file_with_lists(unit), DEBUG_RANGES,
				    offset + (unit->skeleton ? unit->skeleton->ranges_base : 0));
	if (value.class == VALUE_RANGES_INDEX) {
		bool found = dwarf_table_entry(unit->file, DEBUG_RNGLISTS, unit->ranges_base,
					       value.number, unit->encoding.offset_size, &offset);

		offset = found ? offset + unit->ranges_base : UINT64_MAX;
	}
	return dwarf_cursor(unit->file, DEBUG_RNGLISTS, offset);
}

static struct error *add_list(const struct dwarf_unit *unit, struct dwarf_value value,
			      uint64_t owner, struct range_list *list)
{
	struct range_list_reader reader = { unit, find_list(unit, value), unit->base_address };
	bool (*read_next)(struct range_list_reader *, struct owned_range *) =
		unit->encoding.version < 5 ? read_old_entry : read_entry;
	struct dwarf_file *file = file_with_lists(unit);
	size_t size_before = reader.cursor.left;

	if (!file->work_left)
		return NULL;
	for (struct owned_range range = { .owner = owner };
	     read_next(&reader, &range) && !reader.cursor.overrun; range.start = range.end = 0)
		TRY(range_list_add(list, range));
	dwarf_file_spend(file, size_before - reader.cursor.left);
	return NULL;
}

struct error *die_add_ranges(const struct dwarf_unit *unit, const struct die *die, uint64_t owner,
			     struct range_list *list)
{
	struct dwarf_value high = die_value(die, ATTRIBUTE_HIGH_PC);
	struct owned_range range = { .owner = owner };

	if (die_has(die, ATTRIBUTE_RANGES))
		return add_list(unit, die_value(die, ATTRIBUTE_RANGES), owner, list);
	if (!unit_address(unit, die_value(die, ATTRIBUTE_LOW_PC), &range.start))
		return NULL;
	if (high.class == VALUE_CONSTANT)
		range.end = range.start + high.number;
	else
		unit_address(unit, high, &range.end);
	return range_list_add(list, range);
}
