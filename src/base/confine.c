#include "base/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"

enum {
	MAX_LINKS = 40
};

static int fail(int errnum)
{
	errno = errnum;
	return -1;
}

/*
 * The fallback for openat2(): follows links and `..` one component at a time. `resolved` is always
 * a path under the root that contains neither.
 */
static int open_confined_by_walking(int root_fd, const char *path, int flags)
{
	char resolved[PATH_MAX] = ".", pending[PATH_MAX], target[PATH_MAX];
	const char *rest = path;

	for (int links = 0; *(rest += strspn(rest, "/"));) {
		size_t length = strcspn(rest, "/"), parent = strlen(resolved);

		if (parent + 1 + length >= sizeof(resolved))
			return fail(ENAMETOOLONG);
		resolved[parent] = '/';
		*(char *)mempcpy(resolved + parent + 1, rest, length) = '\0';
		rest += length;

		if (ends_with(resolved, "/.") || ends_with(resolved, "/..")) {
			resolved[parent] = '\0';
			if (length == 2 && parent > 1)
				*strrchr(resolved, '/') = '\0';
			continue;
		}

		ssize_t size = readlinkat(root_fd, resolved, target, sizeof(target));

		if (size < 0 && errno != EINVAL)
			return -1;
		if (size <= 0)
			continue;
		if (++links > MAX_LINKS)
			return fail(ELOOP);
		if ((size_t)size + strlen(rest) >= sizeof(target))
			return fail(ENAMETOOLONG);
		memcpy(target + size, rest, strlen(rest) + 1);
		rest = memcpy(pending, target, strlen(target) + 1);
		resolved[*rest == '/' ? 1 : parent] = '\0';
	}
	return openat(root_fd, resolved, flags | O_NOFOLLOW | O_CLOEXEC);
}

int open_confined(const char *root, const char *path, int flags)
{
	if (!root)
		return open(path, flags | O_CLOEXEC);

	struct open_how how = {
		.flags = (unsigned)(flags | O_CLOEXEC),
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (root_fd < 0)
		return -1;

	int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));

	if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		fd = open_confined_by_walking(root_fd, path, flags);

	int errnum = errno;

	close(root_fd);
	errno = errnum;
	return fd;
}

const char *path_inside_root(const char *root, const char *path)
{
	size_t length = root ? strlen(root) : 0;

	while (length && root[length - 1] == '/')
		length--;
	if (!length || strncmp(path, root, length) != 0 || path[length] != '/')
		return NULL;
	return path + length;
}
