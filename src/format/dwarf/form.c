#include "format/dwarf/form.h"

#include <dwarf.h>

/* These refine SIZE_VARIES. */
enum {
	SIZE_ULEB = SIZE_VARIES,
	SIZE_SLEB,
	SIZE_STRING,
	SIZE_OF_REFERENCE, /* an address in DWARF 2, later an offset */
	SIZE_UNKNOWN,
};

struct form_layout {
	uint8_t size;
	uint8_t class; /* enum dwarf_value_class */
};

static const struct form_layout standard_forms[] = {
	[0] = { SIZE_UNKNOWN },
	[2] = { SIZE_UNKNOWN },
	[DW_FORM_indirect] = { SIZE_UNKNOWN },

	[DW_FORM_flag_present] = { 0 },
	[DW_FORM_flag] = { 1 },
	[DW_FORM_data16] = { 16 },
	[DW_FORM_ref_sig8] = { 8, VALUE_SIGNATURE },

	/* The number counts the bytes that follow. */
	[DW_FORM_block1] = { 1, VALUE_BLOCK },
	[DW_FORM_block2] = { 2, VALUE_BLOCK },
	[DW_FORM_block4] = { 4, VALUE_BLOCK },
	[DW_FORM_block] = { SIZE_ULEB, VALUE_BLOCK },
	[DW_FORM_exprloc] = { SIZE_ULEB, VALUE_BLOCK },

	[DW_FORM_implicit_const] = { 0, VALUE_CONSTANT },
	[DW_FORM_data1] = { 1, VALUE_CONSTANT },
	[DW_FORM_data2] = { 2, VALUE_CONSTANT },
	[DW_FORM_data4] = { 4, VALUE_CONSTANT },
	[DW_FORM_data8] = { 8, VALUE_CONSTANT },
	[DW_FORM_udata] = { SIZE_ULEB, VALUE_CONSTANT },
	[DW_FORM_sdata] = { SIZE_SLEB, VALUE_CONSTANT },
	[DW_FORM_sec_offset] = { SIZE_OF_OFFSET, VALUE_CONSTANT },

	[DW_FORM_addr] = { SIZE_OF_ADDRESS, VALUE_ADDRESS },
	[DW_FORM_addrx] = { SIZE_ULEB, VALUE_ADDRESS_INDEX },
	[DW_FORM_addrx1] = { 1, VALUE_ADDRESS_INDEX },
	[DW_FORM_addrx2] = { 2, VALUE_ADDRESS_INDEX },
	[DW_FORM_addrx3] = { 3, VALUE_ADDRESS_INDEX },
	[DW_FORM_addrx4] = { 4, VALUE_ADDRESS_INDEX },
	[DW_FORM_rnglistx] = { SIZE_ULEB, VALUE_LIST_INDEX },
	[DW_FORM_loclistx] = { SIZE_ULEB, VALUE_LIST_INDEX },

	[DW_FORM_string] = { SIZE_STRING, VALUE_STRING },
	[DW_FORM_strp] = { SIZE_OF_OFFSET, VALUE_STRING_OFFSET },
	[DW_FORM_line_strp] = { SIZE_OF_OFFSET, VALUE_LINE_STRING_OFFSET },
	[DW_FORM_strp_sup] = { SIZE_OF_OFFSET, VALUE_SUPPLEMENT_STRING_OFFSET },
	[DW_FORM_strx] = { SIZE_ULEB, VALUE_STRING_INDEX },
	[DW_FORM_strx1] = { 1, VALUE_STRING_INDEX },
	[DW_FORM_strx2] = { 2, VALUE_STRING_INDEX },
	[DW_FORM_strx3] = { 3, VALUE_STRING_INDEX },
	[DW_FORM_strx4] = { 4, VALUE_STRING_INDEX },

	[DW_FORM_ref1] = { 1, VALUE_UNIT_REFERENCE },
	[DW_FORM_ref2] = { 2, VALUE_UNIT_REFERENCE },
	[DW_FORM_ref4] = { 4, VALUE_UNIT_REFERENCE },
	[DW_FORM_ref8] = { 8, VALUE_UNIT_REFERENCE },
	[DW_FORM_ref_udata] = { SIZE_ULEB, VALUE_UNIT_REFERENCE },
	[DW_FORM_ref_addr] = { SIZE_OF_REFERENCE, VALUE_FILE_REFERENCE },
	[DW_FORM_ref_sup4] = { 4, VALUE_SUPPLEMENT_REFERENCE },
	[DW_FORM_ref_sup8] = { 8, VALUE_SUPPLEMENT_REFERENCE },
};

