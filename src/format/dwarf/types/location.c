#include "format/dwarf/types/location.h"

static bool read_constant(struct cursor *expression, unsigned operation, uint64_t *constant)
{
	if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
		*constant = operation - DW_OP_lit0;
	} else if (operation >= DW_OP_const1u && operation <= DW_OP_const8s) {
		unsigned size = 1U << (operation - DW_OP_const1u) / 2;

		*constant = read_sized(expression, size);
		if ((operation - DW_OP_const1u) % 2)
			*constant = sign_extend(*constant, 8 * size);
	} else if (operation == DW_OP_constu || operation == DW_OP_consts) {
		*constant = cursor_leb128(expression, operation == DW_OP_consts);
	} else {
		return false;
	}
	return true;
}

/* Reads an operation that begins a location. */
static bool read_base(const struct dwarf_unit *unit, struct cursor *expression, unsigned operation,
		      struct location *location)
{
	location->is_in_memory = operation < DW_OP_reg0 || operation > DW_OP_reg31;
	if (operation >= DW_OP_reg0 && operation <= DW_OP_breg31) {
		location->base = LOCATION_REGISTER;
		location->dwarf_register = (uint8_t)((operation - DW_OP_reg0) % 32);
		location->offset = location->is_in_memory ? cursor_leb128(expression, true) : 0;
	} else if (operation == DW_OP_fbreg) {
		location->base = LOCATION_FRAME;
		location->offset = cursor_leb128(expression, true);
	} else if (operation == DW_OP_call_frame_cfa) {
		location->base = LOCATION_CFA;
	} else if (operation == DW_OP_addr) {
		location->base = LOCATION_ABSOLUTE;
		location->offset = read_sized(expression, unit->encoding.address_size);
	} else if (operation == DW_OP_addrx || operation == DW_OP_GNU_addr_index) {
		struct dwarf_value index = { VALUE_ADDRESS_INDEX,
					     .number = cursor_uleb128(expression) };

		location->base = unit_address(unit, index, &location->offset) ? LOCATION_ABSOLUTE
									      : LOCATION_UNKNOWN;
	} else {
		return false;
	}
	return true;
}

/* Passes over an operation that we have no use for, so that later pieces can still be found. */
static void skip_operation(struct cursor *expression, unsigned operation)
{
	if (operation == DW_OP_regx)
		cursor_uleb128(expression);
	else if (operation == DW_OP_entry_value || operation == DW_OP_GNU_entry_value ||
		 operation == DW_OP_implicit_value)
		cursor_take(expression, cursor_uleb128(expression));
	else if (operation != DW_OP_stack_value)
		cursor_fail(expression);
}

/* Returns false if the operation makes the location one that `struct location` cannot describe. */
static bool refine(struct cursor *expression, unsigned operation, struct location *location)
{
	bool is_address = location->is_in_memory && !location->is_indirect;
	uint64_t constant;

	if (operation == DW_OP_plus_uconst) {
		location->offset += cursor_uleb128(expression);
	} else if (read_constant(expression, operation, &constant)) {
		unsigned next = expression->left ? *expression->next : 0;

		if (next != DW_OP_plus && next != DW_OP_minus)
			return false;
		location->offset += cursor_u8(expression) == DW_OP_plus ? constant : -constant;
	} else if (operation == DW_OP_deref) {
		location->is_indirect = true;
	} else if (operation == DW_OP_stack_value) {
		location->is_in_memory = location->is_indirect;
		location->is_indirect = false;
		return true;
	} else {
		skip_operation(expression, operation);
		return false;
	}
	return is_address;
}

bool location_read(const struct dwarf_unit *unit, struct cursor *expression,
		   struct location *location)
{
	*location = (struct location){ 0 };
	if (!expression->left)
		return false;
	for (bool is_first = true; expression->left; is_first = false) {
		unsigned operation = cursor_u8(expression);

		if (operation == DW_OP_piece) {
			location->piece_size = cursor_uleb128(expression);
			break;
		}
		if (is_first && read_base(unit, expression, operation, location))
			continue;
		if (operation != DW_OP_GNU_uninit && !refine(expression, operation, location))
			location->base = LOCATION_UNKNOWN;
	}
	return !expression->overrun;
}
