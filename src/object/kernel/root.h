/* Reads what a root's /proc and /sys say about its kernel. What they do not say is zero. */
#pragma once

#include "base/arena.h"
#include "base/build_id.h"
#include "base/error.h"

MUST_CHECK struct error *root_kernel_build_id(const char *root, struct build_id *id);
MUST_CHECK struct error *root_module_build_id(const char *root, const char *name,
					      struct build_id *id);
MUST_CHECK struct error *root_release(const char *root, struct arena *arena, const char **release);

/* Yields a printable copy of the release in "Linux version RELEASE ...", or NULL. */
MUST_CHECK struct error *banner_release(struct bytes banner, struct arena *arena,
					const char **release);

/* Whether this release keeps a module's code and data in one piece. Unknown counts as no. */
bool modules_are_contiguous(const char *release);

/* Whether a release is known to be older than Linux MAJOR.MINOR. */
bool release_is_before(const char *release, unsigned long major, unsigned long minor);
