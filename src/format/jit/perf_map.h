/* perf-PID.map: one line for each piece of JIT code, "START SIZE NAME", the numbers in hex. */
#pragma once

#include "base/scan.h"
#include "format/jit/code_history.h"

struct perf_map_path {
	char text[sizeof("/tmp/perf--2147483648.map")];
};

struct perf_map_path perf_map_path(int32_t pid);

/* Parses the code's start and size, and leaves the name in `line`. False if it is malformed. */
bool perf_map_scan_entry(struct slice *line, struct jit_code *code);

/*
 * Adds entries that were written in one window to the history, and counts the malformed lines.
 * Names are terminated in place, so `text` must have room for one more byte, and outlive the
 * history.
 */
MUST_CHECK struct error *perf_map_parse(char *text, size_t size, struct time_window written,
					struct code_history *history, size_t *malformed);
