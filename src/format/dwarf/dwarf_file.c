#include "format/dwarf/dwarf_file.h"

#include <stdio.h>

#include "format/dwarf/die.h"

#define WORK_PER_BYTE 16

/* Returns false for a unit that we cannot read. */
static bool read_unit_header(struct cursor *section, struct dwarf_unit *unit)
{
	struct dwarf_encoding *encoding = &unit->encoding;
	struct cursor cursor = read_unit_body(section, &encoding->offset_size);
	uint16_t version = cursor_u16(&cursor);

	encoding->version = (uint8_t)version;
	unit->type = version >= 5 ? cursor_u8(&cursor) : DW_UT_compile;
	if (version >= 5)
		encoding->address_size = cursor_u8(&cursor);
	unit->abbreviations_offset = read_sized(&cursor, encoding->offset_size);
	if (version < 5)
		encoding->address_size = cursor_u8(&cursor);
	if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
		unit->split_id = cursor_u64(&cursor);
	if (unit->type == DW_UT_type || unit->type == DW_UT_split_type) {
		unit->type_signature = cursor_u64(&cursor);
		unit->type_offset = read_sized(&cursor, encoding->offset_size);
	}
	unit->dies = cursor;
	return !cursor.overrun && version >= 2 && version <= 5 &&
	       (encoding->address_size == 4 || encoding->address_size == 8);
}

/*
 * Under -fdebug-types-section, each type's unit has a section of its own until the linker joins
 * them. No linker sees a .dwo file, so the section with the code's unit must be sought.
 */
static struct error *load_split_info(const struct elf_file *elf, struct debug_section *info)
{
	for (size_t i = elf->sections.count; i--;) {
		const struct elf_section *section = &elf->sections.items[i];
		struct dwarf_unit unit = { 0 };

		if (!ends_with(section->name, "debug_info.dwo"))
			continue;
		debug_section_free(info);
		TRY(debug_section_read(elf, section, NULL, info));
		for (struct cursor units = elf_cursor(elf, info->bytes); units.left;)
			if (read_unit_header(&units, &unit) && unit.type != DW_UT_split_type)
				return NULL;
	}
	return NULL;
}

static struct error *load_section(void *context, size_t number)
{
	static const char *const names[DWARF_SECTION_COUNT] = {
		[DEBUG_INFO] = "info",
		[DEBUG_LINE] = "line",
		[DEBUG_STR] = "str",
		[DEBUG_ABBREV] = "abbrev",
		[DEBUG_RNGLISTS] = "rnglists",
		[DEBUG_RANGES] = "ranges",
		[DEBUG_STR_OFFSETS] = "str_offsets",
		[DEBUG_ADDR] = "addr",
		[DEBUG_LINE_STR] = "line_str",
		[DEBUG_LOCLISTS] = "loclists",
		[DEBUG_LOC] = "loc",
	};
	struct dwarf_file *file = context;
	struct debug_section *section = &file->sections[number];
	char name[32];

	if (number == DEBUG_INFO && file->is_split)
		return load_split_info(file->elf, section);
	snprintf(name, sizeof(name), ".debug_%s%s", names[number], file->is_split ? ".dwo" : "");
	debug_section_free(section);
	TRY(debug_section_load(file->elf, name, file->section_addresses.items, section));

	/* Cutting off an unterminated string makes every offset in the section safe. */
	if (number == DEBUG_STR || number == DEBUG_LINE_STR)
		while (section->bytes.size && section->bytes.data[section->bytes.size - 1])
			section->bytes.size--;
	return NULL;
}

struct error *dwarf_file_load_sections(struct dwarf_file *file, const struct elf_file *elf,
				       const struct link_addr *section_addresses, struct pool *pool)
{
	file->elf = elf;
	file->is_swapped = elf->is_swapped;
	for (size_t i = 0; section_addresses && i < elf->sections.count; i++)
		TRY(vec_push(&file->section_addresses, section_addresses[i]));
	/* A package lends its units all their sections at once. */
	return pool_for(pool, file->is_split ? DWARF_SECTION_COUNT : DEBUG_LOCLISTS, load_section,
			file);
}

static struct error *load_locations(void *file)
{
	TRY(load_section(file, DEBUG_LOCLISTS));
	return load_section(file, DEBUG_LOC);
}

struct error *dwarf_file_load_locations(struct dwarf_file *file)
{
	return file->is_split ? NULL : once_retry(&file->locations_once, load_locations, file);
}

/* Tables do not overlap, so each ends where the next begins. */
static struct error *read_abbreviation_table(void *context, size_t index)
{
	struct dwarf_file *file = context;
	struct abbreviation_table *table = &file->abbreviations.items[index];
	struct cursor cursor = dwarf_cursor(file, DEBUG_ABBREV, table->offset);

	if (index + 1 < file->abbreviations.count)
		cursor.left = MIN(cursor.left, table[1].offset - table->offset);
	return abbreviations_read(cursor, table);
}

