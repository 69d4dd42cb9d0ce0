/* One line of kallsyms text. */
#pragma once

#include "base/scan.h"

struct kallsyms_line {
	uint64_t address;
	char type;		   /* as nm prints it; 'U' for any undefined symbol */
	struct slice name, module; /* the module is empty for the core kernel */
};

/* Quickly takes the next line if it is just as a 64-bit kernel prints it. Else it takes nothing. */
bool kallsyms_scan_usual_line(struct line_scanner *scanner, struct kallsyms_line *line);

/* Takes any form of line that scan_line() has found. */
bool kallsyms_parse_line(struct slice text, struct kallsyms_line *line);
