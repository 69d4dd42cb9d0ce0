#include "disasm/effect.h"
#include "disasm/x86.h"

enum {
	RAX = DWARF_REGISTER(0),
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
};

/* Returns the general register that `reg` is a part of, or `otherwise`. */
static uint8_t enclosing(ZydisRegister reg, uint8_t otherwise)
{
	static const uint8_t first_eight[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	unsigned number = (unsigned)whole - ZYDIS_REGISTER_RAX;

	if (number > ZYDIS_REGISTER_R15 - ZYDIS_REGISTER_RAX)
		return otherwise;
	return number < ARRAY_SIZE(first_eight) ? first_eight[number] : DWARF_REGISTER(number);
}

/* Returns a general register of at least `bits` bits, or REGISTER_ZERO for any other operand. */
static uint8_t register_of(const ZydisDecodedOperand *operand, unsigned bits)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= bits
		       ? enclosing(operand->reg.value, REGISTER_ZERO)
		       : REGISTER_ZERO;
}

static struct register_sum address_of(const ZydisDecodedOperand *operand, uint64_t next)
{
	int64_t displacement = operand->mem.disp.value;

	if (operand->mem.base == ZYDIS_REGISTER_RIP)
		return (struct register_sum){ REGISTER_IMAGE,
					      .constant =
						      (int64_t)(next + (uint64_t)displacement) };
	return (struct register_sum){
		.base = operand->mem.base ? enclosing(operand->mem.base, REGISTER_ANY) : 0,
		.index = operand->mem.index ? enclosing(operand->mem.index, REGISTER_ANY) : 0,
		.scale = operand->mem.scale,
		.constant = displacement,
	};
}

static void note_access(const struct x86_instruction *x86, const ZydisDecodedOperand *operand,
			uint64_t next, struct effect *effect)
{
	ZydisInstructionCategory category = x86->decoded.meta.category;

	effect->address = address_of(operand, next);
	effect->segment = operand->mem.segment == ZYDIS_REGISTER_GS   ? REGISTER_PER_CPU
			  : operand->mem.segment == ZYDIS_REGISTER_FS ? REGISTER_THREAD
								      : REGISTER_ZERO;
	effect->access_size = category == ZYDIS_CATEGORY_PREFETCH ? 1 : MAX(operand->size / 8, 1);
	effect->writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	effect->reads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ || !effect->writes;
	effect->repeats =
		x86_has(x86, ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
	effect->is_stack_operation = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
				     (effect->address.base == RSP || effect->address.base == RBP);
}

/* The operands that are written out come first, so a push of memory is an access to that. */
static void note_operands(const struct x86_instruction *x86, uint64_t next, struct effect *effect)
{
	for (size_t i = 0; i < x86->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &x86->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !effect->access_size &&
		    operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
			note_access(x86, operand, next, effect);
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			effect->clobbers |= REGISTER_BIT(register_of(operand, 0));
		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) {
			effect->has_target = true;
			effect->target = next + operand->imm.value.u;
		}
	}
}

static void move_stack(struct effect *effect, uint8_t from, int64_t distance, uint8_t moved)
{
	if (effect->is_stack_operation) {
		effect->address = (struct register_sum){ from, .constant = MIN(distance, 0) };
		effect->moved[0] = moved;
	}
	effect_assign(effect, RSP, (struct register_sum){ from, .constant = distance });
}

/* Describes `to` = `to` OPERATION `constant`. */
static void note_constant(ZydisMnemonic mnemonic, uint8_t to, uint64_t constant,
			  struct effect *effect)
{
	switch ((int)mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		effect_assign(effect, to, (struct register_sum){ .constant = (int64_t)constant });
		break;
	case ZYDIS_MNEMONIC_ADD:
		effect_assign(effect, to,
			      (struct register_sum){ to, .constant = (int64_t)constant });
		break;
	case ZYDIS_MNEMONIC_SUB:
		effect_assign(effect, to,
			      (struct register_sum){ to, .constant = (int64_t)-constant });
		break;
	case ZYDIS_MNEMONIC_SHL:
		effect_assign(effect, to,
			      (struct register_sum){ .index = to,
						     .scale = (int64_t)(1ULL << constant % 64) });
		break;
	case ZYDIS_MNEMONIC_AND:
		effect_assign(effect, to,
			      (struct register_sum){ .index = REGISTER_ANY,
						     .scale = (int64_t)(constant & -constant) });
		effect->bits = ~constant;
		break;
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_TEST:
		effect->bits = constant;
		break;
	default:
		break;
	}
}

/* Describes `to` = `to` OPERATION `from`. `from` is REGISTER_ZERO if it is memory. */
static void note_arithmetic(const struct x86_instruction *x86, uint8_t to, uint8_t from,
			    struct effect *effect)
{
	const ZydisDecodedOperand *third = &x86->operands[2];

