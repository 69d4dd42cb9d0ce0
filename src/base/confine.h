/* Opens paths under a root directory, such as a container's, without ever leaving it. */
#pragma once

/*
 * Like open(2) with O_CLOEXEC, as if after chroot(root): `..` stops at the root and absolute
 * links restart there. A NULL root confines nothing.
 */
int open_confined(const char *root, const char *path, int flags);

/* Returns the part of `path` after `root`, or NULL if `path` does not lie under `root`. */
const char *path_inside_root(const char *root, const char *path);
