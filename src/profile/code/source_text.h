/*
 * The text of source lines. A file is looked for under --source-dir, then under --prefix, then in
 * its object's root, and last on the debuginfod servers. One thread at a time.
 */
#pragma once

#include "base/table.h"
#include "base/text.h"
#include "object/object.h"

/* The files read so far. A zeroed one is empty. */
struct source_files {
	struct table by_path;
	struct text scratch;
};

/*
 * Line `number` of the file that the object's lines call `path`: printable, without tabs, and
 * valid until the next call. NULL if the file or the line is missing. `path` must outlive `files`.
 */
MUST_CHECK struct error *source_files_line(struct source_files *files, struct object *object,
					   const char *path, uint32_t number, const char **text);
void source_files_free(struct source_files *files);
