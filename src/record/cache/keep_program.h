/* Keeping one program or library in the build-id cache, with the files that have its DWARF. */
#pragma once

#include "record/mapped_files.h"

/* Whether it is the user's own rather than the distribution's, and small enough to copy. */
bool program_is_apt_to_change(const struct mapped_file *program);

/*
 * Copies what is apt to change, or is no longer at its path. Of the rest it keeps an abridged copy.
 * It keeps all that it can, and the error tells of the first thing that it could not. It reads
 * only `path`, `build`, `file`, `pin` and `pid`, and any thread may call it.
 */
MUST_CHECK struct error *keep_program(const char *cache, const struct mapped_file *program);
