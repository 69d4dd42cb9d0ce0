/* Keeps one program or library in the build-id cache, with the files that have its DWARF. */
#pragma once

#include "record/mapped_files.h"

/* Whether a program is the user's own rather than the distribution's, and small enough to copy. */
bool program_is_apt_to_change(const struct mapped_file *program);

/*
 * Copies the program whole if it is apt to change or is no longer at its path, and otherwise stores
 * an abridged copy. It keeps all that it can, and returns the first failure. Any thread may call
 * it, since it reads only `path`, `build`, `file`, `pin` and `pid`.
 */
MUST_CHECK struct error *keep_program(const char *cache, const struct mapped_file *program);
