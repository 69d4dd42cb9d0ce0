#include "record/stream_sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	POLL_MS = 50,	 /* between two checks of the stop request */
	GRACE_MS = 2000, /* how long a reader may stall after a stop request */
	OPEN_FLAGS = O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
};

static bool must_stop(const struct stream_sink *stream)
{
	return stream->stop && stream->stop->is_made(stream->stop);
}

static struct error *wait_for_room(const struct stream_sink *stream)
{
	struct pollfd output = { stream->fd, POLLOUT };

	for (int waited_ms = 0; poll(&output, 1, POLL_MS) == 0;) {
		waited_ms += must_stop(stream) ? POLL_MS : 0;
		if (waited_ms >= GRACE_MS)
			return error_new(ERROR_SYSTEM,
					 "cannot finish %s: its reader has stopped reading",
					 stream->name);
	}
	return NULL;
}

static struct error *write_to_stream(struct sink *sink, const void *data, size_t size)
{
	const struct stream_sink *stream = container_of(sink, struct stream_sink, sink);

	for (size_t done = 0; done < size;) {
		TRY(wait_for_room(stream));

		ssize_t written = write(stream->fd, (const char *)data + done,
					MIN(size - done, stream->safe_size));

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR && errno != EAGAIN)
			return error_system(errno, "cannot write %s", stream->name);
	}
	return NULL;
}

static bool is_fifo(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

/* A pipe is reopened, since O_NONBLOCK on the inherited descriptor would affect its sharers. */
struct error *stream_sink_on(int fd, const char *name, struct stop_request *stop,
			     struct stream_sink *stream)
{
	struct stat status;
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	*stream = (struct stream_sink){ { write_to_stream }, name, -1, SIZE_MAX, stop };
	stream->fd = is_fifo(link) ? open(link, OPEN_FLAGS) : -1;
	if (stream->fd >= 0)
		return NULL;
	stream->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (stream->fd < 0 || fstat(stream->fd, &status) != 0)
		return error_system(errno, "cannot write %s", stream->name);
	if (!S_ISREG(status.st_mode))
		stream->safe_size = PIPE_BUF;
	return NULL;
}

struct error *stream_sink_open(const char *path, struct stop_request *stop,
			       struct stream_sink *stream)
{
	*stream = (struct stream_sink){ { write_to_stream }, path, -1, SIZE_MAX, stop };
	if (streq(path, "-") && isatty(STDOUT_FILENO))
		return error_new(ERROR_USAGE, "-o - would write binary data to a terminal");
	if (streq(path, "-"))
		return stream_sink_on(STDOUT_FILENO, "standard output", stop, stream);
	while ((stream->fd = open(path, OPEN_FLAGS)) < 0) {
		int errnum = errno;

		if (errnum != ENXIO || !is_fifo(path))
			return error_system(errnum, "cannot write %s", path);
		if (must_stop(stream))
			return error_new(ERROR_SYSTEM, "cannot write %s: it has no reader", path);
		poll(NULL, 0, POLL_MS);
	}
	return NULL;
}
