/* The interface between disasm.c and its decoders, each of which embeds a struct disassembler. */
#pragma once

#include "base/text.h"
#include "disasm/disasm.h"

struct disassembler {
	/*
	 * Decodes one instruction, which is zeroed except for its address: sets its size, flow and
	 * target, and writes its text to `text`. For invalid bytes it returns false, and the size
	 * says how many to skip.
	 */
	bool (*decode)(struct disassembler *disassembler, struct bytes code,
		       struct instruction *instruction);
	/* Optional: drops the state from earlier instructions, such as known registers. */
	void (*forget)(struct disassembler *disassembler);
	void (*destroy)(struct disassembler *disassembler);

	struct text text; /* has room for any instruction, so appending cannot fail */
};

MUST_CHECK struct error *x86_disassembler_create(const struct disasm_options *options,
						 struct disassembler **disassembler);
MUST_CHECK struct error *llvm_disassembler_create(const struct disasm_options *options,
						  struct disassembler **disassembler);

/* Ends a mnemonic, so that operands line up as in objdump's x86 listings. */
static inline void pad_mnemonic(struct text *text)
{
	text_repeat(text, ' ', text->size < 6 ? 7 - text->size : 1);
}

static inline void set_target(struct instruction *instruction, uint64_t target)
{
	instruction->has_target = true;
	instruction->target = target;
}

/* Appends a target that no operand shows. `marker` starts a comment in this assembly syntax. */
static inline void put_target_comment(struct text *text, const char *marker, uint64_t target)
{
	text_repeat(text, ' ', 8);
	text_puts(text, marker);
	text_put_char(text, ' ');
	text_put_hex(text, target, 0);
}
