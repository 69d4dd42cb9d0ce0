/* Disassembles a Code: line, and says what its marked instruction does to memory. */
#pragma once

#include "lookup/log/code_check.h"

struct logged_instruction {
	int64_t position; /* from the function's start if that is known, else from the mark */
	struct bytes bytes;
	const char *text;  /* printable */
	const char *patch; /* why the file has other bytes, or NULL */
	bool is_marked;
};

struct decoded_code {
	VEC(struct logged_instruction) instructions;
	bool counts_from_function, is_from_file;
	const char *access;  /* "reads struct item.weight through RDI = 0", or NULL */
	const char *problem; /* why there are no instructions */
};

/* All but `state` may be NULL. `found` and `comparison` are of a build that fits the log. */
struct code_evidence {
	const struct cpu_state *state;
	const struct query *program_counter;
	const struct found_place *found;
	const struct code_comparison *comparison;
};

/* Set `no_demangle`, and zero the rest. */
struct code_decoder {
	bool no_demangle;
	struct disassembler *disassembler;
	enum arch arch;
};

/* The strings go in `arena`. The caller frees the instructions. */
MUST_CHECK struct error *code_decode(struct code_decoder *decoder,
				     const struct code_evidence *evidence, struct arena *arena,
				     struct decoded_code *code);
void code_decoder_free(struct code_decoder *decoder);
