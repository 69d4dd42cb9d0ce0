#include "record/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/output_file.h"
#include "base/remove_tree.h"
#include "recording/replaceable.h"

static struct error *open_stream(const char *path, struct stop_request *stop,
				 struct destination *destination)
{
	struct stat status;

	TRY(stream_sink_open(path, stop, &destination->stream));
	destination->name = destination->stream.name;
	destination->fd = destination->stream.fd;
	destination->is_stream = true;
	return fstat(destination->fd, &status) == 0 && S_ISFIFO(status.st_mode)
		       ? recording_lock(destination->fd, destination->name)
		       : NULL;
}

static struct error *open_named_draft(bool is_directory, struct destination *destination)
{
	char *draft = TRY_ALLOC(arena_printf(&destination->arena, "%s.XXXXXX", destination->path));

	destination->fd = is_directory ? -1 : mkostemp(draft, O_CLOEXEC);
	if (destination->fd >= 0 || (is_directory && mkdtemp(draft)))
		destination->draft = draft;
	if (destination->draft && is_directory)
		destination->fd =
			open(TRY_ALLOC(arena_printf(&destination->arena, "%s/data", draft)),
			     O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return destination->fd >= 0 ? recording_lock(destination->fd, destination->name)
				    : error_system(errno, "cannot write %s", destination->name);
}

static struct error *open_draft(bool is_directory, struct destination *destination)
{
	destination->is_unpublished = true;
	destination->fd = is_directory ? -1 : open_unnamed_beside(destination->path);
	return destination->fd >= 0 ? recording_lock(destination->fd, destination->name)
				    : open_named_draft(is_directory, destination);
}

struct error *destination_open(const char *path, bool is_directory, struct stop_request *stop,
			       struct destination *destination)
{
	struct arena *arena = &destination->arena;
	struct stat status;

	if (streq(path, "-") ||
	    (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
		return is_directory ? error_new(ERROR_USAGE, "--kcore cannot go into a pipe")
				    : open_stream(path, stop, destination);
	if (!*path)
		return error_new(ERROR_USAGE, "-o needs a file name");

	/* Replace what a link points at, not the link. */
	AUTO_FREE char *resolved = realpath(path, NULL);

	destination->name = path;
	destination->fd = -1;
	destination->path = TRY_ALLOC(arena_strdup(arena, resolved ?: path));
	destination->has_earlier = lstat(destination->path, &status) == 0;
	TRY(recording_claim(destination->path, &destination->earlier));
	if (destination->has_earlier)
		TRY(recording_check_replaceable(
			TRY_ALLOC(arena_printf(arena, "%s.old", destination->path))));
	return open_draft(is_directory, destination);
}

/* Falls back to rename() on a file system without RENAME_NOREPLACE. */
static int rename_if_free(const char *from, const char *to)
{
	int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);

	return result != 0 && errno != EEXIST ? rename(from, to) : result;
}

struct error *destination_publish(struct destination *destination)
{
	if (!destination->is_unpublished)
		return NULL;
	if (destination->has_earlier)
		TRY(output_keep_earlier(destination->path));
	file_close(&destination->earlier);
	if ((destination->draft ? rename_if_free(destination->draft, destination->path)
				: link_unnamed(destination->fd, destination->path)) != 0)
		return errno == EEXIST ? recording_in_use(destination->name)
				       : error_system(errno, "cannot write %s", destination->name);
	destination->draft = NULL;
	destination->is_unpublished = false;
	return NULL;
}

struct error *destination_rename(struct destination *destination, const char *path)
{
	if (rename_if_free(destination->path, path) == 0)
		return NULL;
	return error_system(errno, "cannot rename %s to %s", destination->name, path);
}

void destination_close(struct destination *destination)
{
	if (destination->name && destination->fd >= 0)
		close(destination->fd);
	if (destination->draft)
		error_free(remove_tree(NULL, destination->draft));
	file_close(&destination->earlier);
	arena_free(&destination->arena);
	*destination = (struct destination){ 0 };
}