static struct error *read_abbreviation_tables(struct dwarf_file *file, struct pool *pool)
{
	AUTO(vec_free) VEC(uint64_t) offsets = { 0 };

	vec_for_each(unit, &file->units)
		TRY(vec_push(&offsets, unit->abbreviations_offset));
	TRY(sort_by_key(offsets.items, offsets.count, sizeof(uint64_t)));
	vec_for_each(offset, &offsets)
		if (offset == offsets.items || *offset != offset[-1])
			TRY(vec_push(&file->abbreviations, (struct abbreviation_table){ *offset }));

	vec_for_each(unit, &file->units) {
		size_t count = count_keys_up_to(
			file->abbreviations.items, file->abbreviations.count,
			sizeof(struct abbreviation_table), unit->abbreviations_offset);

		unit->abbreviations = &file->abbreviations.items[count - 1];
	}
	return pool_for(pool, file->abbreviations.count, read_abbreviation_table, file);
}

static void read_bases(struct dwarf_unit *unit)
{
	struct die root;

	die_read_root(unit, &root);
	unit->addresses_base = die_constant(&root, ATTRIBUTE_ADDRESSES_BASE);
	unit->strings_base = die_constant(&root, ATTRIBUTE_STRINGS_BASE);
	unit->ranges_base = die_constant(&root, ATTRIBUTE_RANGES_BASE);
	unit->locations_base = die_constant(&root, ATTRIBUTE_LOCATIONS_BASE);
	if (unit->encoding.version < 5) {
		unit->split_id = die_constant(&root, ATTRIBUTE_SPLIT_ID);
	} else if (unit->file->is_split) {
		/* A split unit's section holds one table, so the base is the size of its header. */
		unsigned length_size = unit->encoding.offset_size == 8 ? 12 : 4;

		unit->strings_base = length_size + 4;
		unit->ranges_base = unit->locations_base = length_size + 8;
	}
	unit_address(unit, die_value(&root, ATTRIBUTE_LOW_PC), &unit->base_address);
}

struct error *dwarf_file_find_units(struct dwarf_file *file, struct pool *pool)
{
	struct cursor cursor = dwarf_cursor(file, DEBUG_INFO, 0);

	while (cursor.left) {
		struct dwarf_unit unit = {
			.offset = file->sections[DEBUG_INFO].bytes.size - cursor.left, .file = file
		};

		if (read_unit_header(&cursor, &unit))
			TRY(vec_push(&file->units, unit));
	}
	TRY(read_abbreviation_tables(file, pool));
	vec_for_each(unit, &file->units) {
		read_bases(unit);
		file->has_skeletons |= unit->split_id && !file->is_split;
		if (unit->type_offset && !table_get(&file->type_units, unit->type_signature))
			TRY(table_add(&file->type_units, unit->type_signature, unit));
	}
	return NULL;
}

void dwarf_file_free(struct dwarf_file *file)
{
	for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
		debug_section_free(&file->sections[i]);
	vec_for_each(table, &file->abbreviations)
		vec_free(&table->list);
	vec_free(&file->abbreviations);
	vec_free(&file->units);
	table_free(&file->type_units);
	vec_free(&file->section_addresses);
}

size_t dwarf_file_memory(const struct dwarf_file *file)
{
	size_t bytes = vec_bytes(&file->units) + vec_bytes(&file->abbreviations) +
		       table_bytes(&file->type_units);

	for (size_t i = 0; i < DWARF_SECTION_COUNT; i++)
		bytes += debug_section_memory(&file->sections[i]);
	vec_for_each(table, &file->abbreviations)
		bytes += vec_bytes(&table->list);
	return bytes;
}

const struct dwarf_unit *dwarf_file_unit_at(const struct dwarf_file *file, uint64_t offset)
{
	size_t count = count_keys_up_to(file->units.items, file->units.count,
					sizeof(struct dwarf_unit), offset);

	return count ? &file->units.items[count - 1] : NULL;
}

const struct dwarf_unit *dwarf_file_type_unit(const struct dwarf_file *file, uint64_t signature,
					      uint64_t *offset)
{
	const struct dwarf_unit *unit = table_get(&file->type_units, signature);

	*offset = unit ? unit->offset + unit->type_offset : 0;
	return unit;
}

void dwarf_file_allow_work(struct dwarf_file *file)
{
	size_t allowance = 0, left = file->work_left;

	for (size_t i = 0; i < DEBUG_LOCLISTS; i++)
		allowance += WORK_PER_BYTE * file->sections[i].bytes.size;
	while (!atomic_compare_exchange_weak(&file->work_left, &left,
					     left + MIN(allowance, SIZE_MAX - left)))
		continue;
}

bool dwarf_file_spend(struct dwarf_file *file, size_t bytes)
{
	size_t left = atomic_load_explicit(&file->work_left, memory_order_relaxed);

	while (!atomic_compare_exchange_weak(&file->work_left, &left, left - MIN(left, bytes)))
		continue;
	return left > bytes;
}
