/* For the jobs that read a recording twice. */
#pragma once

#include "base/file.h"

/* If `path` is a pipe, saves all of it in an unnamed file. Otherwise it leaves `copy` closed. */
MUST_CHECK struct error *save_if_pipe(const char *path, struct file *copy);
