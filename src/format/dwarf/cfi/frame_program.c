#include "format/dwarf/cfi/frame_program.h"

#include <dwarf.h>

#include "base/limits.h"

#define MOST_REMEMBERED_ROWS 8

struct frame_row {
	struct register_recovery cfa;
	struct register_recovery registers[UNWIND_REGISTERS];
};

struct frame_machine {
	const struct frame_section *section;
	const struct frame_entry *entry;
	struct cursor cursor; /* fails on any instruction that cannot be followed */
	uint64_t location;
	struct link_span span;

	struct frame_row row, initial_row;
	struct frame_row *remembered; /* not embedded, since zeroing them would outlast the run */
	size_t remembered_count;
};

static void fail(struct frame_machine *machine)
{
	cursor_fail(&machine->cursor);
}

static uint64_t read_unsigned(struct frame_machine *machine)
{
	return cursor_uleb128(&machine->cursor);
}

static int32_t narrowed(struct frame_machine *machine, uint64_t offset)
{
	if ((int32_t)offset != (int64_t)offset)
		fail(machine);
	return (int32_t)offset;
}

static int32_t read_factored(struct frame_machine *machine, bool is_signed)
{
	uint64_t number = cursor_leb128(&machine->cursor, is_signed);

	return narrowed(machine, number * (uint64_t)machine->entry->data_alignment);
}

static struct register_recovery read_offset(struct frame_machine *machine, uint8_t kind,
					    bool is_signed)
{
	return (struct register_recovery){ .kind = kind,
					   .offset = read_factored(machine, is_signed) };
}

static struct register_recovery read_register(struct frame_machine *machine)
{
	uint64_t source = read_unsigned(machine);

	/* All untracked registers become UNWIND_REGISTERS, whose value is never known. */
	return (struct register_recovery){ .kind = RECOVER_FROM_REGISTER,
					   .source = (uint8_t)MIN(source,
								  (uint64_t)UNWIND_REGISTERS) };
}

static struct register_recovery read_expression(struct frame_machine *machine, uint8_t kind)
{
	struct cursor expression = cursor_split(&machine->cursor, read_unsigned(machine));

	if (expression.left > UINT8_MAX)
		fail(machine);
	return (struct register_recovery){
		.kind = kind,
		.expression_size = (uint8_t)expression.left,
		.expression = expression.next,
	};
}

/* Reads a register's rule from the operands that follow its number. */
static struct register_recovery read_recovery(struct frame_machine *machine, uint8_t opcode,
					      uint64_t number)
{
	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return read_offset(machine, RECOVER_AT_CFA, opcode == DW_CFA_offset_extended_sf);
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return read_offset(machine, RECOVER_FROM_CFA, opcode == DW_CFA_val_offset_sf);
	case DW_CFA_register:
		return read_register(machine);
	case DW_CFA_expression:
		return read_expression(machine, RECOVER_AT_EXPRESSION);
	case DW_CFA_val_expression:
		return read_expression(machine, RECOVER_FROM_EXPRESSION);
	case DW_CFA_undefined:
		return (struct register_recovery){ RECOVER_UNDEFINED };
	case DW_CFA_same_value:
		return (struct register_recovery){ RECOVER_UNCHANGED };
	case DW_CFA_restore_extended:
		return machine->initial_row.registers[number % UNWIND_REGISTERS];
	default:
		fail(machine);
		return (struct register_recovery){ 0 };
	}
}

/* Sets a register's rule. Vector and other high registers play no part in unwinding. */
static void change_register(struct frame_machine *machine, uint8_t opcode, uint64_t number)
{
	struct register_recovery recovery = read_recovery(machine, opcode, number);

	if (number < UNWIND_REGISTERS)
		machine->row.registers[number] = recovery;
}

/* The CFA is a register plus an offset, and an instruction may change either or both. */
static void change_cfa(struct frame_machine *machine, uint8_t opcode)
{
	struct register_recovery *cfa = &machine->row.cfa;
	int32_t offset = cfa->offset;

	if (opcode == DW_CFA_def_cfa_expression)
		*cfa = read_expression(machine, RECOVER_FROM_EXPRESSION);
	else if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf)
		*cfa = read_register(machine);

	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		offset = narrowed(machine, read_unsigned(machine));
	else if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
		offset = read_factored(machine, true);
	cfa->offset = offset;
}

