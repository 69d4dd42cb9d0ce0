#include "tasks/record/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/remove_tree.h"
#include "recording/read/reader.h"

static bool is_a_directory(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* We rename and remove directories that hold a recording, and no others. */
static struct error *check_replaceable(const char *path)
{
	AUTO(directory_free) struct directory directory = { 0 };
	bool has_data = false, has_more = false;

	if (!is_a_directory(path))
		return NULL;
	TRY(directory_list(NULL, path, &directory));
	vec_for_each(entry, &directory.entries) {
		if (streq(entry->name, "data") && !entry->is_directory)
			has_data = true;
		else if (entry->is_directory ? !streq(entry->name, "kcore_dir")
					     : !is_data_file_name(entry->name))
			has_more = true;
	}
	return has_data && !has_more
		       ? NULL
		       : error_system(EISDIR, "%s is in the way, and is no recording", path);
}

static struct error *open_stream(const char *path, struct destination *destination)
{
	bool is_standard = streq(path, "-");

	if (is_standard && isatty(STDOUT_FILENO))
		return error_new(ERROR_USAGE, "-o - would write binary data to a terminal");

	int fd = is_standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
			     : open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);

	if (fd < 0)
		return error_system(errno, "cannot write %s", path);
	destination->name = is_standard ? "standard output" : path;
	destination->fd = fd;
	destination->is_stream = true;
	return NULL;
}

static struct error *open_draft(bool is_directory, struct destination *destination)
{
	char *draft = TRY_ALLOC(arena_printf(&destination->arena, "%s.XXXXXX", destination->path));

	destination->fd = is_directory ? -1 : mkostemp(draft, O_CLOEXEC);
	if (destination->fd >= 0 || (is_directory && mkdtemp(draft)))
		destination->draft = draft;
	if (destination->draft && is_directory)
		destination->fd =
			open(TRY_ALLOC(arena_printf(&destination->arena, "%s/data", draft)),
			     O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return destination->fd >= 0 ? NULL
				    : error_system(errno, "cannot write %s", destination->name);
}

struct error *destination_open(const char *path, bool is_directory, struct destination *destination)
{
	struct arena *arena = &destination->arena;
	struct stat status;

	if (streq(path, "-") ||
	    (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
		return is_directory ? error_new(ERROR_USAGE, "--kcore cannot go into a pipe")
				    : open_stream(path, destination);
	if (!*path)
		return error_new(ERROR_USAGE, "-o needs a file name");

	/* Replace what a link points at, not the link. */
	AUTO_FREE char *resolved = realpath(path, NULL);

	destination->name = path;
	destination->fd = -1;
	destination->path = TRY_ALLOC(arena_strdup(arena, resolved ?: path));
	destination->old_path = TRY_ALLOC(arena_printf(arena, "%s.old", destination->path));
	TRY(check_replaceable(destination->path));
	if (resolved)
		TRY(check_replaceable(destination->old_path));
	return open_draft(is_directory, destination);
}

static struct error *make_way(const struct destination *destination)
{
	struct stat status;

	if (lstat(destination->path, &status) != 0)
		return NULL;
	if (!S_ISDIR(status.st_mode) && !status.st_size)
		return remove_tree(NULL, destination->path);
	if (S_ISDIR(status.st_mode) || is_a_directory(destination->old_path))
		TRY(remove_tree(NULL, destination->old_path));
	return rename(destination->path, destination->old_path) == 0
		       ? NULL
		       : error_system(errno, "cannot rename %s to %s", destination->path,
				      destination->old_path);
}

struct error *destination_publish(struct destination *destination)
{
	if (!destination->draft)
		return NULL;
	TRY(make_way(destination));
	if (rename(destination->draft, destination->path) != 0)
		return error_system(errno, "cannot write %s", destination->name);
	destination->draft = NULL;
	return NULL;
}

void destination_close(struct destination *destination)
{
	if (destination->name && destination->fd >= 0)
		close(destination->fd);
	if (destination->draft)
		error_free(remove_tree(NULL, destination->draft));
	arena_free(&destination->arena);
	*destination = (struct destination){ 0 };
}
