#include "format/dwarf/abbreviations.h"

/* An attribute may take no room in a DIE, so without a limit a one-byte DIE could take any time. */
#define MOST_ATTRIBUTES 128

static bool read_attributes(struct cursor *cursor, struct abbreviation *abbreviation)
{
	abbreviation->attributes = cursor->next;
	abbreviation->has_fixed_size = true;
	for (unsigned count = 0; count < MOST_ATTRIBUTES; count++) {
		size_t size_so_far = (size_t)(cursor->next - abbreviation->attributes);
		struct attribute_form attribute = read_attribute_form(cursor);
		unsigned size = form_size(attribute.form);

		if (!attribute.name) {
			abbreviation->attributes_size = (uint16_t)size_so_far;
			return !cursor->overrun && size_so_far <= 8 * MOST_ATTRIBUTES;
		}
		if (size == SIZE_VARIES)
			abbreviation->has_fixed_size = false;
		else if (size == SIZE_OF_ADDRESS)
			abbreviation->address_count++;
		else if (size == SIZE_OF_OFFSET)
			abbreviation->offset_count++;
		else
			abbreviation->other_bytes += (uint16_t)size;
	}
	return false;
}

struct error *abbreviations_read(struct cursor cursor, struct abbreviation_table *table)
{
	for (uint64_t code; (code = cursor_uleb128(&cursor));) {
		struct abbreviation abbreviation = { code };

		abbreviation.tag = (uint16_t)cursor_uleb128(&cursor);
		abbreviation.has_children = cursor_u8(&cursor);
		if (!read_attributes(&cursor, &abbreviation))
			break;
		TRY(vec_push(&table->list, abbreviation));
	}
	return sort_by_key(table->list.items, table->list.count, sizeof(struct abbreviation));
}
