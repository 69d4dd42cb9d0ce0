/* The instruction that a sample interrupted: the fields insnlen, insn and disasm. */
#pragma once

#include "disasm/disassembler_set.h"
#include "session/session.h"

/* Set `session`, and zero the rest. One thread at a time. */
struct code_printer {
	struct session *session;
	struct disassembler_set disassemblers;
};

/* Appends nothing if no accepted source has the code. */
MUST_CHECK struct error *script_put_code(struct text *text, struct code_printer *printer,
					 const struct resolved_sample *sample, unsigned fields);
void code_printer_free(struct code_printer *printer);
