#include "recording/read/byte_source.h"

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

static void map_if_possible(struct byte_source *input)
{
	if (input->size > SIZE_MAX)
		return;

	void *mapped = mmap(NULL, (size_t)input->size, PROT_READ, MAP_PRIVATE, input->file.fd, 0);

	if (mapped == MAP_FAILED)
		return;
	input->memory = (struct contents){
		.data = mapped,
		.size = (size_t)input->size,
		.is_mapped = true,
	};
	input->owns_memory = true;
	/* A directory has a file for each CPU, which could use up our descriptors. */
	close(input->file.fd);
	input->file.fd = -1;
}

static void examine(struct byte_source *input, bool may_map)
{
	const struct file *file = &input->file;

	input->created = file_birth_time(file);
	input->is_sequential = !S_ISREG(file->status.st_mode) || lseek(file->fd, 0, SEEK_CUR) != 0;
	input->size = input->is_sequential ? UINT64_MAX : (uint64_t)file->status.st_size;
	if (input->is_sequential)
		fcntl(file->fd, F_SETPIPE_SZ, PIPE_CAPACITY); /* fewer switches, where permitted */
	else if (may_map)
		map_if_possible(input);
}

struct error *byte_source_open_fd(int fd, const char *name, bool may_map, struct byte_source *input)
{
	*input = (struct byte_source){ .file.fd = -1 };
	input->file.path = TRY_ALLOC(strdup(name));
	input->file.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (input->file.fd < 0 || fstat(fd, &input->file.status) != 0)
		return error_system(errno, "%s", name);
	examine(input, may_map);
	return NULL;
}

/* Opens a FIFO, as from `-i <(zcat perf.data.gz)`. Without a writer it reads as empty. */
static struct error *open_fifo(const char *path, struct byte_source *input)
{
	struct pollfd fifo = { open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC), POLLIN };

	if (fifo.fd < 0)
		return error_system(errno, "%s", path);
	poll(&fifo, 1, WAIT_FOR_WRITER_MS);

	struct error *error = byte_source_open_fd(fifo.fd, path, false, input);

	close(fifo.fd);
	return error;
}

struct error *byte_source_open(const char *root, const char *path, bool may_map,
			       struct byte_source *input)
{
	struct stat status;

	*input = (struct byte_source){ 0 };
	if (!root && stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
		return open_fifo(path, input);
	TRY(file_open(root, path, &input->file));
	examine(input, may_map);
	return NULL;
}

struct error *byte_source_open_bytes(struct bytes bytes, const char *name,
				     struct byte_source *input)
{
	*input = (struct byte_source){ .file.fd = -1, .size = bytes.size };
	input->memory =
		(struct contents){ .data = bytes.data, .size = bytes.size, .is_mapped = false };
	input->file.path = TRY_ALLOC(strdup(name));
	return NULL;
}

struct error *byte_source_share(const struct byte_source *owner, struct byte_source *input)
{
	if (!owner->memory.data)
		return byte_source_open_fd(owner->file.fd, owner->file.path, false, input);
	TRY(byte_source_open_bytes((struct bytes){ 0 }, owner->file.path, input));
	input->size = owner->size;
	input->memory = owner->memory;
	return NULL;
}

void byte_source_close(struct byte_source *input)
{
	if (input->owns_memory)
		contents_free(&input->memory);
	if (input->file.fd < 0)
		free(TAKE(input->file.path));
	file_close(&input->file);
	*input = (struct byte_source){ 0 };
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

struct error *byte_source_read(const struct byte_source *input, uint64_t offset, void *buffer,
			       size_t least, size_t most, size_t *size)
{
	if (input->is_sequential)
		return read_pipe(&input->file, buffer, least, most, size);

	*size = offset < input->size ? (size_t)MIN(input->size - offset, most) : 0;
	if (!input->memory.data)
		return file_read_at(&input->file, offset, buffer, *size);
	if (*size)
		memcpy(buffer, input->memory.data + offset, *size);
	return NULL;
}

struct error *byte_source_load_pipe(struct byte_source *input, struct bytes head,
				    uint64_t least_size)
{
	AUTO(text_free) struct text all = { 0 };

	text_put(&all, head.data, head.size);
	for (size_t got = MIB; got == MIB; all.size += got) {
		if (MAX(least_size, (uint64_t)all.size) > LIMIT_PIPED_FILE)
			return error_new(
				ERROR_LIMIT,
				"%s: a recording in file format is too large to come through a pipe; name the file with -i",
				input->file.path);
		if (!text_reserve(&all, MIB))
			return error_no_memory();
		TRY(read_pipe(&input->file, (uint8_t *)all.data + all.size, MIB, MIB, &got));
	}
	input->size = all.size;
	input->memory = (struct contents){
		.data = (uint8_t *)TAKE(all.data),
		.size = all.size,
		.is_mapped = false,
	};
	input->owns_memory = true;
	input->is_sequential = false;
	return NULL;
}

struct error *byte_source_view(const struct byte_source *input, struct file_section section,
			       struct arena *arena, struct bytes *bytes)
{
	if (input->memory.data) {
		*bytes =
			(struct bytes){ input->memory.data + section.offset, (size_t)section.size };
		return NULL;
	}

	size_t size = (size_t)MIN(section.size, SIZE_MAX);
	void *copy = TRY_ALLOC(arena_alloc(arena, size));

	*bytes = (struct bytes){ copy, size };
	return file_read_at(&input->file, section.offset, copy, size);
}

void byte_source_give_back_pages(const struct byte_source *input, struct file_section section)
{
	if (!input->memory.is_mapped)
		return;

	size_t slack = (size_t)section.offset % (size_t)sysconf(_SC_PAGESIZE);

	madvise((void *)(input->memory.data + section.offset - slack), (size_t)section.size + slack,
		MADV_DONTNEED);
}
