/* Path resolution that cannot leave a directory. */
#pragma once

/*
 * Like open(2) with O_CLOEXEC, as if after chroot(root): `..` stops at the root and absolute
 * links restart there. A NULL root confines nothing.
 */
int open_confined(const char *root, const char *path, int flags);

/* The same without openat2(2), which old kernels and some seccomp filters refuse. */
int open_confined_by_walking(int root_fd, const char *path, int flags);
