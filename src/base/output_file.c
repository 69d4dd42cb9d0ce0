#include "base/output_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/held_signals.h"
#include "base/remove_tree.h"
#include "base/scan.h"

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

static struct error *cannot_write(const char *path)
{
	return error_system(errno, "cannot write %s", path);
}

/* The directory that holds `path`. */
static char *parent_of(struct arena *arena, const char *path)
{
	return arena_printf(arena, "%.*s.", (int)(path_base_name(path) - path), path);
}

static bool is_elf_file(const char *path)
{
	struct stat status;
	char magic[SELFMAG];
	int fd = open_regular(NULL, path, &status);
	bool is_elf = fd >= 0 && read(fd, magic, SELFMAG) == SELFMAG &&
		      memcmp(magic, ELFMAG, SELFMAG) == 0;

	if (fd >= 0)
		close(fd);
	return is_elf;
}

struct error *output_check_replaceable(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return NULL;
	if (is_elf_file(path))
		return error_new(ERROR_USAGE, "%s is an ELF file; not overwriting it", path);
	if (!(status.st_mode & S_IWUSR))
		return error_new(ERROR_USAGE, "%s is read-only; not overwriting it", path);
	if (S_ISREG(status.st_mode) && status.st_mode & S_IXUSR &&
	    faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0)
		return error_new(ERROR_USAGE, "%s is a program; not overwriting it", path);
	return NULL;
}

static bool is_directory(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct error *output_keep_earlier(const char *path)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *old_path = TRY_ALLOC(arena_printf(&arena, "%s.old", path));
	struct stat status;

	if (lstat(path, &status) != 0)
		return NULL;
	if (!S_ISDIR(status.st_mode) && !status.st_size)
		return remove_tree(NULL, path);
	if (S_ISDIR(status.st_mode) || is_directory(old_path))
		TRY(remove_tree(NULL, old_path));
	return rename(path, old_path) == 0
		       ? NULL
		       : error_system(errno, "cannot rename %s to %s", path, old_path);
}

static int open_unnamed(const char *directory)
{
	return open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}

static int open_scratch(void)
{
	const char *directory = secure_getenv("TMPDIR");
	int fd = open_unnamed(directory && *directory ? directory : "/tmp");

	return fd >= 0 ? fd : memfd_create("perfsym", MFD_CLOEXEC);
}

int open_unnamed_beside(const char *neighbour)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *directory = parent_of(&arena, neighbour);

	if (!directory) {
		errno = ENOMEM;
		return -1;
	}

	int fd = open_unnamed(directory);

	/* Old kernels take O_TMPFILE for O_DIRECTORY. */
	if (fd < 0 && (errno == EOPNOTSUPP || errno == EISDIR) &&
	    faccessat(AT_FDCWD, directory, W_OK, AT_EACCESS) == 0)
		errno = EOPNOTSUPP;
	return fd;
}

int link_unnamed(int fd, const char *name)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

/*
 * Opens the unnamed file that is written first. If the file system has no O_TMPFILE, this is a
 * scratch file, which name_draft() later copies into place.
 */
static int open_draft(const char *neighbour)
{
	int fd = open_unnamed_beside(neighbour);

	return fd < 0 && errno == EOPNOTSUPP ? open_scratch() : fd;
}

/* Takes ownership of `fd`, the result of an open() that may have failed and set errno. */
static struct error *start_writing(int fd, const char *path, struct output_file *file)
{
	if (fd < 0)
		return cannot_write(path);
	file->path = strdup(path);
	if (!file->path) {
		close(fd);
		return error_no_memory();
	}
	file->out = fd_sink_on(fd, file->path);
	return NULL;
}

static struct error *check_in_the_way(const char *path, const struct output_options *options)
{
	if (!options->check_replaceable && is_directory(path))
		return error_system(EISDIR, "cannot write %s", path);
	TRY(output_check_replaceable(path));
	return options->check_replaceable ? options->check_replaceable(path) : NULL;
}

static struct error *prepare_to_displace(const char *path, struct output_options *options)
{
	AUTO(arena_free) struct arena arena = { 0 };

	TRY(check_in_the_way(path, options));
	if (options->earlier == EARLIER_KEPT)
		return check_in_the_way(TRY_ALLOC(arena_printf(&arena, "%s.old", path)), options);
	/* A directory that we may write would let us destroy another user's file. */
	if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
		return cannot_write(path);
	options->access = file_access_intersect(options->access, file_access_of(path));
	return NULL;
}

static struct error *check_absent(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 ? error_system(EEXIST, "%s", path) : NULL;
}