	switch ((int)x86->decoded.mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
		effect_assign(effect, to, (struct register_sum){ to, from, .scale = 1 });
		effect->adds_memory = !from;
		break;
	case ZYDIS_MNEMONIC_SUB:
		effect_assign(effect, to,
			      (struct register_sum){ to, from ?: REGISTER_ANY, .scale = -1 });
		break;
	case ZYDIS_MNEMONIC_XOR:
		if (to == from)
			effect_assign(effect, to, (struct register_sum){ 0 });
		break;
	case ZYDIS_MNEMONIC_IMUL:
		if (third->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			effect_assign(effect, to,
				      (struct register_sum){ .index = from ?: REGISTER_ANY,
							     .scale = third->imm.value.s });
		break;
	case ZYDIS_MNEMONIC_MOVSXD:
		effect->is_narrow = true;
		__attribute__((fallthrough));
	case ZYDIS_MNEMONIC_MOV:
		effect_assign(effect, to, (struct register_sum){ from ?: REGISTER_ANY });
		break;
	default:
		effect->is_choice = x86->decoded.meta.category == ZYDIS_CATEGORY_CMOV && from;
		effect->alternative = from;
		if (effect->is_choice)
			effect_assign(effect, to, (struct register_sum){ to });
	}
}

static void note_result(const struct x86_instruction *x86, uint64_t next, struct effect *effect)
{
	const ZydisDecodedOperand *first = &x86->operands[0], *second = &x86->operands[1];
	ZydisMnemonic mnemonic = x86->decoded.mnemonic;
	uint8_t to = register_of(first, 32);

	effect->is_narrow = to && first->size == 32;
	if (mnemonic == ZYDIS_MNEMONIC_PUSH)
		move_stack(effect, RSP, -8, register_of(first, 64));
	else if (mnemonic == ZYDIS_MNEMONIC_POP)
		move_stack(effect, RSP, 8, register_of(first, 64));
	else if (mnemonic == ZYDIS_MNEMONIC_PUSHFQ || mnemonic == ZYDIS_MNEMONIC_POPFQ)
		move_stack(effect, RSP, mnemonic == ZYDIS_MNEMONIC_POPFQ ? 8 : -8, REGISTER_ZERO);
	else if (mnemonic == ZYDIS_MNEMONIC_LEAVE)
		move_stack(effect, RBP, 8, RBP);
	else if (mnemonic == ZYDIS_MNEMONIC_LEA)
		effect_assign(effect, to, address_of(second, next));
	else if (mnemonic == ZYDIS_MNEMONIC_CDQE)
		effect_assign(effect, RAX, (struct register_sum){ RAX });
	else if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC)
		note_constant(mnemonic == ZYDIS_MNEMONIC_INC ? ZYDIS_MNEMONIC_ADD
							     : ZYDIS_MNEMONIC_SUB,
			      to, 1, effect);
	else if (x86->decoded.operand_count < 2)
		return;
	else if (second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		note_constant(mnemonic, to, second->imm.value.u, effect);
	else if (mnemonic == ZYDIS_MNEMONIC_MOV && effect->access_size)
		effect->moved[0] = register_of(effect->writes ? second : first, 64);
	else if (to)
		note_arithmetic(x86, to, register_of(second, 32), effect);
}

static void decode(struct bytes code, uint64_t address, struct effect *effect)
{
	struct x86_instruction x86;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	effect->is_decoded = ZYAN_SUCCESS(
		ZydisDecoderDecodeFull(&decoder, code.data, code.size, &x86.decoded, x86.operands));
	effect->size = effect->is_decoded ? x86.decoded.length : 1;
	if (!effect->is_decoded)
		return;

	ZydisMnemonic mnemonic = x86.decoded.mnemonic;

	effect->is_nop = mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3;
	effect->traps = mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_UD1;
	if (effect->is_nop || effect->traps || !x86.decoded.operand_count)
		return;
	note_operands(&x86, address + effect->size, effect);
	effect->flow = x86_flow_of(&x86.decoded);
	if (mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
		effect->flow = FLOW_NEXT;
		effect->clobbers |= REGISTER_BIT(RAX);
	} else if (effect->flow == FLOW_NEXT) {
		note_result(&x86, address + effect->size, effect);
	} else {
		effect->through = register_of(&x86.operands[0], 64);
		effect->clobbers &= ~REGISTER_BIT(RSP); /* a callee takes its return address off */
	}
}

const struct calling_convention x86_64_convention = {
	.stack_pointer = RSP,
	.result = RAX,
	.arguments = { RDI, RSI, RDX, RCX, R8, R9 },
	.stack_at_entry = -8,
	.call_clobbers = REGISTER_BIT(RAX) | REGISTER_BIT(RDX) | REGISTER_BIT(RCX) |
			 REGISTER_BIT(RSI) | REGISTER_BIT(RDI) | REGISTER_BIT(R8) |
			 REGISTER_BIT(R9) | REGISTER_BIT(R10) | REGISTER_BIT(R11),
	.decode = decode,
	.register_names = (const char *const[LAST_GENERAL_REGISTER + 1]){ [RAX] = "RAX",
									  "RDX",
									  "RCX",
									  "RBX",
									  "RSI",
									  "RDI",
									  "RBP",
									  "RSP",
									  "R08",
									  "R09",
									  "R10",
									  "R11",
									  "R12",
									  "R13",
									  "R14",
									  "R15" },
};
