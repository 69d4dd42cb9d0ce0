/* Parses the registers and the Code: line that a report prints for each program counter. */
#pragma once

#include "lookup/log/log.h"

/*
 * Begins a state at an entry whose frames have been found, or adds to one. The states of the
 * entry's report begin at `first_state`.
 */
MUST_CHECK struct error *cpu_state_parse(struct log_batch *batch, size_t first_state,
					 struct log_entry *entry);
