/* The recordings that a user names: one by one, as a folder of them, or in a list. */
#pragma once

#include "base/arena.h"
#include "base/notifier.h"
#include "base/vec.h"

/* A zeroed list is empty. The list owns its paths. */
struct input_paths {
	VEC(const char *) list;
	struct arena arena;
};

/* Adds the path of one recording or archive, or "-" for standard input. */
MUST_CHECK struct error *input_paths_add(struct input_paths *paths, const char *path);

/*
 * Adds `path`, or, if that is a folder and no recording itself, the recordings and archives in it,
 * in the order of their names. A note counts the other entries.
 */
MUST_CHECK struct error *input_paths_expand(struct input_paths *paths, const char *path,
					    const struct notifier *notifier);

/* Expands each line of a text file, or of standard input for "-". */
MUST_CHECK struct error *input_paths_read_list(struct input_paths *paths, const char *list,
					       const struct notifier *notifier);
void input_paths_free(struct input_paths *paths);

/* Whether the path is that of a regular file that begins as a recording or an archive does. */
MUST_CHECK struct error *path_holds_recording(const char *path, bool *answer);
