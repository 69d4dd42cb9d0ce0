/* Caches one disassembler for each instruction set. Only one thread may use a set at a time. */
#pragma once

#include "base/table.h"
#include "disasm/disasm.h"

/* A zeroed struct is empty. */
struct disassembler_set {
	struct table by_options;
};

/* Yields the disassembler for these options, and creates it on first use. The set owns it. */
MUST_CHECK struct error *disassembler_set_get(struct disassembler_set *set,
					      const struct disasm_options *options,
					      struct disassembler **disassembler);
void disassembler_set_free(struct disassembler_set *set);
