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
	ATTRIBUTE_ENTRY_PC,
	ATTRIBUTE_RANGES,
	ATTRIBUTE_CALL_FILE,
	ATTRIBUTE_CALL_LINE,
	ATTRIBUTE_CALL_COLUMN,
	ATTRIBUTE_DECL_FILE,
	ATTRIBUTE_DECL_LINE,
	ATTRIBUTE_DECL_COLUMN,
	ATTRIBUTE_IS_ABSTRACT, /* a declaration, or an inline function's abstract instance */
	ATTRIBUTE_TYPE,
	ATTRIBUTE_SIGNATURE,
	ATTRIBUTE_LOCATION,
	ATTRIBUTE_FRAME_BASE,
	ATTRIBUTE_NEVER_RETURNS,
	ATTRIBUTE_BYTE_SIZE,
	ATTRIBUTE_MEMBER_LOCATION,
	ATTRIBUTE_BIT_SIZE,
	ATTRIBUTE_BIT_OFFSET, /* from the top of the storage unit, as before DWARF 4 */
	ATTRIBUTE_DATA_BIT_OFFSET,
	ATTRIBUTE_UPPER_BOUND,
	ATTRIBUTE_ELEMENT_COUNT,
	/* The attributes from here on belong to a unit's root DIE. */
	ATTRIBUTE_LANGUAGE,
	ATTRIBUTE_PRODUCER,
	ATTRIBUTE_LINE_TABLE,
	ATTRIBUTE_DIRECTORY,
	ATTRIBUTE_ADDRESSES_BASE,
	ATTRIBUTE_STRINGS_BASE,
	ATTRIBUTE_RANGES_BASE,
	ATTRIBUTE_LOCATIONS_BASE,
	ATTRIBUTE_SPLIT_NAME,
	ATTRIBUTE_SPLIT_ID,
	ATTRIBUTE_COUNT,
};

struct die {
	uint16_t tag; /* 0 if there is no such DIE */
	bool has_children;
	uint64_t present; /* bit N is set if values[N] was read */
	struct dwarf_value values[ATTRIBUTE_COUNT];
};

/* Where a DIE is. */
struct die_ref {
	const struct dwarf_unit *unit; /* NULL for none */
	uint64_t offset;	       /* in the .debug_info of the unit's file */
};

/* Reads the DIE whose abbreviation code `cursor` has passed. A damaged DIE has no attributes. */
void die_read(const struct dwarf_unit *unit, const struct abbreviation *abbreviation,
	      struct cursor *cursor, struct die *die);
/* Reads a DIE, and returns a cursor after it: at its first child, if it has children. */
struct cursor die_read_at(struct die_ref ref, struct die *die);
void die_read_root(const struct dwarf_unit *unit, struct die *die);

/* Reads the abbreviation code of the next DIE. Returns NULL at the end of its siblings. */
static inline const struct abbreviation *die_begin(const struct dwarf_unit *unit,
						   struct cursor *cursor)
{
	uint64_t code = cursor_uleb128(cursor);
	const struct abbreviation *abbreviation = abbreviation_find(unit->abbreviations, code);

	if (code && !abbreviation)
		cursor_fail(cursor);
	return abbreviation;
}

/* Passes over a DIE that has begun, but not over its children. */
static inline void die_skip(const struct dwarf_unit *unit, const struct abbreviation *abbreviation,
			    struct cursor *cursor)
{
	unsigned addresses = abbreviation->address_count, offsets = abbreviation->offset_count;
	struct die die;

	if (abbreviation->has_fixed_size)
		cursor_take(cursor, abbreviation->other_bytes +
					    addresses * unit->encoding.address_size +
					    offsets * unit->encoding.offset_size);
	else
		die_read(unit, abbreviation, cursor, &die);
}

/* Passes over the children of the DIE that was just read. */
void die_skip_children(const struct dwarf_unit *unit, const struct die *die, struct cursor *cursor);

/* Follows the reference in an attribute of a DIE of `unit`. */
struct die_ref die_follow(const struct dwarf_unit *unit, const struct die *die,
			  enum dwarf_attribute attribute);

/* What a variable or a function says of itself, or else leaves to its origins to say. */
struct die_traits {
	const char *name, *linkage_name; /* or NULL */
	struct die_ref type;
	struct die_ref declaration; /* the last of its origins */
	bool never_returns;
};

struct die_traits die_traits_of(struct die_ref ref);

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
	uint32_t line, column;
	uint32_t file;
	bool has_file; /* false if only another unit names it, whose file numbers differ */
};

struct dwarf_declaration die_declaration(const struct dwarf_unit *unit, uint64_t offset);

/* Returns NULL if the value is not a string, or is out of bounds. */
const char *unit_string(const struct dwarf_unit *unit, struct dwarf_value value);

static inline const char *die_string(const struct dwarf_unit *unit, const struct die *die,
				     enum dwarf_attribute attribute)
{
	return unit_string(unit, die_value(die, attribute));
}

/* Returns a DW_LANG_* value, or 0. */
uint64_t unit_language(const struct dwarf_unit *unit);
/* Whether the unit is of C, where types neither nest nor hold functions. */
bool unit_is_c(const struct dwarf_unit *unit);

bool unit_address(const struct dwarf_unit *unit, struct dwarf_value value, uint64_t *address);

/* Reads entry `index` of a table of `size`-byte numbers at `base`. False if out of bounds. */
bool dwarf_table_entry(const struct dwarf_file *file, enum dwarf_section section, uint64_t base,
		       uint64_t index, unsigned size, uint64_t *entry);
