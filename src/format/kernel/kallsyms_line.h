/* Parses one line of kallsyms text. */
#pragma once

#include "base/scan.h"

struct kallsyms_line {
	uint64_t address;
	char type;		   /* as nm prints it; 'U' for any undefined symbol */
	struct slice name, module; /* the module is empty for the core kernel */
};

/* The fast path: takes the next line only if it is exactly as a 64-bit kernel prints it. */
bool kallsyms_scan_usual_line(struct line_scanner *scanner, struct kallsyms_line *line);

/* The general path: parses a line from scan_line() in any accepted form. False if malformed. */
bool kallsyms_parse_line(struct slice text, struct kallsyms_line *line);
