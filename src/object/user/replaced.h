/*
 * Whether the file at a recorded path is still the one that ran.
 *
 * perf fills its table of build-ids when the recording ends, from whatever is at each path by then.
 * A program that was replaced meanwhile is listed with the id of its successor, and one whose
 * container has gone with that of the host's file.
 */
#pragma once

#include "base/file.h"
#include "object/object.h"

/* By its inode, if one was recorded, and by whatever shows that the number was not reused. */
bool is_recorded_file(const struct object *object, const struct file *file);

/* A phrase if the file may have been written since it ran, or NULL. `touch` looks the same. */
const char *describe_later_write(const struct object *object, const struct file *file);

/*
 * Marks the object's build-id, which came from that table, as doubtful if the file at its path
 * shows that it may be another's. `is_listed_again`: the table has several entries for the path.
 */
MUST_CHECK struct error *doubt_listed_id(struct object *object, bool is_listed_again);