static void advance(struct frame_machine *machine, uint64_t units)
{
	machine->location += units * machine->entry->code_alignment;
}

static void run_long_instruction(struct frame_machine *machine, uint8_t opcode)
{
	struct cursor *cursor = &machine->cursor;

	switch (opcode) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: /* the unwinder strips signatures regardless */
		break;
	case DW_CFA_GNU_args_size:
		read_unsigned(machine);
		break;
	case DW_CFA_set_loc:
		machine->location = frame_pointer_read(machine->section, cursor,
						       machine->entry->pointer_encoding);
		break;
	case DW_CFA_advance_loc1:
		advance(machine, cursor_u8(cursor));
		break;
	case DW_CFA_advance_loc2:
		advance(machine, cursor_u16(cursor));
		break;
	case DW_CFA_advance_loc4:
		advance(machine, cursor_u32(cursor));
		break;
	case DW_CFA_remember_state:
		if (machine->remembered_count < MOST_REMEMBERED_ROWS)
			machine->remembered[machine->remembered_count++] = machine->row;
		else
			fail(machine);
		break;
	case DW_CFA_restore_state:
		if (machine->remembered_count)
			machine->row = machine->remembered[--machine->remembered_count];
		else
			fail(machine);
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
	case DW_CFA_def_cfa_expression:
		change_cfa(machine, opcode);
		break;
	default:
		change_register(machine, opcode, read_unsigned(machine));
	}
}

static bool run(struct frame_machine *machine, struct cursor instructions, uint64_t address)
{
	if (instructions.left > LIMIT_FRAME_PROGRAM)
		return false;
	machine->cursor = instructions;
	while (machine->cursor.left && machine->location <= address) {
		/* The commonest instructions keep an operand in their low six bits. */
		uint8_t byte = cursor_u8(&machine->cursor), opcode = byte & 0xc0, low = byte & 0x3f;

		machine->span.first.value = MAX(machine->span.first.value, machine->location);
		if (opcode == DW_CFA_advance_loc)
			advance(machine, low);
		else if (opcode == DW_CFA_offset)
			change_register(machine, DW_CFA_offset_extended, low);
		else if (opcode == DW_CFA_restore)
			change_register(machine, DW_CFA_restore_extended, low);
		else
			run_long_instruction(machine, low);
	}
	if (machine->location > address)
		machine->span.last.value = MIN(machine->span.last.value, machine->location - 1);
	return !machine->cursor.overrun;
}

bool frame_program_run(const struct frame_section *section, const struct frame_entry *entry,
		       struct link_addr address, struct unwind_rule *rule,
		       struct register_recovery saved[UNWIND_REGISTERS], struct link_span *span)
{
	struct frame_row remembered[MOST_REMEMBERED_ROWS];
	struct frame_machine machine = {
		.section = section,
		.entry = entry,
		.location = entry->start.value,
		.span = { entry->start, LINK_ADDR(entry->start.value + entry->size - 1) },
		.remembered = remembered,
	};
	const struct register_recovery *registers = machine.row.registers;

	if (entry->return_register >= UNWIND_REGISTERS ||
	    !run(&machine, entry->common_instructions, address.value))
		return false;
	machine.initial_row = machine.row;
	if (!run(&machine, entry->instructions, address.value))
		return false;

	*rule = (struct unwind_rule){
		.return_register = (uint8_t)entry->return_register,
		.is_outermost = registers[entry->return_register].kind == RECOVER_UNDEFINED,
		.is_signal_frame = entry->is_signal_frame,
		.cfa = machine.row.cfa,
	};
	unwind_rule_list_saved(rule, registers, saved);
	if (span)
		*span = machine.span;
	return rule->is_outermost || rule->cfa.kind != RECOVER_UNCHANGED;
}
