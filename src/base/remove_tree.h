/* Removes files and directory trees without following symbolic links. */
#pragma once

#include "base/error.h"

/*
 * Removes a file, or a directory with its contents. `root` and `path` are as for file_open(). A
 * symbolic link is removed and not followed. A missing path is not an error.
 */
MUST_CHECK struct error *remove_tree(const char *root, const char *path);
