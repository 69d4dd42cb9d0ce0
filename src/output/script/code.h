/* Prints the instruction at a sample's ip, for the fields insnlen, insn and disasm. */
#pragma once

#include "disasm/disassembler_set.h"
#include "session/session.h"

/* Set `session` and zero the rest. Each worker has its own printer, so it needs no lock. */
struct code_printer {
	struct session *session;
	struct disassembler_set disassemblers;
};

/* If no accepted source has the code, insnlen prints 0 and the other two fields print nothing. */
MUST_CHECK struct error *script_put_code(struct text *text, struct code_printer *printer,
					 const struct resolved_sample *sample, unsigned fields);
void code_printer_free(struct code_printer *printer);
