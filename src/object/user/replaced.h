/*
 * Detects that the file at a recorded path is no longer the one that ran.
 *
 * perf fills its table of build-ids when the recording ends, from whatever is at each path by then.
 * A program that was replaced meanwhile is listed with the id of its successor, and one whose
 * container has gone is listed with the id of the host's file.
 */
#pragma once

#include "base/file.h"
#include "object/object.h"

/* Whether the file has the recorded inode, and nothing shows that the number was reused. */
bool is_recorded_file(const struct object *object, const struct file *file);

/* Returns a phrase if the file may have been written since it ran, or NULL. `touch` counts too. */
const char *describe_later_write(const struct object *object, const struct file *file);

/* Returns a phrase if the file is another than the one that ran or was written since, or NULL. */
const char *describe_other_contents(const struct object *object, const struct file *file);

/*
 * Marks a build-id from perf's table as doubtful if the file at the object's path shows that it may
 * be another file's. `is_listed_again` says that the table has several entries for the path.
 */
MUST_CHECK struct error *doubt_listed_id(struct object *object, bool is_listed_again);
