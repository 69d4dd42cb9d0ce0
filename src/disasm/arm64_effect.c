/* The encodings are those of the Arm Architecture Reference Manual, chapter C4. */
#include "disasm/arm64.h"
#include "disasm/effect.h"
#include "disasm/encoding.h"

#define X(number) DWARF_REGISTER(number)

enum {
	/* The system registers that a kernel reads, as bits 5 to 19 of mrs give them. */
	SYSTEM_SP_EL0 = 0x4208,
	SYSTEM_TPIDR_EL1 = 0x4684,
	SYSTEM_TPIDR_EL2 = 0x6682,
};

/* Register 31 is the stack pointer in some operands, and zero in the others. */
static uint8_t or_stack(uint32_t word, unsigned lowest)
{
	return X(bit_field(word, lowest, 5));
}

static uint8_t or_zero(uint32_t word, unsigned lowest)
{
	return bit_field(word, lowest, 5) == STACK_OR_ZERO ? REGISTER_ZERO : or_stack(word, lowest);
}

static bool bit(uint32_t word, unsigned number)
{
	return word >> number & 1;
}

static int64_t signed_field(uint32_t word, unsigned lowest, unsigned count)
{
	return (int64_t)sign_extend(bit_field(word, lowest, count), count);
}

static void clobber(struct effect *effect, uint8_t reg)
{
	effect->clobbers |= REGISTER_BIT(reg);
}

/* lsl, ubfiz and sbfiz multiply, and sxtw and uxtw copy. */
static void note_bit_field_move(uint32_t word, struct effect *effect)
{
	unsigned rotation = bit_field(word, 16, 6), top = bit_field(word, 10, 6);
	unsigned shift = ((bit(word, 31) ? 64 : 32) - rotation) % 64;

	if (!rotation && top == 31) {
		effect_assign(effect, or_zero(word, 0), (struct register_sum){ or_zero(word, 5) });
		effect->is_narrow = true;
	} else if (top < rotation) {
		effect_assign(effect, or_zero(word, 0),
			      (struct register_sum){ .index = or_zero(word, 5),
						     .scale = (int64_t)(1ULL << shift) });
	}
}

static void note_immediate(uint32_t word, uint64_t address, struct effect *effect)
{
	bool may_be_stack = !bit(word, 29) && matches(word, 0x1f000000, 0x11000000);

	may_be_stack |= matches(word, 0x1f800000, 0x12000000) && bit_field(word, 29, 2) != 3;

	uint8_t to = may_be_stack ? or_stack(word, 0) : or_zero(word, 0);

	clobber(effect, to);
	effect->is_narrow = !bit(word, 31);
	if (matches(word, 0x1f000000, 0x10000000)) { /* adr, adrp */
		uint64_t target =
			bit(word, 31) ? adrp_page(word, address) : address + adr_offset(word);

		effect_assign(effect, to,
			      (struct register_sum){ REGISTER_IMAGE, .constant = (int64_t)target });
		effect->is_narrow = false;
	} else if (matches(word, 0x1f800000, 0x11000000)) { /* add, sub */
		int64_t amount = (int64_t)bit_field(word, 10, 12) << (bit(word, 22) ? 12 : 0);

		effect_assign(
			effect, to,
			(struct register_sum){ or_stack(word, 5),
					       .constant = bit(word, 30) ? -amount : amount });
	} else if (matches(word, 0x7f800000, 0x52800000)) { /* movz */
		uint64_t value = (uint64_t)bit_field(word, 5, 16) << 16 * bit_field(word, 21, 2);

		effect_assign(effect, to, (struct register_sum){ .constant = (int64_t)value });
	} else if (matches(word, 0x3f800000, 0x13000000)) { /* sbfm, ubfm */
		note_bit_field_move(word, effect);
	}
}

static void note_registers(uint32_t word, struct effect *effect)
{
	uint8_t to = or_zero(word, 0), first = or_zero(word, 5), second = or_zero(word, 16);
	int64_t sign = bit(word, 30) ? -1 : 1;

	effect->is_narrow = !bit(word, 31);
	if (matches(word, 0x1fe00000, 0x1a400000)) /* ccmp and ccmn keep flags where Rd would be */
		return;
	if (matches(word, 0x7fe0ffe0, 0x2a0003e0)) { /* mov */
		effect_assign(effect, to, (struct register_sum){ second });
	} else if (matches(word, 0x1fe08000, 0x0b000000)) { /* add and sub, with a shift left */
		sign *= INT64_C(1) << bit_field(word, 10, 5);
		effect_assign(effect, to, (struct register_sum){ first, second, .scale = sign });
	} else if (matches(word, 0x1fe00000, 0x0b200000)) { /* add and sub, extended */
		to = bit(word, 29) ? to : or_stack(word, 0);
		sign *= INT64_C(1) << bit_field(word, 10, 3);
		effect_assign(effect, to,
			      (struct register_sum){ or_stack(word, 5), second, .scale = sign });
	} else if (matches(word, 0x7fe00c00, 0x1a800000)) { /* csel */
		effect_assign(effect, to, (struct register_sum){ first });
		effect->is_choice = true;
		effect->alternative = second;
	} else if (matches(word, 0x7f400000, 0x1b000000) &&
		   second) { /* madd, msub and long forms */
		effect_assign(effect, to,
			      (struct register_sum){ or_zero(word, 10), first, second,
						     bit(word, 15) ? -1 : 1 });
	}
	clobber(effect, to);
}

