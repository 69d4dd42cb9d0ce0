/* Where a view goes: standard output for "-", else a file that appears only when it is whole. */
#pragma once

#include "base/gzip.h"
#include "base/output_file.h"
#include "input/paths.h"

/* A zeroed output is closed, and an open one must not move. */
struct view_output {
	enum earlier_file earlier; /* may be set before it is opened */
	struct sink *sink;
	struct output_file file;
	struct gzip_sink gzip;
};

/*
 * A file grants no more than the inputs do, and under sudo belongs to the caller. It replaces no
 * recording or archive. A path in .gz is always gzipped.
 */
MUST_CHECK struct error *view_output_open(const char *path, bool gzipped,
					  const struct input_paths *inputs,
					  struct view_output *output);
MUST_CHECK struct error *view_output_commit(struct view_output *output);
void view_output_close(struct view_output *output);

/* Fails if `path` is a recording, or a part of one of the inputs. */
MUST_CHECK struct error *protect_recordings(const char *path, const struct input_paths *inputs);

/* The mode and the owner that view_output_open() gives a file that is made from these inputs. */
MUST_CHECK struct error *view_output_options(const char *const *inputs, size_t count,
					     struct output_options *options);
