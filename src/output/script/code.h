/* Prints the instruction at a sample's ip, for the fields insnlen, insn and disasm. */
#pragma once

#include "disasm/disassembler_set.h"
#include "session/session.h"

/* Set `session` and zero the rest. Each worker has its own printer, so it needs no lock. */
struct code_printer {
	struct session *session;
	struct disassembler_set disassemblers;
};

/* Decodes the sampled instruction. `instruction->size` stays 0 if the code cannot be read. */
MUST_CHECK struct error *script_decode(struct code_printer *printer,
				       const struct resolved_sample *sample, bool wants_text,
				       struct instruction *instruction);
/* Appends the text of a decoded instruction, and the name of its target. */
MUST_CHECK struct error *script_put_disassembly(struct text *text, struct code_printer *printer,
						const struct resolved_sample *sample,
						const struct instruction *instruction);

/* If no accepted source has the code, insnlen prints 0 and the other two fields print nothing. */
MUST_CHECK struct error *script_put_code(struct text *text, struct code_printer *printer,
					 const struct resolved_sample *sample, uint64_t fields);
void code_printer_free(struct code_printer *printer);