/* Returns the descriptor that a path such as /dev/stdout or /dev/fd/3 stands for, or -1. */
static int descriptor_named(const char *path)
{
	struct slice name = slice_of(path_base_name(path));
	uint64_t fd;

	if (streq(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (streq(path, "/dev/stderr"))
		return STDERR_FILENO;
	if (!starts_with(path, "/dev/fd/") && !starts_with(path, "/proc/self/fd/"))
		return -1;
	return scan_decimal(&name, &fd) && !name.size && fd <= INT_MAX ? (int)fd : -1;
}

struct error *output_file_create(const char *path, const struct output_options *options,
				 struct output_file *file)
{
	struct stat status;

	*file = (struct output_file){ .options = *options };
	if (!*path)
		return error_new(ERROR_USAGE, "-o needs a file name");
	if (options->earlier == EARLIER_REFUSES)
		TRY(check_absent(path));
	if (stat(path, &status) != 0)
		return errno == ENOENT ? start_writing(open_draft(path), path, file)
				       : cannot_write(path);

	file->is_stream = !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
	if (file->is_stream)
		return start_writing(open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC), path, file);

	/* Write through an inherited descriptor: the shell may be appending, as with `>>`. */
	int fd = options->earlier == EARLIER_REPLACED ? descriptor_named(path) : -1;

	if (fd >= 0) {
		file->is_stream = true;
		TRY(output_check_replaceable(path));
		file_access_limit(fd, options->access);
		return start_writing(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, file);
	}

	/* Replace what a link points at, not the link. */
	AUTO_FREE char *target = realpath(path, NULL);

	if (!target)
		return cannot_write(path);
	TRY(prepare_to_displace(target, &file->options));
	return start_writing(open_draft(target), target, file);
}

static bool copy_draft(int draft, int copy)
{
	struct stat status;

	if (fstat(draft, &status) != 0)
		return false;
	for (off_t done = 0; done < status.st_size;)
		if (sendfile(copy, draft, &done, GIB) <= 0)
			return false;
	futimens(copy, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, status.st_mtim });
	return true;
}

/* Links the draft to the new `name`, or else copies it there and points `out` at the copy. */
static bool name_draft(struct output_file *file, const char *name)
{
	if (link_unnamed(file->out.fd, name) == 0)
		return true;

	int copy = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (copy < 0)
		return false;

	bool is_copied = copy_draft(file->out.fd, copy);
	int errnum = errno;

	close(file->out.fd);
	file->out.fd = copy;
	if (!is_copied)
		unlink(name);
	errno = errnum;
	return is_copied;
}

/* Some file systems report a failed write only at close(). */
static struct error *end_writing(struct output_file *file)
{
	int fd = file->out.fd;

	file->out.fd = -1;
	return close(fd) == 0 ? NULL : cannot_write(file->path);
}

/* Sets the owner and permissions. If the owner cannot be changed, the file stays ours. */
static bool give_away(int fd, const struct output_options *options)
{
	bool is_given = options->owner && fchown(fd, (uid_t)-1, options->group) == 0;

	file_access_grant(fd, options->access, options->umask);
	return is_given && fchown(fd, options->owner, (gid_t)-1) == 0;
}

static struct error *move_into_place(struct output_file *file, const char *name)
{
	give_away(file->out.fd, &file->options);
	TRY(end_writing(file));
	if (file->options.earlier == EARLIER_REFUSES)
		TRY(check_absent(file->path));
	if (file->options.earlier == EARLIER_KEPT)
		TRY(output_keep_earlier(file->path));
	return rename(name, file->path) == 0 ? NULL : cannot_write(file->path);
}

/* Gives the draft a hidden name beside its path, for a moment in which signals must be held. */
static struct error *name_for_now(struct output_file *file, struct arena *arena, const char **name)
{
	const char *directory = TRY_ALLOC(parent_of(arena, file->path));

	for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
		*name = TRY_ALLOC(
			arena_printf(arena, "%s/.perfsym.%d.%d.tmp", directory, gettid(), attempt));
		if (name_draft(file, *name))
			return NULL;
		if (errno != EEXIST)
			break;
	}
	return cannot_write(file->path);
}

struct error *output_file_commit(struct output_file *file)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *name;

	if (file->is_stream)
		return end_writing(file);

	/* A link cannot replace a file, so the draft has another name first. */
	HOLD_SIGNALS();
	TRY(name_for_now(file, &arena, &name));

	struct error *error = move_into_place(file, name);

	if (error)
		unlink(name);
	return error;
}

struct error *output_file_create_in(const char *directory, const struct output_options *options,
				    struct output_file *file)
{
	AUTO_FREE char *inside = TRY_ALLOC(path_under_root(directory, "file"));

