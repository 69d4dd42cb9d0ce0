#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/confine.h"

char *path_under_root(const char *root, const char *path)
{
	char *joined;

	if (!root || streq(root, "/"))
		return strdup(path);
	if (asprintf(&joined, "%s%s%s", root, ends_with(root, "/") ? "" : "/",
		     path + strspn(path, "/")) < 0)
		return NULL;
	return joined;
}

/* Returns `fd` if it refers to a regular file. Otherwise closes it and fails with EBADFD. */
static int only_if_regular(int fd, struct stat *status)
{
	if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
		return fd;
	close(fd);
	errno = EBADFD;
	return -1;
}

int open_regular(const char *root, const char *path, struct stat *status)
{
	/* An O_PATH handle opens no device and waits for no FIFO. */
	int handle = only_if_regular(open_confined(root, path, O_PATH), status);

	if (handle < 0)
		return -1;
	close(handle);
	return only_if_regular(open_confined(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY), status);
}

struct error *file_open(const char *root, const char *path, struct file *file)
{
	AUTO_FREE char *name = path_under_root(root, path);
	struct stat status;

	*file = (struct file){ 0 };
	if (!name)
		return error_no_memory();

	int fd = open_regular(root, path, &status);

	if (fd < 0 && errno == EBADFD)
		return error_new(ERROR_BAD_INPUT, "%s: not a regular file", name);
	if (fd < 0)
		return error_system(errno, "%s", name);
	*file = (struct file){ .path = TAKE(name), .fd = fd, .status = status };
	return NULL;
}

struct error *file_duplicate(const struct file *original, struct file *file)
{
	AUTO_FREE char *path = TRY_ALLOC(strdup(original->path));
	int fd = fcntl(original->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return error_system(errno, "%s", path);
	*file = (struct file){ TAKE(path), fd, original->status, original->offset };
	return NULL;
}

void file_close(struct file *file)
{
	if (file->path)
		close(file->fd);
	free(file->path);
	*file = (struct file){ 0 };
}

bool file_current_status(const struct file *file, struct stat *status)
{
	off_t size = file->status.st_size;

	if (fstat(file->fd, status) != 0)
		return false;
	if (file->offset)
		status->st_size = size;
	return true;
}

struct timespec file_birth_time(const struct file *file)
{
	struct statx status;

	if (statx(file->fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0 ||
	    !(status.stx_mask & STATX_BTIME))
		return file->status.st_mtim;
	return (struct timespec){ (time_t)status.stx_btime.tv_sec, (long)status.stx_btime.tv_nsec };
}

bool error_is_missing_file(const struct error *error)
{
	return error->errnum == ENOENT || error->errnum == ENOTDIR;
}

struct error *file_read_at(const struct file *file, uint64_t offset, void *buffer, size_t size)
{
	uint64_t part_size = (uint64_t)file->status.st_size;
	bool is_past_part = file->offset && (offset > part_size || size > part_size - offset);

	for (size_t done = 0; done < size;) {
		ssize_t got = is_past_part ? 0
					   : pread(file->fd, (char *)buffer + done, size - done,
						   (off_t)(file->offset + offset + done));

		if (got > 0)
			done += (size_t)got;
		else if (got == 0)
			return error_new(ERROR_BAD_INPUT, "%s: ends early, at offset %#" PRIx64,
					 file->path, offset + done);
		else if (errno != EINTR)
			return error_system(errno, "%s: at offset %#" PRIx64, file->path,
					    offset + done);
	}
	return NULL;
}

struct error *fd_read_all(int fd, const char *name, size_t limit, struct contents *contents)
{
	AUTO(text_free) struct text text = { 0 };
	struct stat status;
	size_t expected = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;

	*contents = (struct contents){ 0 };
	for (size_t room = expected + 4 * KIB; expected <= limit && text.size <= limit;
	     room = KIB) {
		if (!text_reserve(&text, room))
			return error_no_memory();

		ssize_t got = read(fd, text.data + text.size, text.capacity - text.size - 1);

		if (got < 0 && errno != EINTR)
			return error_system(errno, "%s", name);
		if (got > 0)
			text.size += (size_t)got;
		if (got == 0) {
			text.data[text.size] = '\0';
			contents->size = text.size;
			contents->data = (uint8_t *)TAKE(text.data);
			return NULL;
		}
	}
	return error_new(ERROR_LIMIT, "%s: larger than the limit of %zu bytes", name, limit);
}

struct error *path_read_all(const char *root, const char *path, size_t limit,
			    struct contents *contents)
{
	AUTO(file_close) struct file file = { 0 };

	*contents = (struct contents){ 0 };
	TRY(file_open(root, path, &file));
	return fd_read_all(file.fd, file.path, limit, contents);
}

struct error *file_load(const struct file *file, bool may_map, struct contents *contents)
{
	size_t size = (size_t)file->status.st_size;
	/* In a private mapping, the kernel would write the breakpoints of anyone's uprobes. */
	void *mapped =
		may_map ? mmap(NULL, size, PROT_READ, MAP_SHARED, file->fd, (off_t)file->offset)
			: MAP_FAILED;

	*contents = (struct contents){ 0 };
	if (mapped != MAP_FAILED) {
		*contents = (struct contents){ .data = mapped, .size = size, .is_mapped = true };
		return NULL;
	}

	AUTO_FREE uint8_t *copy = malloc(size + 1);

	if (!copy)
		return error_no_memory();
	TRY(file_read_at(file, 0, copy, size));
	*contents = (struct contents){ .data = TAKE(copy), .size = size, .is_mapped = false };
	return NULL;
}

void contents_free(struct contents *contents)
{
	if (contents->is_mapped)
		munmap((void *)contents->data, contents->size);
	else
		free((void *)contents->data);
	*contents = (struct contents){ 0 };
}

DEFINE_AUTO(closedir, DIR)

static bool entry_is_directory(DIR *stream, const struct dirent *entry)
{
	struct stat status;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return fstatat(dirfd(stream), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISDIR(status.st_mode);
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct directory_entry *)a)->name,
		      ((const struct directory_entry *)b)->name);
}

/* readdir() returns NULL both at the end and on failure, and only errno tells them apart. */
static const struct dirent *next_entry(DIR *stream)
{
	errno = 0;
	return readdir(stream);
}

static struct error *cannot_list(int errnum, const char *root, const char *path)
{
	AUTO_FREE char *name = TRY_ALLOC(path_under_root(root, path));

	return error_system(errnum, "%s", name);
}

struct error *directory_list(const char *root, const char *path, struct directory *directory)
{
	int fd = open_confined(root, path, O_RDONLY | O_DIRECTORY);
	AUTO(closedirp) DIR *stream = fd < 0 ? NULL : fdopendir(fd);

	*directory = (struct directory){ 0 };
	if (!stream) {
		int errnum = errno;

		if (fd >= 0)
			close(fd);
		return cannot_list(errnum, root, path);
	}
	for (const struct dirent *entry; (entry = next_entry(stream));) {
		if (streq(entry->d_name, ".") || streq(entry->d_name, ".."))
			continue;
		TRY(vec_reserve(&directory->entries, 1));

		char *name = TRY_ALLOC(strdup(entry->d_name));

		directory->entries.items[directory->entries.count++] =
			(struct directory_entry){ name, entry_is_directory(stream, entry) };
	}
	if (errno)
		return cannot_list(errno, root, path);
	vec_sort(&directory->entries, compare_entries);
	return NULL;
}

void directory_free(struct directory *directory)
{
	vec_for_each(entry, &directory->entries)
		free(entry->name);
	vec_free(&directory->entries);
}

const char *path_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
