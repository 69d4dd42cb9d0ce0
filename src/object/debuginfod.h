/*
 * Files from debuginfod servers, when the user has named any. The client library is loaded at run
 * time, and keeps what it downloads in its own cache.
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
 * Opens the downloaded file, which is not judged yet. When no server has it, or none was named,
 * the error is one that error_is_missing_file() knows.
 */
MUST_CHECK struct error *debuginfod_fetch(struct catalog *catalog,
					  const struct debuginfod_query *query, struct file *file);

/* The same for a source file of an object, by the path that its lines give. */
MUST_CHECK struct error *debuginfod_fetch_source(struct object *object, const char *path,
						 struct file *file);
