/*
 * The text of source lines. A file is looked for under --source-dir, then under --prefix, then in
 * its object's root, and last on the debuginfod servers. One that is not what was compiled is
 * passed over. One thread at a time.
 */
#pragma once

#include "base/table.h"
#include "base/text.h"
#include "object/object.h"
#include "recording/info.h"

/* The files read so far. Set `recording`, and zero the rest. */
struct source_files {
	const struct recording_info *recording;
	struct table by_path;
	struct text scratch;
};

struct source_text {
	/* Printable, without tabs, and valid until the next call. NULL if the line is missing. */
	const char *line;
	/* Why a file that was found is not shown, or NULL. It lives as long as the object. */
	const char *withheld;
};

/* `line` is the innermost level of the object's lines, and its file must outlive `files`. */
MUST_CHECK struct error *source_files_line(struct source_files *files, struct object *object,
					   const struct source_line *line,
					   struct source_text *text);
void source_files_free(struct source_files *files);
