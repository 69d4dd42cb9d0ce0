/* The fields of arm64's instructions that name places in the code. */
#pragma once

#include "disasm/llvm.h"

enum {
	STACK_OR_ZERO = 31
};

static inline bool matches(uint32_t word, uint32_t mask, uint32_t pattern)
{
	return (word & mask) == pattern;
}

static inline uint64_t word_offset(uint32_t word, unsigned lowest, unsigned count)
{
	return sign_extend(bit_field(word, lowest, count), count) * 4;
}

static inline uint64_t adr_offset(uint32_t word)
{
	return sign_extend(bit_field(word, 5, 19) << 2 | bit_field(word, 29, 2), 21);
}

static inline uint64_t adrp_page(uint32_t word, uint64_t address)
{
	return (address & ~0xfffULL) + (adr_offset(word) << 12);
}

/* Classifies a direct branch, and yields how far it goes. Any other instruction is FLOW_NEXT. */
enum instruction_flow direct_flow(uint32_t word, uint64_t *distance);
/* Classifies br, blr, ret and eret, with or without pointer authentication. */
enum instruction_flow indirect_flow(uint32_t word);
