#include "output/script/code.h"

#include "disasm/encoding.h"
#include "output/script/fields.h"
#include "output/script/frames.h"

struct error *script_decode(struct code_printer *printer, const struct resolved_sample *sample,
			    bool wants_text, struct instruction *instruction)
{
	uint8_t code[INSTRUCTION_MAX_SIZE];
	struct code_request request = {
		.place = sample->leaf->place,
		.time = sample->sample->time,
		.source = CODE_BEST,
		.buffer = code,
	};
	struct disassembler *disassembler;
	struct mapped_address location;
	struct code_read read;

	TRY(thread_context_locate(sample->context, sample->mode, sample->sample->ip, &location));
	if (!location.object || sample->hidden_leaf)
		return NULL;
	request.size = MIN(sizeof(code), location.left);
	TRY(object_read_code(location.object, &request, &read));
	if (!read.size)
		return NULL;

	struct bytes found = { code, read.size };
	uint8_t size = encoded_size(read.arch, read.is_thumb, found);

	if (size && !wants_text) {
		instruction->size = (uint8_t)MIN(size, found.size);
		memcpy(instruction->bytes, code, instruction->size);
		return NULL;
	}
	TRY(disassembler_set_get(&printer->disassemblers,
				 &(struct disasm_options){ read.arch, read.is_thumb },
				 &disassembler));
	disassemble(disassembler, found, sample->sample->ip.value, instruction);
	return NULL;
}

struct error *script_put_disassembly(struct text *text, struct code_printer *printer,
				     const struct resolved_sample *sample,
				     const struct instruction *instruction)
{
	const struct frame *target;

	text_puts(text, instruction->text);
	if (!instruction->has_target)
		return NULL;
	TRY(session_frame_at(printer->session, sample->context, sample->mode,
			     RUNTIME_ADDR(instruction->target), sample->sample->time, &target));
	if (target->function->is_named) {
		text_puts(text, " <");
		script_put_symbol(text, target, target->place,
				  (struct frame_style){
					  SCRIPT_FIELD_SYM |
					  (target->function_offset ? SCRIPT_FIELD_SYMOFF : 0) });
		text_put_char(text, '>');
	}
	return NULL;
}

struct error *script_put_code(struct text *text, struct code_printer *printer,
			      const struct resolved_sample *sample, uint64_t fields)
{
	struct instruction instruction = { 0 };

	TRY(script_decode(printer, sample, fields & SCRIPT_FIELD_DISASM, &instruction));
	if (fields & SCRIPT_FIELD_INSNLEN) {
		text_puts(text, " ilen: ");
		text_put_unsigned(text, instruction.size, 0);
	}
	if ((fields & SCRIPT_FIELD_INSN) && instruction.size) {
		text_puts(text, " insn:");
		for (size_t i = 0; i < instruction.size; i++) {
			text_put_char(text, ' ');
			text_put_hex_digits(text, instruction.bytes[i], 2);
		}
	}
	if (!(fields & SCRIPT_FIELD_DISASM) || !instruction.size)
		return NULL;
	text_puts(text, "\t\t");
	return script_put_disassembly(text, printer, sample, &instruction);
}

void code_printer_free(struct code_printer *printer)
{
	disassembler_set_free(&printer->disassemblers);
}