static void note_access(uint32_t word, unsigned size, bool is_load, struct effect *effect)
{
	effect->address.base = or_stack(word, 5);
	effect->access_size = (uint16_t)size;
	effect->reads = is_load;
	effect->writes = !is_load;
}

/* `mode` is 1 to add the offset to the base after the access, and 3 to add it before. */
static void note_offset(int64_t offset, unsigned mode, struct effect *effect)
{
	uint8_t base = effect->address.base;

	effect->address.constant = mode == 1 ? 0 : offset;
	if (mode & 1)
		effect_assign(effect, base, (struct register_sum){ base, .constant = offset });
}

static void note_data_register(uint8_t reg, unsigned size, size_t index, struct effect *effect)
{
	effect->moved[index] = size == 8 ? reg : REGISTER_ZERO;
	if (effect->reads)
		clobber(effect, reg);
}

static void note_pair(uint32_t word, struct effect *effect)
{
	bool is_vector = bit(word, 26);
	unsigned size = is_vector ? 4U << bit_field(word, 30, 2) : bit(word, 31) ? 8 : 4;

	note_access(word, 2 * size, bit(word, 22), effect);
	note_offset(signed_field(word, 15, 7) * size, bit_field(word, 23, 2), effect);
	if (is_vector)
		return;
	note_data_register(or_zero(word, 0), size, 0, effect);
	note_data_register(or_zero(word, 10), size, 1, effect);
}

static void note_single(uint32_t word, struct effect *effect)
{
	bool is_vector = bit(word, 26);
	unsigned size = is_vector && bit(word, 23) ? 16 : 1U << bit_field(word, 30, 2);
	bool is_prefetch = !is_vector && size == 8 && bit(word, 23);

	note_access(word, is_prefetch ? 1 : size, bit(word, 22) || (!is_vector && bit(word, 23)),
		    effect);
	if (bit(word, 24) && bit(word, 29)) {
		effect->address.constant = bit_field(word, 10, 12) * size;
	} else if (!bit(word, 21)) {
		note_offset(signed_field(word, 12, 9), bit_field(word, 10, 2), effect);
	} else {
		effect->address.index = or_zero(word, 16);
		effect->address.scale = bit(word, 12) ? size : 1;
	}
	if (!is_vector && !is_prefetch)
		note_data_register(or_zero(word, 0), size, 0, effect);
}

/* Exclusive and ordered accesses, and compare-and-swap. */
static void note_exclusive(uint32_t word, struct effect *effect)
{
	bool is_double = bit(word, 21) && !bit(word, 23);
	bool swaps = bit(word, 21) && (bit(word, 23) || !bit(word, 31));
	unsigned size = is_double ? 8U << bit(word, 30) : 1U << bit_field(word, 30, 2);

	note_access(word, size, bit(word, 22) || swaps, effect);
	clobber(effect, or_zero(word, 16));
	effect->writes |= swaps;
	if (swaps) {
		effect->clobbers |= is_double ? REGISTER_BIT(or_zero(word, 16) + 1) : 0;
		return;
	}
	note_data_register(or_zero(word, 0), is_double ? 0 : size, 0, effect);
	note_data_register(or_zero(word, 10), 0, 1, effect);
}

/* An access of which only the base is sure. Any register that it names may change. */
static void note_other_access(uint32_t word, struct effect *effect)
{
	note_access(word, 1, bit(word, 22), effect);
	effect->address.index = REGISTER_ANY;
	effect->address.scale = 1;
	clobber(effect, or_zero(word, 0));
	clobber(effect, or_zero(word, 5));
	clobber(effect, or_zero(word, 16));
}

/* ld1 to ld4 and st1 to st4, of whole vectors. The first vector stands for them all. */
static void note_vectors(uint32_t word, struct effect *effect)
{
	uint8_t base = or_stack(word, 5);

	note_access(word, bit(word, 30) ? 16 : 8, bit(word, 22), effect);
	if (bit(word, 23))
		effect_assign(effect, base,
			      (struct register_sum){ base, REGISTER_ANY,
						     .scale = or_zero(word, 16) ? 1 : 8 });
}

