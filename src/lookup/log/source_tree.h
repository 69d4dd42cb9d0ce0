/* Shortens the source paths of a kernel and its modules to what they are in their source tree. */
#pragma once

#include "lookup/log/builds.h"

/* Makes the paths of `lines` relative. Those of a program stay whole. */
MUST_CHECK struct error *source_tree_shorten(struct logged_build *build, struct arena *arena,
					     struct source_lines *lines);
