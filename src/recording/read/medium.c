#include "recording/read/medium.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/limits.h"

enum {
	WAIT_FOR_WRITER_MS = 2000,
	PIPE_CAPACITY = 1 << 20,
};

static void map_if_possible(struct medium *medium)
{
	if (medium->size > SIZE_MAX)
		return;

	void *mapped = mmap(NULL, (size_t)medium->size, PROT_READ, MAP_PRIVATE, medium->file.fd, 0);

	if (mapped == MAP_FAILED)
		return;
	medium->memory = (struct contents){
		.data = mapped,
		.size = (size_t)medium->size,
		.is_mapped = true,
	};
	medium->owns_memory = true;
	/* A directory has a file for each CPU, which could use up our descriptors. */
	close(medium->file.fd);
	medium->file.fd = -1;
}

static void examine(struct medium *medium, bool may_map)
{
	const struct file *file = &medium->file;

	medium->created = file_birth_time(file);
	medium->is_sequential = !S_ISREG(file->status.st_mode) || lseek(file->fd, 0, SEEK_CUR) != 0;
	medium->size = medium->is_sequential ? UINT64_MAX : (uint64_t)file->status.st_size;
	if (medium->is_sequential)
		fcntl(file->fd, F_SETPIPE_SZ, PIPE_CAPACITY); /* fewer switches, where permitted */
	else if (may_map)
		map_if_possible(medium);
}

struct error *medium_open_fd(int fd, const char *name, bool may_map, struct medium *medium)
{
	*medium = (struct medium){ .file.fd = -1 };
	medium->file.path = TRY_ALLOC(strdup(name));
	medium->file.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (medium->file.fd < 0 || fstat(fd, &medium->file.status) != 0)
		return error_system(errno, "%s", name);
	examine(medium, may_map);
	return NULL;
}

/* For `-i <(zcat perf.data.gz)`. A FIFO that gets no writer reads as empty, and does not hang. */
static struct error *open_fifo(const char *path, struct medium *medium)
{
	struct pollfd fifo = { open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC), POLLIN };

	if (fifo.fd < 0)
		return error_system(errno, "%s", path);
	poll(&fifo, 1, WAIT_FOR_WRITER_MS);

	struct error *error = medium_open_fd(fifo.fd, path, false, medium);

	close(fifo.fd);
	return error;
}

struct error *medium_open(const char *root, const char *path, bool may_map, struct medium *medium)
{
	struct stat status;

	*medium = (struct medium){ 0 };
	if (!root && stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
		return open_fifo(path, medium);
	TRY(file_open(root, path, &medium->file));
	examine(medium, may_map);
	return NULL;
}

struct error *medium_open_bytes(struct bytes bytes, const char *name, struct medium *medium)
{
	*medium = (struct medium){ .file.fd = -1, .size = bytes.size };
	medium->memory =
		(struct contents){ .data = bytes.data, .size = bytes.size, .is_mapped = false };
	medium->file.path = TRY_ALLOC(strdup(name));
	return NULL;
}

struct error *medium_share(const struct medium *owner, struct medium *medium)
{
	if (!owner->memory.data)
		return medium_open_fd(owner->file.fd, owner->file.path, false, medium);
	TRY(medium_open_bytes((struct bytes){ 0 }, owner->file.path, medium));
	medium->size = owner->size;
	medium->memory = owner->memory;
	return NULL;
}

void medium_close(struct medium *medium)
{
	if (medium->owns_memory)
		contents_free(&medium->memory);
	if (medium->file.fd < 0)
		free(TAKE(medium->file.path));
	file_close(&medium->file);
	*medium = (struct medium){ 0 };
}

static struct error *read_pipe(const struct file *pipe, uint8_t *buffer, size_t least, size_t most,
			       size_t *size)
{
	for (*size = 0; *size < least;) {
		ssize_t got = read(pipe->fd, buffer + *size, most - *size);

		if (got > 0)
			*size += (size_t)got;
		else if (got == 0)
			break;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ pipe->fd, POLLIN }, 1, -1);
		else if (errno != EINTR)
			return error_system(errno, "%s", pipe->path);
	}
	return NULL;
}

struct error *medium_read(const struct medium *medium, uint64_t offset, void *buffer, size_t least,
			  size_t most, size_t *size)
{
	if (medium->is_sequential)
		return read_pipe(&medium->file, buffer, least, most, size);

	*size = offset < medium->size ? (size_t)MIN(medium->size - offset, most) : 0;
	if (!medium->memory.data)
		return file_read_at(&medium->file, offset, buffer, *size);
	if (*size)
		memcpy(buffer, medium->memory.data + offset, *size);
	return NULL;
}

struct error *medium_swallow(struct medium *medium, struct bytes head, uint64_t least_size)
{
	AUTO(text_free) struct text all = { 0 };

	text_put(&all, head.data, head.size);
	for (size_t got = MIB; got == MIB; all.size += got) {
		if (MAX(least_size, (uint64_t)all.size) > LIMIT_PIPED_FILE)
			return error_new(
				ERROR_LIMIT,
				"%s: a recording in file format is too large to come through a pipe; name the file with -i",
				medium->file.path);
		if (!text_reserve(&all, MIB))
			return error_no_memory();
		TRY(read_pipe(&medium->file, (uint8_t *)all.data + all.size, MIB, MIB, &got));
	}
	medium->size = all.size;
	medium->memory = (struct contents){
		.data = (uint8_t *)TAKE(all.data),
		.size = all.size,
		.is_mapped = false,
	};
	medium->owns_memory = true;
	medium->is_sequential = false;
	return NULL;
}

struct error *medium_view(const struct medium *medium, struct section section, struct arena *arena,
			  struct bytes *bytes)
{
	if (medium->memory.data) {
		*bytes = (struct bytes){ medium->memory.data + section.offset,
					 (size_t)section.size };
		return NULL;
	}

	size_t size = (size_t)MIN(section.size, SIZE_MAX);
	void *copy = TRY_ALLOC(arena_alloc(arena, size));

	*bytes = (struct bytes){ copy, size };
	return file_read_at(&medium->file, section.offset, copy, size);
}

void medium_give_back_pages(const struct medium *medium, struct section section)
{
	if (!medium->memory.is_mapped)
		return;

	size_t slack = (size_t)section.offset % (size_t)sysconf(_SC_PAGESIZE);

	madvise((void *)(medium->memory.data + section.offset - slack),
		(size_t)section.size + slack, MADV_DONTNEED);
}
