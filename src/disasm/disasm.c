#include "disasm/disasm.h"

#include "disasm/backend.h"

struct error *disassembler_create(const struct disasm_options *options,
				  struct disassembler **disassembler)
{
	AUTO(disassembler_destroyp) struct disassembler *created = NULL;

	if (arch_is_x86(options->arch))
		TRY(x86_disassembler_create(options, &created));
	else
		TRY(llvm_disassembler_create(options, &created));
	if (!text_reserve(&created->text, 4 * INSTRUCTION_TEXT_SIZE))
		return error_no_memory();
	*disassembler = TAKE(created);
	return NULL;
}

void disassembler_destroy(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	text_free(&disassembler->text);
	disassembler->destroy(disassembler);
}

static void spell_bytes(struct text *text, const struct instruction *instruction)
{
	text->size = 0;
	text_puts(text, ".byte");
	pad_mnemonic(text);
	for (size_t i = 0; i < instruction->size; i++) {
		text_puts(text, i ? ",0x" : "0x");
		text_put_hex_digits(text, instruction->bytes[i], 2);
	}
}

void disassemble_next(struct disassembler *disassembler, struct bytes code, uint64_t address,
		      struct instruction *instruction)
{
	struct text *text = &disassembler->text;

	code.size = MIN(code.size, INSTRUCTION_MAX_SIZE);
	text->size = 0;
	*instruction = (struct instruction){ .address = address };
	instruction->is_decoded = disassembler->decode(disassembler, code, instruction);
	instruction->size = (uint8_t)MIN(instruction->size, code.size);
	memcpy(instruction->bytes, code.data, instruction->size);
	if (!instruction->is_decoded)
		spell_bytes(text, instruction);
	memcpy(instruction->text, text->data, MIN(text->size, sizeof(instruction->text) - 1));
}

void disassemble(struct disassembler *disassembler, struct bytes code, uint64_t address,
		 struct instruction *instruction)
{
	if (disassembler->forget)
		disassembler->forget(disassembler);
	disassemble_next(disassembler, code, address, instruction);
}
