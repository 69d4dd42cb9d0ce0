/* Knows what dmesg, the journal, syslog and consoles put before a message. */
#pragma once

#include "base/scan.h"

/* Whether the line begins with a time. What is left of a wrapped line does not. */
bool has_log_prefix(struct slice line);

/* Returns the line without the indentation and the "> " of a mail that quotes it. */
static inline struct slice without_quoting(struct slice line)
{
	return slice_trim(line, " \t>", "");
}
