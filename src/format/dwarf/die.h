/* Reads debugging information entries (DIEs): the few attributes we use, and what they refer to. */
#pragma once

#include "format/dwarf/dwarf_file.h"

/* The attributes that we read. Each stands for the standard one and for its GNU forerunner. */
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
	ATTRIBUTE_IS_ABSTRACT, /* a declaration, or an inline function's abstract instance */
	/* The attributes from here on belong to a unit's root DIE. */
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
	uint32_t present; /* bit N is set if values[N] was read */
	struct dwarf_value values[ATTRIBUTE_COUNT];
};

/* Reads the DIE whose abbreviation code `cursor` has passed. A damaged DIE has no attributes. */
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

/* Whether the DIE has a flag attribute. The flag's value is not read. */
static inline bool die_is_marked(const struct die *die, enum dwarf_attribute attribute)
{
	return die->present >> attribute & 1;
}

/* Returns a constant attribute's value, or 0 if the DIE lacks it. */
static inline uint64_t die_constant(const struct die *die, enum dwarf_attribute attribute)
{
	struct dwarf_value value = die_value(die, attribute);

	return value.class == VALUE_CONSTANT ? value.number : 0;
}

/* Returns the offset in .debug_info of a cursor over the unit's DIEs. */
static inline uint64_t die_offset(const struct dwarf_unit *unit, const struct cursor *cursor)
{
	return (uint64_t)(cursor->next - unit->file->sections[DEBUG_INFO].bytes.data);
}

/* Returns the linkage name of the function whose DIE is at `offset`, or else its name, or NULL. */
const char *die_function_name(const struct dwarf_unit *unit, uint64_t offset);

struct dwarf_declaration {
	const char *name; /* as from die_function_name() */
	uint32_t line;
	uint32_t file;
	bool has_file; /* false if only another unit names it, whose file numbers differ */
};

struct dwarf_declaration die_declaration(const struct dwarf_unit *unit, uint64_t offset);

/* Returns NULL if the value is not a string, or is out of bounds. */
const char *unit_string(const struct dwarf_unit *unit, struct dwarf_value value);
bool unit_address(const struct dwarf_unit *unit, struct dwarf_value value, uint64_t *address);

/* Reads entry `index` of a table of `size`-byte numbers at `base`. False if out of bounds. */
bool dwarf_table_entry(const struct dwarf_file *file, enum dwarf_section section, uint64_t base,
		       uint64_t index, unsigned size, uint64_t *entry);
