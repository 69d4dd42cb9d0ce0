/* Reads .debug_abbrev: the templates that say which attributes each DIE has, and in which forms. */
#pragma once

#include <dwarf.h>

#include "base/sort.h"
#include "base/vec.h"
#include "format/dwarf/form.h"

struct abbreviation {
	uint64_t code;
	const uint8_t *attributes; /* as stored; see read_attribute_form() */
	uint16_t attributes_size;
	uint16_t tag;
	bool has_children;

	/* Most DIEs have a size that follows from these counts, and are skipped in one step. */
	bool has_fixed_size;
	uint8_t address_count, offset_count;
	uint16_t other_bytes;
};

struct abbreviation_table {
	uint64_t offset;	       /* in its section */
	VEC(struct abbreviation) list; /* by code */
};

struct attribute_form {
	uint64_t name, form;
	int64_t constant; /* for DW_FORM_implicit_const */
};

/* Reads one table. Damage ends the table early, and is not an error. */
MUST_CHECK struct error *abbreviations_read(struct cursor cursor, struct abbreviation_table *table);

static inline struct attribute_form read_attribute_form(struct cursor *cursor)
{
	struct attribute_form attribute = { cursor_uleb128(cursor) };

	attribute.form = cursor_uleb128(cursor);
	if (attribute.form == DW_FORM_implicit_const)
		attribute.constant = cursor_sleb128(cursor);
	return attribute;
}

/* Returns NULL for an unknown code. Compilers count from 1, so a code is usually its position. */
static inline const struct abbreviation *abbreviation_find(const struct abbreviation_table *table,
							   uint64_t code)
{
	const struct abbreviation *list = table->list.items;

	if (likely(code - 1 < table->list.count && list[code - 1].code == code))
		return &list[code - 1];

	size_t count = count_keys_up_to(list, table->list.count, sizeof(*list), code);

	return count && list[count - 1].code == code ? &list[count - 1] : NULL;
}
