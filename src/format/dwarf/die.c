#include "format/dwarf/die.h"

/* The usual chain is an inlined call, its abstract instance and a declaration. LTO adds copies. */
#define LONGEST_ORIGIN_CHAIN 8

static enum dwarf_attribute attribute_named(uint64_t name)
{
	static const uint8_t standard[] = {
		[DW_AT_sibling] = ATTRIBUTE_SIBLING,
		[DW_AT_name] = ATTRIBUTE_NAME,
		[DW_AT_linkage_name] = ATTRIBUTE_LINKAGE_NAME,
		[DW_AT_abstract_origin] = ATTRIBUTE_ABSTRACT_ORIGIN,
		[DW_AT_specification] = ATTRIBUTE_ABSTRACT_ORIGIN,
		[DW_AT_low_pc] = ATTRIBUTE_LOW_PC,
		[DW_AT_high_pc] = ATTRIBUTE_HIGH_PC,
		[DW_AT_ranges] = ATTRIBUTE_RANGES,
		[DW_AT_call_file] = ATTRIBUTE_CALL_FILE,
		[DW_AT_call_line] = ATTRIBUTE_CALL_LINE,
		[DW_AT_call_column] = ATTRIBUTE_CALL_COLUMN,
		[DW_AT_decl_file] = ATTRIBUTE_DECL_FILE,
		[DW_AT_decl_line] = ATTRIBUTE_DECL_LINE,
		[DW_AT_declaration] = ATTRIBUTE_IS_ABSTRACT,
		[DW_AT_inline] = ATTRIBUTE_IS_ABSTRACT,
		[DW_AT_language] = ATTRIBUTE_LANGUAGE,
		[DW_AT_stmt_list] = ATTRIBUTE_LINE_TABLE,
		[DW_AT_comp_dir] = ATTRIBUTE_DIRECTORY,
		[DW_AT_addr_base] = ATTRIBUTE_ADDRESSES_BASE,
		[DW_AT_str_offsets_base] = ATTRIBUTE_STRINGS_BASE,
		[DW_AT_rnglists_base] = ATTRIBUTE_RANGES_BASE,
		[DW_AT_dwo_name] = ATTRIBUTE_SPLIT_NAME,
	};

	if (likely(name < ARRAY_SIZE(standard)))
		return standard[name];
	switch (name) {
	case DW_AT_MIPS_linkage_name:
		return ATTRIBUTE_LINKAGE_NAME;
	case DW_AT_GNU_addr_base:
		return ATTRIBUTE_ADDRESSES_BASE;
	case DW_AT_GNU_ranges_base:
		return ATTRIBUTE_RANGES_BASE;
	case DW_AT_GNU_dwo_name:
		return ATTRIBUTE_SPLIT_NAME;
	case DW_AT_GNU_dwo_id:
		return ATTRIBUTE_SPLIT_ID;
	default:
		return ATTRIBUTE_OTHER;
	}
}

void die_read(const struct dwarf_unit *unit, const struct abbreviation *abbreviation,
	      struct cursor *cursor, struct die *die)
{
	struct cursor forms =
		cursor_over(abbreviation->attributes, abbreviation->attributes_size, false);
	uint32_t present = 0;

	while (forms.left) {
		struct attribute_form form = read_attribute_form(&forms);
		enum dwarf_attribute attribute = attribute_named(form.name);

		die->values[attribute] = form_read(cursor, unit->encoding, form.form);
		if (form.form == DW_FORM_implicit_const)
			die->values[attribute].number = (uint64_t)form.constant;
		present |= 1U << attribute;
	}
	die->tag = abbreviation->tag;
	die->present = cursor->overrun ? 0 : present;
}

static void read_die_at(const struct dwarf_unit *unit, uint64_t offset, struct die *die)
{
	struct cursor cursor = unit->dies;

	cursor_take(&cursor, offset - die_offset(unit, &cursor));

	const struct abbreviation *abbreviation =
		abbreviation_find(unit->abbreviations, cursor_uleb128(&cursor));

	die->tag = 0;
	die->present = 0;
	if (abbreviation)
		die_read(unit, abbreviation, &cursor, die);
}

void die_read_root(const struct dwarf_unit *unit, struct die *die)
{
	read_die_at(unit, die_offset(unit, &unit->dies), die);
}

