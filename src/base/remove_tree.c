#include "base/remove_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/confine.h"
#include "base/file.h"

/* Returns 0 or an errno. It allocates nothing, so it can clean up when memory has run out. */
static int unlink_under(const char *root, const char *path, int flags)
{
	const char *name = path_base_name(path);
	char parent[PATH_MAX];

	if (snprintf(parent, sizeof(parent), "%.*s", (int)(name - path), path) >= PATH_MAX)
		return ENAMETOOLONG;

	int fd = open_confined(root, *parent ? parent : ".", O_PATH | O_DIRECTORY);
	int errnum = fd < 0 || unlinkat(fd, name, flags) != 0 ? errno : 0;

	if (fd >= 0)
		close(fd);
	return errnum == ENOENT ? 0 : errnum;
}

struct error *remove_tree(const char *root, const char *path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(directory_free) struct directory directory = { 0 };
	int errnum = unlink_under(root, path, 0);

	if (errnum == EISDIR) {
		TRY(directory_list(root, path, &directory));
		vec_for_each(entry, &directory.entries)
			TRY(remove_tree(
				root, TRY_ALLOC(arena_printf(&arena, "%s/%s", path, entry->name))));
		errnum = unlink_under(root, path, AT_REMOVEDIR);
	}
	return errnum ? error_system(errnum, "cannot remove %s%s", root ?: "", path) : NULL;
}