static inline struct form_layout describe(uint64_t form)
{
	if (likely(form < ARRAY_SIZE(standard_forms)))
		return standard_forms[form];
	switch (form) {
	case DW_FORM_GNU_addr_index:
		return standard_forms[DW_FORM_addrx];
	case DW_FORM_GNU_str_index:
		return standard_forms[DW_FORM_strx];
	case DW_FORM_GNU_strp_alt:
		return standard_forms[DW_FORM_strp_sup];
	case DW_FORM_GNU_ref_alt:
		return (struct form_layout){ SIZE_OF_OFFSET, VALUE_SUPPLEMENT_REFERENCE };
	default:
		return (struct form_layout){ SIZE_UNKNOWN };
	}
}

unsigned form_size(uint64_t number)
{
	struct form_layout form = describe(number);

	return form.class == VALUE_BLOCK || form.size > SIZE_VARIES ? SIZE_VARIES : form.size;
}

static uint64_t read_3_bytes(struct cursor *cursor)
{
	bool is_big_endian = cursor->swap != HOST_IS_BIG_ENDIAN;
	uint64_t first = cursor_u8(cursor), rest = cursor_u16(cursor);

	return is_big_endian ? first << 16 | rest : rest << 8 | first;
}

uint64_t read_sized(struct cursor *cursor, unsigned size)
{
	if (size == 4)
		return cursor_u32(cursor);
	if (size == 1)
		return cursor_u8(cursor);
	if (size == 2)
		return cursor_u16(cursor);
	if (size == 8)
		return cursor_u64(cursor);
	if (size == 3)
		return read_3_bytes(cursor);
	cursor_take(cursor, size);
	return 0;
}

struct dwarf_value form_read(struct cursor *cursor, struct dwarf_encoding encoding, uint64_t number)
{
	struct form_layout form =
		describe(number == DW_FORM_indirect ? cursor_uleb128(cursor) : number);
	struct dwarf_value value = { form.class };

	if (form.size == SIZE_OF_REFERENCE)
		form.size = encoding.version == 2 ? SIZE_OF_ADDRESS : SIZE_OF_OFFSET;
	if (form.size == SIZE_OF_OFFSET)
		form.size = encoding.offset_size;
	else if (form.size == SIZE_OF_ADDRESS)
		form.size = encoding.address_size;

	if (form.size < SIZE_VARIES)
		value.number = read_sized(cursor, form.size);
	else if (form.size == SIZE_STRING)
		value.string = cursor_string(cursor);
	else if (form.size != SIZE_UNKNOWN)
		value.number = cursor_leb128(cursor, form.size == SIZE_SLEB);
	else
		cursor_fail(cursor);

	if (form.class == VALUE_BLOCK) {
		struct cursor block = cursor_split(cursor, value.number);

		value.block_size = (uint32_t)MIN(block.left, UINT32_MAX);
		value.block = block.next;
	}
	return value;
}

struct cursor read_unit_body(struct cursor *cursor, uint8_t *offset_size)
{
	uint32_t length = cursor_u32(cursor);

	*offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	return cursor_split(cursor, *offset_size == 8 ? cursor_u64(cursor) : length);
}
