/* Removing what we once wrote, without being led anywhere else. */
#pragma once

#include "base/error.h"

/*
 * Removes a file, or a directory with all in it. `root` and `path` are as for file_open(). A link
 * is removed and not followed. That nothing is there is no error.
 */
MUST_CHECK struct error *remove_tree(const char *root, const char *path);
