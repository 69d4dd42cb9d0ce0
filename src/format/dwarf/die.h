/* Debugging information entries: reading the few attributes we use, and what they point at. */
#pragma once

#include "format/dwarf/dwarf_file.h"

/* Each stands for the standard attribute and for any GNU extension that came before it. */
enum dwarf_attribute {
	ATTRIBUTE_OTHER,
	ATTRIBUTE_SIBLING,
	ATTRIBUTE_NAME,
	ATTRIBUTE_LINKAGE_NAME,
	ATTRIBUTE_ABSTRACT_ORIGIN, /* an abstract origin or a specification */
	ATTRIBUTE_LOW_PC,
	ATTRIBUTE_HIGH_PC,
	ATTRIBUTE_RANGES,
	ATTRIBUTE_CALL_FILE,
	ATTRIBUTE_CALL_LINE,
	ATTRIBUTE_CALL_COLUMN,
	ATTRIBUTE_DECL_FILE,
	ATTRIBUTE_DECL_LINE,
	ATTRIBUTE_IS_ABSTRACT, /* a declaration, or the model of inlined calls */
	/* The rest are a root's. */
	ATTRIBUTE_LANGUAGE,
	ATTRIBUTE_LINE_TABLE,
	ATTRIBUTE_DIRECTORY,
	ATTRIBUTE_ADDRESSES_BASE,
	ATTRIBUTE_STRINGS_BASE,
	ATTRIBUTE_RANGES_BASE,
	ATTRIBUTE_SPLIT_NAME,
	ATTRIBUTE_SPLIT_ID,
	ATTRIBUTE_COUNT,
};

struct die {
	uint16_t tag;
	uint32_t present; /* a bit for each of the values that is set */
	struct dwarf_value values[ATTRIBUTE_COUNT];
};

/* `cursor` is past the abbreviation's code. A DIE that is damaged has no attributes. */
void die_read(const struct dwarf_unit *unit, const struct abbreviation *abbreviation,
	      struct cursor *cursor, struct die *die);
void die_read_root(const struct dwarf_unit *unit, struct die *die);

static inline struct dwarf_value die_value(const struct die *die, enum dwarf_attribute attribute)
{
	return die->present >> attribute & 1 ? die->values[attribute] : (struct dwarf_value){ 0 };
}

static inline bool die_has(const struct die *die, enum dwarf_attribute attribute)
{
	return die_value(die, attribute).class != VALUE_NONE;
}

/* For a flag, whose value we do not read. */
static inline bool die_is_marked(const struct die *die, enum dwarf_attribute attribute)
{
	return die->present >> attribute & 1;
}

/* 0 if it has none. */
static inline uint64_t die_constant(const struct die *die, enum dwarf_attribute attribute)
{
	struct dwarf_value value = die_value(die, attribute);

	return value.class == VALUE_CONSTANT ? value.number : 0;
}

/* Where the unit's DIEs have got to, as an offset in .debug_info. */
static inline uint64_t die_offset(const struct dwarf_unit *unit, const struct cursor *cursor)
{
	return (uint64_t)(cursor->next - unit->file->sections[DEBUG_INFO].bytes.data);
}

/* The linkage name of the function at `offset`, or else its name, or NULL. */
const char *die_function_name(const struct dwarf_unit *unit, uint64_t offset);

struct dwarf_declaration {
	const char *name; /* as from die_function_name() */
	uint32_t line;
	uint32_t file;
	bool has_file; /* a file of another unit has another number */
};

struct dwarf_declaration die_declaration(const struct dwarf_unit *unit, uint64_t offset);

/* NULL if the value is no string, or is out of bounds. */
const char *unit_string(const struct dwarf_unit *unit, struct dwarf_value value);
bool unit_address(const struct dwarf_unit *unit, struct dwarf_value value, uint64_t *address);

/* Entry `index` of a table of `size`-byte numbers that begins at `base`. */
bool dwarf_table_entry(const struct dwarf_file *file, enum dwarf_section section, uint64_t base,
		       uint64_t index, unsigned size, uint64_t *entry);
