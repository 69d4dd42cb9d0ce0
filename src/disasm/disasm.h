/* Bytes to instructions, for any architecture. A disassembler serves one thread at a time. */
#pragma once

#include "base/arch.h"
#include "base/error.h"

enum {
	INSTRUCTION_MAX_SIZE = 16,
	INSTRUCTION_TEXT_SIZE = 160
};

enum instruction_flow {
	FLOW_NEXT,
	FLOW_JUMP,
	FLOW_BRANCH, /* a conditional jump */
	FLOW_CALL,
	FLOW_RETURN,
};

struct instruction {
	uint64_t address; /* of the kind that the caller passed */
	uint64_t target;  /* of a direct jump or call, or of pc-relative data */
	enum instruction_flow flow;
	bool has_target;
	bool is_target_data; /* also for a jump or call through a pointer that is kept there */
	bool is_decoded;     /* else `text` shows the bytes */
	uint8_t size;
	uint8_t bytes[INSTRUCTION_MAX_SIZE];
	/*
	 * As objdump spells it, without the names of targets. A target comes last, so its name can
	 * follow: "call   401020", "lea    0x2ed5(%rip),%rdi        # 404010".
	 */
	char text[INSTRUCTION_TEXT_SIZE];
};

struct disasm_options {
	enum arch arch;
	bool is_thumb, intel_syntax;
};

struct disassembler;

/* ERROR_UNSUPPORTED names the package to install. */
MUST_CHECK struct error *disassembler_create(const struct disasm_options *options,
					     struct disassembler **disassembler);
void disassembler_destroy(struct disassembler *disassembler);
DEFINE_AUTO(disassembler_destroy, struct disassembler)

/* `code` is not empty. The instruction always takes at least one byte of it. */
void disassemble(struct disassembler *disassembler, struct bytes code, uint64_t address,
		 struct instruction *instruction);

/*
 * The same for the instruction right after the last one. What went before can complete it: the
 * condition of a Thumb IT block, the upper half of an address from adrp or auipc.
 */
void disassemble_next(struct disassembler *disassembler, struct bytes code, uint64_t address,
		      struct instruction *instruction);