	*file = (struct output_file){ .options = *options };
	return start_writing(open_draft(inside), directory, file);
}

/* Fails with EEXIST if the path is taken. NFS can only link, and FAT can only rename. */
static int rename_without_replacing(const char *name, const char *path)
{
	if (link(name, path) == 0)
		return 0;
	return errno == EEXIST ? -1 : renameat2(AT_FDCWD, name, AT_FDCWD, path, RENAME_NOREPLACE);
}

struct error *output_file_add(struct output_file *file, const char *path, bool *is_added)
{
	AUTO(arena_free) struct arena arena = { 0 };
	char *own_path = TRY_ALLOC(strdup(path));
	const char *name;

	free(file->path);
	file->out.name = file->path = own_path;
	TRY(make_output_directories(TRY_ALLOC(parent_of(&arena, path)), &file->options));

	HOLD_SIGNALS();
	TRY(name_for_now(file, &arena, &name));
	give_away(file->out.fd, &file->options);
	/* No later run would replace a file that a power cut left empty. */
	*is_added = fdatasync(file->out.fd) == 0 && rename_without_replacing(name, path) == 0;

	int errnum = errno;

	unlink(name);
	return *is_added || errnum == EEXIST ? NULL : error_system(errnum, "cannot write %s", path);
}

void output_file_close(struct output_file *file)
{
	if (file->path && file->out.fd >= 0)
		close(file->out.fd);
	free(file->path);
	*file = (struct output_file){ 0 };
}

struct error *output_directory_add(struct output_directory *directory, const char *name,
				   struct fd_sink *out)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char *path = TRY_ALLOC(arena_printf(&arena, "%s/%s", directory->path, name));
	struct output_file file = { .options.earlier = EARLIER_REFUSES };

	TRY(check_absent(directory->path));
	TRY(vec_reserve(&directory->files, 1));
	TRY(start_writing(open_draft(directory->path), path, &file));
	*out = file.out;
	return vec_push(&directory->files, file);
}

static struct error *fill_directory(struct output_directory *directory)
{
	AUTO(arena_free) struct arena arena = { 0 };

	vec_for_each(file, &directory->files) {
		TRY(make_private_directories(TRY_ALLOC(parent_of(&arena, file->path))));
		TRY(output_file_commit(file));
	}
	return NULL;
}

struct error *output_directory_commit(struct output_directory *directory)
{
	HOLD_SIGNALS();
	if (mkdir(directory->path, 0700) != 0)
		return error_system(errno, "%s", directory->path);

	struct error *error = fill_directory(directory);

	return error ? error_first(error, remove_tree(NULL, directory->path)) : NULL;
}

void output_directory_close(struct output_directory *directory)
{
	vec_for_each(file, &directory->files)
		output_file_close(file);
	vec_free(&directory->files);
}

/* Through a descriptor, since the parent's new owner could put a link in its place. */
static void give_directory_away(const char *path, const struct output_options *options)
{
	int fd = options->owner ? open(path, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;

	if (fd < 0)
		return;
	give_away(fd, &(struct output_options){ .owner = options->owner, .group = options->group });
	close(fd);
}

static struct error *make_directories(const char *path, mode_t mode,
				      const struct output_options *options)
{
	AUTO_FREE char *prefix = TRY_ALLOC(strdup(path));

	for (size_t end = 0; path[end];) {
		end += strspn(path + end, "/");
		end += strcspn(path + end, "/");
		prefix[end] = '\0';
		if (mkdir(prefix, mode) == 0)
			give_directory_away(prefix, options);
		else if (errno != EEXIST)
			return error_system(errno, "cannot create %s", prefix);
		prefix[end] = path[end];
	}
	return NULL;
}

struct error *make_private_directories(const char *path)
{
	return make_directories(path, 0700, &(struct output_options){ 0 });
}

struct error *make_output_directories(const char *path, const struct output_options *options)
{
	return make_directories(path, 0777, options);
}

struct error *write_private_file(const char *directory, const char *name, struct bytes contents)
{
	AUTO(output_file_close) struct output_file file = { 0 };
	AUTO(text_free) struct text path = { 0 };

	text_printf(&path, "%s/%s", directory, name);
	TRY(text_error(&path));
	TRY(start_writing(open_draft(text_string(&path)), path.data, &file));
	TRY(write_to_fd(&file.out.sink, contents.data, contents.size));
	return output_file_commit(&file);
}

struct error *file_create_unnamed(struct file *file)
{
	AUTO_FREE char *name = TRY_ALLOC(strdup("a temporary file"));
	int fd = open_scratch();

	if (fd < 0)
		return error_system(errno, "%s", name);
	*file = (struct file){ TAKE(name), fd };
	return NULL;
}
