#include "recording/read/saved_pipe.h"

#include <errno.h>
#include <unistd.h>

#include "base/output_file.h"
#include "recording/read/byte_source.h"

struct error *save_if_pipe(const char *path, const struct notifier *notifier, struct file *copy)
{
	/* The copy gets zero file times, since it is not known when the records were made. */
	static const struct timespec never[2];
	AUTO(byte_source_close) struct byte_source pipe = { 0 };
	uint8_t buffer[64 * KIB];
	struct stat status;

	if (streq(path, "-"))
		TRY(byte_source_open_fd(STDIN_FILENO, "standard input", false, &pipe));
	else if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
		TRY(byte_source_open(NULL, path, false, &pipe));
	if (!pipe.is_sequential)
		return NULL;

	TRY(file_create_unnamed(copy));

	struct fd_sink out = fd_sink_on(copy->fd, copy->path);

	for (size_t size = 1, saved = 0; size; saved += size) {
		TRY(byte_source_read(&pipe, 0, buffer, 1, sizeof(buffer), &size));
		TRY(out.sink.write(&out.sink, buffer, size));
		notify_progress(notifier, PROGRESS_READING, size ? saved + size : 0, 0);
	}
	if (futimens(copy->fd, never) != 0 || lseek(copy->fd, 0, SEEK_SET) != 0 ||
	    fstat(copy->fd, &copy->status) != 0)
		return error_system(errno, "%s", copy->path);
	return NULL;
}