/* Follows a reference: returns its unit, or NULL, and sets `offset` within that unit's file. */
static const struct dwarf_unit *follow(const struct dwarf_unit *unit, struct dwarf_value reference,
				       uint64_t *offset)
{
	*offset = reference.number;
	if (reference.class == VALUE_UNIT_REFERENCE) {
		*offset += unit->offset;
		return unit;
	}
	if (reference.class == VALUE_FILE_REFERENCE)
		return dwarf_file_unit_at(unit->file, *offset);
	if (reference.class == VALUE_SUPPLEMENT_REFERENCE && unit->file->supplement)
		return dwarf_file_unit_at(unit->file->supplement, *offset);
	return NULL;
}

const char *die_function_name(const struct dwarf_unit *unit, uint64_t offset)
{
	const char *name = NULL;

	for (unsigned steps = 0; unit && steps < LONGEST_ORIGIN_CHAIN; steps++) {
		struct die die;

		read_die_at(unit, offset, &die);

		const char *linkage = unit_string(unit, die_value(&die, ATTRIBUTE_LINKAGE_NAME));

		if (linkage)
			return linkage;
		name = name ?: unit_string(unit, die_value(&die, ATTRIBUTE_NAME));
		unit = follow(unit, die_value(&die, ATTRIBUTE_ABSTRACT_ORIGIN), &offset);
	}
	return name;
}

struct dwarf_declaration die_declaration(const struct dwarf_unit *unit, uint64_t offset)
{
	struct dwarf_declaration found = { die_function_name(unit, offset) };
	const struct dwarf_unit *own = unit;

	for (unsigned steps = 0; unit && steps < LONGEST_ORIGIN_CHAIN; steps++) {
		struct die die;

		read_die_at(unit, offset, &die);
		found.line = found.line ?: (uint32_t)die_constant(&die, ATTRIBUTE_DECL_LINE);
		if (unit == own && !found.has_file && die_has(&die, ATTRIBUTE_DECL_FILE)) {
			found.file = (uint32_t)die_constant(&die, ATTRIBUTE_DECL_FILE);
			found.has_file = true;
		}
		unit = follow(unit, die_value(&die, ATTRIBUTE_ABSTRACT_ORIGIN), &offset);
	}
	return found;
}

bool dwarf_table_entry(const struct dwarf_file *file, enum dwarf_section section, uint64_t base,
		       uint64_t index, unsigned size, uint64_t *entry)
{
	struct cursor cursor = dwarf_cursor(file, section, base);

	cursor_take_array(&cursor, index, size);
	*entry = read_sized(&cursor, size);
	return !cursor.overrun;
}

static const char *string_at(const struct dwarf_file *file, enum dwarf_section section,
			     uint64_t offset)
{
	if (!file || offset >= file->sections[section].bytes.size)
		return NULL;
	return (const char *)file->sections[section].bytes.data + offset;
}

const char *unit_string(const struct dwarf_unit *unit, struct dwarf_value value)
{
	uint64_t offset;

	switch (value.class) {
	case VALUE_STRING:
		return value.string;
	case VALUE_STRING_OFFSET:
		return string_at(unit->file, DEBUG_STR, value.number);
	case VALUE_LINE_STRING_OFFSET:
		return string_at(unit->file, DEBUG_LINE_STR, value.number);
	case VALUE_SUPPLEMENT_STRING_OFFSET:
		return string_at(unit->file->supplement, DEBUG_STR, value.number);
	case VALUE_STRING_INDEX:
		if (!dwarf_table_entry(unit->file, DEBUG_STR_OFFSETS, unit->strings_base,
				       value.number, unit->encoding.offset_size, &offset))
			return NULL;
		return string_at(unit->file, DEBUG_STR, offset);
	case VALUE_NONE:
	case VALUE_CONSTANT:
	case VALUE_ADDRESS:
	case VALUE_ADDRESS_INDEX:
	case VALUE_RANGES_INDEX:
	case VALUE_UNIT_REFERENCE:
	case VALUE_FILE_REFERENCE:
	case VALUE_SUPPLEMENT_REFERENCE:
		break;
	}
	return NULL;
}

bool unit_address(const struct dwarf_unit *unit, struct dwarf_value value, uint64_t *address)
{
	const struct dwarf_unit *keeper = unit->skeleton ?: unit;

	if (value.class == VALUE_ADDRESS_INDEX)
		return dwarf_table_entry(keeper->file, DEBUG_ADDR, keeper->addresses_base,
					 value.number, unit->encoding.address_size, address);
	*address = value.class == VALUE_ADDRESS ? value.number : 0;
	return value.class == VALUE_ADDRESS;
}
