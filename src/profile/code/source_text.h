/*
 * Finds the text of source lines. A file is looked for under --source-dir, then under --prefix,
 * then in its object's root, and last on the debuginfod servers. A file that is not what was
 * compiled is passed over.
 */
#pragma once

#include "base/table.h"
#include "base/text.h"
#include "object/interposer.h"
#include "recording/info.h"

/* The files read so far, for one thread at a time. Set `recording`, and zero the rest. */
struct source_files {
	const struct recording_info *recording;
	struct table by_path;
	struct text scratch;
};

/*
 * Finds the text of `line`, which is the innermost level of the object's lines, and whose path
 * must outlive `files`. The text is printable, has no tabs, and is valid until the next call. A
 * reason for withholding it lives as long as the object.
 */
MUST_CHECK struct error *source_files_line(struct source_files *files, struct object *object,
					   const struct source_line *line,
					   struct source_text *text);
void source_files_free(struct source_files *files);
