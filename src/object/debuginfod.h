/*
 * Fetches files from debuginfod servers, if the user has named any. The client library is loaded at
 * run time, and keeps what it downloads in its own cache.
 */
#pragma once

#include "base/file.h"
#include "object/catalog.h"

enum debuginfod_artifact {
	DEBUGINFOD_PROGRAM,
	DEBUGINFOD_DEBUG_FILE,
	DEBUGINFOD_SOURCE,
};

struct debuginfod_query {
	enum debuginfod_artifact artifact;
	const struct build_id *id;
	const char *source_path; /* for DEBUGINFOD_SOURCE: absolute, as the DWARF gives it */
};

bool debuginfod_is_enabled(const struct catalog *catalog);

/*
 * Downloads a file and opens it; the caller must still judge it. If no server has it, or none was
 * named, the error satisfies error_is_missing_file().
 */
MUST_CHECK struct error *debuginfod_fetch(struct catalog *catalog,
					  const struct debuginfod_query *query, struct file *file);

/* Fetches one of an object's source files as debuginfod_fetch() does, by the path in its lines. */
MUST_CHECK struct error *debuginfod_fetch_source(struct object *object, const char *path,
						 struct file *file);
