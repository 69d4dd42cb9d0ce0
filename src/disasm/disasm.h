/*
 * Disassembles x86 with Zydis, and Arm and RISC-V with LLVM, behind one interface. Only one thread
 * may use a disassembler at a time.
 */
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
	uint64_t address; /* as the caller passed it: a runtime or a link address */
	uint64_t target;  /* of a direct jump or call, or of pc-relative data */
	enum instruction_flow flow;
	bool has_target;
	bool is_target_data; /* also for a jump or call through a pointer that is kept there */
	bool is_decoded;     /* if false, `text` shows the raw bytes */
	uint8_t size;
	uint8_t bytes[INSTRUCTION_MAX_SIZE];
	/*
	 * The text as objdump prints it, but without the target's name. The target comes last, so
	 * that the caller can append a name: "call 401020", "lea 0x2ed5(%rip),%rdi # 404010".
	 */
	char text[INSTRUCTION_TEXT_SIZE];
};

struct disasm_options {
	enum arch arch;
	bool is_thumb, intel_syntax;
};

struct disassembler;

/* If LLVM is needed and missing, fails with an ERROR_UNSUPPORTED that names the package. */
MUST_CHECK struct error *disassembler_create(const struct disasm_options *options,
					     struct disassembler **disassembler);
void disassembler_destroy(struct disassembler *disassembler);
DEFINE_AUTO(disassembler_destroy, struct disassembler)

/* Decodes the first instruction of `code`, which must not be empty. Its size is at least 1. */
void disassemble(struct disassembler *disassembler, struct bytes code, uint64_t address,
		 struct instruction *instruction);

/*
 * Works like disassemble(), for the instruction that directly follows the last one. It uses state
 * from the earlier instructions: the condition of a Thumb IT block, or the upper part of an address
 * from adrp or auipc.
 */
void disassemble_next(struct disassembler *disassembler, struct bytes code, uint64_t address,
		      struct instruction *instruction);
