/* A disassembler for each instruction set that is met. One thread at a time. */
#pragma once

#include "base/table.h"
#include "disasm/disasm.h"

/* A zeroed one is empty. */
struct disassembler_set {
	struct table by_options;
};

/* The disassembler stays the set's. */
MUST_CHECK struct error *disassembler_set_get(struct disassembler_set *set,
					      const struct disasm_options *options,
					      struct disassembler **disassembler);
void disassembler_set_free(struct disassembler_set *set);
