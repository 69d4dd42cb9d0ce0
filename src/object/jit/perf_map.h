/* perf-PID.map: one line for each piece of JIT code, "START SIZE NAME", the numbers in hex. */
#pragma once

#include "object/jit/code_history.h"

/*
 * Fills and finishes the history, skipping malformed lines unless there are no others. Names are
 * terminated in place, so `text` must have room for one more byte, and outlive the history. `name`
 * is for errors.
 */
MUST_CHECK struct error *perf_map_parse(const char *name, char *text, size_t size,
					struct code_history *history);
