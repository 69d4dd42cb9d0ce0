/* Saves a piped recording in a temporary file, for the verbs that must read it twice. */
#pragma once

#include "base/file.h"
#include "base/notifier.h"

/* If `path` is a pipe, saves all of it in an unnamed file. Otherwise it leaves `copy` closed. */
MUST_CHECK struct error *save_if_pipe(const char *path, const struct notifier *notifier,
				      struct file *copy);
