/*
 * perf fills its table of build-ids when the recording ends, from whatever is at each path by then.
 * A program that was replaced meanwhile is listed with the id of its successor.
 */
#pragma once

#include "base/file.h"
#include "object/object.h"

/* A linker deletes its output and creates it again, which tends to get the same inode number. */
bool reuses_recorded_inode(const struct identity *identity, const struct file *file);

/*
 * Marks the object's build-id, which came from that table, as doubtful if the file at its path
 * shows such a replacement. `is_listed_again`: the table has several entries for the path.
 */
MUST_CHECK struct error *doubt_id_if_replaced(struct object *object, bool is_listed_again);
