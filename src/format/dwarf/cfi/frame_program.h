/* Runs a function's call frame instructions up to one address, which gives the rule there. */
#pragma once

#include "format/dwarf/cfi/frame_entry.h"
#include "format/dwarf/cfi/unwind_rule.h"

/*
 * `rule` will point at `saved`. `span`, if not NULL, gets the addresses for which the same
 * instructions run. Returns false if those are damaged or unsupported.
 */
bool frame_program_run(const struct frame_section *section, const struct frame_entry *entry,
		       struct link_addr address, struct unwind_rule *rule,
		       struct register_recovery saved[UNWIND_REGISTERS], struct link_span *span);