static void note_memory(uint32_t word, uint64_t address, struct effect *effect)
{
	if (matches(word, 0x3a000000, 0x28000000)) {
		note_pair(word, effect);
	} else if (matches(word, 0x3f200c00, 0x38200000)) { /* ldadd, swp and their kin; ldapr */
		unsigned size = 1U << bit_field(word, 30, 2);

		note_access(word, size, true, effect);
		effect->writes = bit_field(word, 12, 4) != 12;
		note_data_register(or_zero(word, 0), effect->writes ? 0 : size, 0, effect);
	} else if ((matches(word, 0x3a000000, 0x38000000) &&
		    !matches(word, 0x3b200400, 0x38200400)) || /* but not ldraa or ldrab */
		   matches(word, 0x3f200c00, 0x19000000)) {    /* ldapur, stlur */
		note_single(word, effect);
	} else if (matches(word, 0x3f000000, 0x08000000)) {
		note_exclusive(word, effect);
	} else if (matches(word, 0x3b000000, 0x18000000)) { /* a literal */
		note_access(word, 4U << bit_field(word, 30, bit(word, 26) ? 2 : 1), true, effect);
		effect->address = (struct register_sum){
			REGISTER_IMAGE, .constant = (int64_t)(address + word_offset(word, 5, 19))
		};
		if (!bit(word, 26))
			clobber(effect, or_zero(word, 0));
	} else if (matches(word, 0xbf000000, 0x0c000000)) {
		note_vectors(word, effect);
	} else {
		note_other_access(word, effect);
	}
}

static void note_control(uint32_t word, uint64_t address, struct effect *effect)
{
	uint32_t system = bit_field(word, 5, 15);
	uint64_t distance;

	effect->flow = direct_flow(word, &distance);
	effect->has_target = effect->flow != FLOW_NEXT;
	effect->target = address + distance;
	if (effect->has_target)
		return;
	effect->flow = indirect_flow(word);
	effect->through = effect->flow == FLOW_NEXT ? REGISTER_ZERO : or_zero(word, 5);
	effect->is_nop = word == ARM64_NOP;
	effect->traps = matches(word, 0xffe0001f, 0xd4200000); /* brk */
	if (matches(word, 0xffe0001c, 0xd4000000)) {	       /* svc, hvc, smc */
		effect->clobbers = arm64_convention.call_clobbers;
	} else if (matches(word, 0xffffffe0, 0xd50b7420)) { /* dc zva */
		note_access(word, 1, false, effect);
		effect->address.base = or_zero(word, 0);
	} else if (matches(word, 0xffe00000, 0xd5200000)) { /* mrs, sysl */
		uint8_t from = system == SYSTEM_TPIDR_EL1 || system == SYSTEM_TPIDR_EL2
				       ? REGISTER_PER_CPU
			       : system == SYSTEM_SP_EL0 ? REGISTER_CURRENT
							 : REGISTER_ANY;

		effect_assign(effect, or_zero(word, 0), (struct register_sum){ from });
	}
}

static void decode(struct bytes code, uint64_t address, struct effect *effect)
{
	uint32_t word = first_word(code), group = bit_field(word, 25, 4);

	effect->size = (uint8_t)MIN(code.size, ARM64_INSTRUCTION_SIZE);
	effect->is_decoded = effect->size == ARM64_INSTRUCTION_SIZE && word >> 16;
	if (!effect->is_decoded)
		return;
	if ((group & 14) == 8)
		note_immediate(word, address, effect);
	else if ((group & 14) == 10)
		note_control(word, address, effect);
	else if ((group & 5) == 4)
		note_memory(word, address, effect);
	else if ((group & 7) == 5)
		note_registers(word, effect);
	else if (group < 4 && bit(word, 31)) /* the loads and stores of SVE and SME */
		note_other_access(word, effect);
	else if (group < 4) /* of these, addvl moves the stack */
		clobber(effect, matches(word, 0xffa0f000, 0x04205000) ? or_stack(word, 0)
								      : or_zero(word, 0));
	else if (matches(word, 0x5f20fc00, 0x1e200000) || matches(word, 0x5f200000, 0x1e000000) ||
		 matches(word, 0xbfe0ec00, 0x0e002c00)) /* from a vector to a general register */
		clobber(effect, or_zero(word, 0));
}

const struct calling_convention arm64_convention = {
	.stack_pointer = X(STACK_OR_ZERO),
	.result = X(0),
	.arguments = { X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7) },
	.call_clobbers = (REGISTER_BIT(X(19)) - 1) | REGISTER_BIT(X(ARM64_LINK_REGISTER)),
	.decode = decode,
	.register_names = (const char *const[]){ NULL,	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",
						 "x6",	"x7",  "x8",  "x9",  "x10", "x11", "x12",
						 "x13", "x14", "x15", "x16", "x17", "x18", "x19",
						 "x20", "x21", "x22", "x23", "x24", "x25", "x26",
						 "x27", "x28", "x29", "lr",  "sp" },
};
