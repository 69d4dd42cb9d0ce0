/* Path resolution that cannot leave a directory. */
#pragma once

/*
 * Like open(2) with O_CLOEXEC, as if after chroot(root): `..` stops at the root and absolute
 * links restart there. A NULL root confines nothing.
 */
int open_confined(const char *root, const char *path, int flags);

/* What follows `root` in a path that begins with it: the path as seen from there. Else NULL. */
const char *path_inside_root(const char *root, const char *path);
