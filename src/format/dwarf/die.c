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
		[DW_AT_entry_pc] = ATTRIBUTE_ENTRY_PC,
		[DW_AT_ranges] = ATTRIBUTE_RANGES,
		[DW_AT_call_file] = ATTRIBUTE_CALL_FILE,
		[DW_AT_call_line] = ATTRIBUTE_CALL_LINE,
		[DW_AT_call_column] = ATTRIBUTE_CALL_COLUMN,
		[DW_AT_decl_file] = ATTRIBUTE_DECL_FILE,
		[DW_AT_decl_line] = ATTRIBUTE_DECL_LINE,
		[DW_AT_decl_column] = ATTRIBUTE_DECL_COLUMN,
		[DW_AT_declaration] = ATTRIBUTE_IS_ABSTRACT,
		[DW_AT_inline] = ATTRIBUTE_IS_ABSTRACT,
		[DW_AT_type] = ATTRIBUTE_TYPE,
		[DW_AT_signature] = ATTRIBUTE_SIGNATURE,
		[DW_AT_location] = ATTRIBUTE_LOCATION,
		[DW_AT_frame_base] = ATTRIBUTE_FRAME_BASE,
		[DW_AT_noreturn] = ATTRIBUTE_NEVER_RETURNS,
		[DW_AT_producer] = ATTRIBUTE_PRODUCER,
		[DW_AT_byte_size] = ATTRIBUTE_BYTE_SIZE,
		[DW_AT_data_member_location] = ATTRIBUTE_MEMBER_LOCATION,
		[DW_AT_bit_size] = ATTRIBUTE_BIT_SIZE,
		[DW_AT_bit_offset] = ATTRIBUTE_BIT_OFFSET,
		[DW_AT_data_bit_offset] = ATTRIBUTE_DATA_BIT_OFFSET,
		[DW_AT_upper_bound] = ATTRIBUTE_UPPER_BOUND,
		[DW_AT_count] = ATTRIBUTE_ELEMENT_COUNT,
		[DW_AT_loclists_base] = ATTRIBUTE_LOCATIONS_BASE,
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
	uint64_t present = 0;

	while (forms.left) {
		struct attribute_form form = read_attribute_form(&forms);
		enum dwarf_attribute attribute = attribute_named(form.name);

		die->values[attribute] = form_read(cursor, unit->encoding, form.form);
		if (form.form == DW_FORM_implicit_const)
			die->values[attribute].number = (uint64_t)form.constant;
		present |= UINT64_C(1) << attribute;
	}
	die->tag = abbreviation->tag;
	die->has_children = abbreviation->has_children;
	die->present = cursor->overrun ? 0 : present;
}

struct cursor die_read_at(struct die_ref ref, struct die *die)
{
	die->tag = 0;
	die->has_children = false;
	die->present = 0;
	if (!ref.unit)
		return (struct cursor){ 0 };

	struct cursor cursor = ref.unit->dies;

	cursor_take(&cursor, ref.offset - die_offset(ref.unit, &cursor));

	const struct abbreviation *abbreviation = die_begin(ref.unit, &cursor);

	if (abbreviation)
		die_read(ref.unit, abbreviation, &cursor, die);
	return cursor;
}

void die_read_root(const struct dwarf_unit *unit, struct die *die)
{
	die_read_at((struct die_ref){ unit, die_offset(unit, &unit->dies) }, die);
}

void die_skip_children(const struct dwarf_unit *unit, const struct die *die, struct cursor *cursor)
{
	struct dwarf_value sibling = die_value(die, ATTRIBUTE_SIBLING);

	if (die->has_children && sibling.class == VALUE_UNIT_REFERENCE) {
		/* A jump backwards wraps around, and so ends the unit. */
		cursor_take(cursor, unit->offset + sibling.number - die_offset(unit, cursor));
		return;
	}
	for (size_t depth = die->has_children; depth && cursor->left;) {
		const struct abbreviation *child = die_begin(unit, cursor);

		if (child)
			die_skip(unit, child, cursor);
		depth = child ? depth + child->has_children : depth - 1;
	}
}

struct die_ref die_follow(const struct dwarf_unit *unit, const struct die *die,
			  enum dwarf_attribute attribute)
{
	struct dwarf_value reference = die_value(die, attribute);
	struct die_ref ref = { .offset = reference.number };

	if (reference.class == VALUE_UNIT_REFERENCE)
		return (struct die_ref){ unit, unit->offset + reference.number };
	if (reference.class == VALUE_FILE_REFERENCE)
		ref.unit = dwarf_file_unit_at(unit->file, ref.offset);
	else if (reference.class == VALUE_SUPPLEMENT_REFERENCE && unit->file->supplement)
		ref.unit = dwarf_file_unit_at(unit->file->supplement, ref.offset);
	else if (reference.class == VALUE_SIGNATURE)
		ref.unit = dwarf_file_type_unit(unit->file, reference.number, &ref.offset);
	return ref;
}

struct die_traits die_traits_of(struct die_ref ref)
{
	struct die_traits traits = { 0 };

	for (unsigned steps = 0; ref.unit && steps < LONGEST_ORIGIN_CHAIN; steps++) {
		struct die die;

		die_read_at(ref, &die);
		traits.declaration = ref;
		traits.name = traits.name ?: die_string(ref.unit, &die, ATTRIBUTE_NAME);
		traits.linkage_name =
			traits.linkage_name ?: die_string(ref.unit, &die, ATTRIBUTE_LINKAGE_NAME);
		if (!traits.type.unit)
			traits.type = die_follow(ref.unit, &die, ATTRIBUTE_TYPE);
		traits.never_returns |= die_is_marked(&die, ATTRIBUTE_NEVER_RETURNS);
		ref = die_follow(ref.unit, &die, ATTRIBUTE_ABSTRACT_ORIGIN);
	}
	return traits;
}

const char *die_function_name(const struct dwarf_unit *unit, uint64_t offset)
{
	struct die_traits traits = die_traits_of((struct die_ref){ unit, offset });

	return traits.linkage_name ?: traits.name;
}

struct dwarf_declaration die_declaration(const struct dwarf_unit *unit, uint64_t offset)
{
	struct dwarf_declaration found = { die_function_name(unit, offset) };
	struct die_ref ref = { unit, offset };

	for (unsigned steps = 0; ref.unit && steps < LONGEST_ORIGIN_CHAIN; steps++) {
		struct die die;

		die_read_at(ref, &die);
		found.line = found.line ?: (uint32_t)die_constant(&die, ATTRIBUTE_DECL_LINE);
		found.column = found.column ?: (uint32_t)die_constant(&die, ATTRIBUTE_DECL_COLUMN);
		if (ref.unit == unit && !found.has_file && die_has(&die, ATTRIBUTE_DECL_FILE)) {
			found.file = (uint32_t)die_constant(&die, ATTRIBUTE_DECL_FILE);
			found.has_file = true;
		}
		ref = die_follow(ref.unit, &die, ATTRIBUTE_ABSTRACT_ORIGIN);
	}
	return found;
}

uint64_t unit_language(const struct dwarf_unit *unit)
{
	struct die root;

	die_read_root(unit, &root);
	return die_constant(&root, ATTRIBUTE_LANGUAGE);
}

bool unit_is_c(const struct dwarf_unit *unit)
{
	const uint64_t c17 = 0x2c; /* newer than dwarf.h */
	uint64_t language = unit_language(unit);

	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == c17;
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
	case VALUE_LIST_INDEX:
	case VALUE_BLOCK:
	case VALUE_SIGNATURE:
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
