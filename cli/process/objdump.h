/*
 * Runs GNU objdump as a child process for `check code-reading`. The library starts no process
 * itself, so the command supplies this implementation of struct objdump.
 */
#pragma once

#include "check/objdump.h"

struct objdump_process {
	struct objdump objdump;
	const char *program; /* a path, or a name to find in $PATH */
};

struct objdump_process objdump_process_of(const char *program);
