/*
 * What an x86-64 or arm64 instruction does to general registers and memory, in terms that both
 * share. It makes no text, and needs no LLVM.
 */
#pragma once

#include "disasm/disasm.h"

/* A general register is its DWARF number plus one. The others stand for what code can only read. */
enum {
	REGISTER_ZERO, /* also "none" */
	LAST_GENERAL_REGISTER = 32,
	REGISTER_ANY,	  /* a number of which nothing is known */
	REGISTER_IMAGE,	  /* the base of pc-relative addresses, which are given in full */
	REGISTER_PER_CPU, /* %gs, or tpidr_el1 */
	REGISTER_THREAD,  /* %fs */
	REGISTER_CURRENT, /* sp_el0, where the arm64 kernel keeps its task */
};

#define DWARF_REGISTER(number) ((uint8_t)((number) + 1))
#define REGISTER_BIT(reg) (UINT64_C(1) << (reg))

/* base + index * scale + constant. With a `factor`, the index is multiplied by that too. */
struct register_sum {
	uint8_t base, index, factor;
	int64_t scale, constant;
};

struct effect {
	uint8_t size;
	bool is_decoded, is_nop;
	bool traps; /* a kernel may still go on after it, as it does after WARN() */

	enum instruction_flow flow;
	uint8_t through; /* the register that an indirect jump or call takes its target from */
	bool has_target;
	uint64_t target;

	/* Its access to memory, if `access_size` is not 0. */
	struct register_sum address;
	uint8_t segment;
	uint16_t access_size;
	bool reads, writes;
	bool repeats;		 /* an interrupt can stop it halfway */
	bool is_stack_operation; /* a push, pop, call or return */
	uint64_t bits;		 /* the only ones that it tests or changes; 0 if not known */
	uint8_t moved[2];	 /* whole registers that it loads or stores, in order of address */

	/* `destination` gets `result`, computed before any register changes. */
	uint8_t destination;
	struct register_sum result;
	bool adds_memory; /* what it reads is added to the result */
	bool is_narrow;	  /* only 32 bits count */
	bool is_choice;	  /* it may get `alternative` instead */
	uint8_t alternative;

	uint64_t clobbers; /* REGISTER_BIT() of each register that it changes in some other way */
};

/* How functions use the registers. */
struct calling_convention {
	uint8_t stack_pointer, result;
	uint8_t arguments[8];  /* ends early with REGISTER_ZERO */
	int8_t stack_at_entry; /* the stack pointer less the CFA */
	uint64_t call_clobbers;
	void (*decode)(struct bytes code, uint64_t address, struct effect *effect);
	const char *const *register_names; /* as the kernel prints them */
};

extern const struct calling_convention x86_64_convention, arm64_convention;

/* Returns NULL for an architecture whose effects are not known. */
static inline const struct calling_convention *convention_of(enum arch arch)
{
	return arch == ARCH_X86_64  ? &x86_64_convention
	       : arch == ARCH_ARM64 ? &arm64_convention
				    : NULL;
}

/* Decodes the first instruction of `code`, which must not be empty. Its size is at least 1. */
static inline void effect_decode(const struct calling_convention *convention, struct bytes code,
				 uint64_t address, struct effect *effect)
{
	*effect = (struct effect){ 0 };
	convention->decode(code, address, effect);
}

static inline void effect_assign(struct effect *effect, uint8_t destination,
				 struct register_sum result)
{
	effect->destination = destination;
	effect->result = result;
}
