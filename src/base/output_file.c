#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	NAME_ATTEMPTS = 100
};

static struct error *write_to_fd(struct sink *sink, const void *data, size_t size)
{
	const struct fd_sink *out = container_of(sink, struct fd_sink, sink);

	for (size_t done = 0; done < size;) {
		ssize_t written = write(out->fd, (const char *)data + done, size - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			return error_system(errno, "cannot write %s", out->name);
	}
	return NULL;
}

struct fd_sink fd_sink_on(int fd, const char *name)
{
	return (struct fd_sink){ { write_to_fd }, fd, name };
}

/* Like mkstemp(), which cannot take a mode. */
static int create_beside(const char *path, mode_t mode, char **temporary_path)
{
	for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
		AUTO_FREE char *name = NULL;

		if (asprintf(&name, "%s.%d.%d.tmp", path, gettid(), attempt) < 0) {
			name = NULL;
			errno = ENOMEM;
			break;
		}

		int fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);

		if (fd >= 0)
			*temporary_path = TAKE(name);
		if (fd >= 0 || errno != EEXIST)
			return fd;
	}
	return -1;
}

static struct error *start_writing(const char *path, mode_t mode, bool in_place,
				   struct output_file *file)
{
	AUTO_FREE char *destination = TRY_ALLOC(strdup(path));
	int fd = in_place ? open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC)
			  : create_beside(path, mode, &file->temporary_path);

	if (fd < 0)
		return error_system(errno, "cannot write %s", path);
	file->path = TAKE(destination);
	file->out = fd_sink_on(fd, file->path);
	return NULL;
}

struct error *output_file_create(const char *path, mode_t mode, struct output_file *file)
{
	struct stat status;
	bool exists = stat(path, &status) == 0;

	*file = (struct output_file){ 0 };
	if (!exists || !S_ISREG(status.st_mode))
		return start_writing(path, mode, exists, file);

	/* Replace what a link points at, not the link. */
	AUTO_FREE char *target = realpath(path, NULL);

	return target ? start_writing(target, mode, false, file)
		      : error_system(errno, "cannot write %s", path);
}

struct error *output_file_commit(struct output_file *file)
{
	int fd = file->out.fd;

	file->out.fd = -1;
	if (close(fd) != 0 ||
	    (file->temporary_path && rename(file->temporary_path, file->path) != 0))
		return error_system(errno, "cannot write %s", file->path);
	free(TAKE(file->temporary_path));
	return NULL;
}

void output_file_close(struct output_file *file)
{
	if (file->path && file->out.fd >= 0)
		close(file->out.fd);
	if (file->temporary_path)
		unlink(file->temporary_path);
	free(file->temporary_path);
	free(file->path);
	*file = (struct output_file){ 0 };
}

struct error *make_private_directories(const char *path)
{
	AUTO_FREE char *prefix = strdup(path);

	if (!prefix)
		return error_no_memory();
	for (size_t end = 0; path[end];) {
		end += strspn(path + end, "/");
		end += strcspn(path + end, "/");
		prefix[end] = '\0';
		if (mkdir(prefix, 0700) != 0 && errno != EEXIST)
			return error_system(errno, "cannot create %s", prefix);
		prefix[end] = path[end];
	}
	return NULL;
}

struct error *write_private_file(const char *directory, const char *name, struct bytes contents)
{
	AUTO(output_file_close) struct output_file file = { 0 };
	AUTO(text_free) struct text path = { 0 };

	text_printf(&path, "%s/%s", directory, name);
	TRY(text_error(&path));
	TRY(start_writing(text_string(&path), 0600, false, &file));
	TRY(write_to_fd(&file.out.sink, contents.data, contents.size));
	return output_file_commit(&file);
}

struct error *file_create_unnamed(struct file *file)
{
	const char *directory = secure_getenv("TMPDIR");
	AUTO_FREE char *name = TRY_ALLOC(strdup("a temporary file"));
	int fd = open(directory && *directory ? directory : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC,
		      0600);

	if (fd < 0)
		fd = memfd_create("perfsym", MFD_CLOEXEC);
	if (fd < 0)
		return error_system(errno, "%s", name);
	*file = (struct file){ TAKE(name), fd };
	return NULL;
}
