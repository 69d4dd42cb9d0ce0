#include "cli/view_output.h"

#include "base/file.h"
#include "cli/console.h"
#include "recording/format.h"

static bool is_found_at(const struct stat *file, const char *path)
{
	struct stat other;

	return stat(streq(path, "-") ? "/dev/stdin" : path, &other) == 0 &&
	       is_same_file(file, &other);
}

static struct error *starts_like_recording(const char *path, bool *is_recording)
{
	AUTO(file_close) struct file file = { 0 };
	uint64_t magic;

	TRY(file_open(NULL, path, &file));
	TRY(file_read_at(&file, 0, &magic, sizeof(magic)));
	*is_recording = magic == PERF_MAGIC || magic == __builtin_bswap64(PERF_MAGIC) ||
			memcmp(&magic, PERF_OLD_MAGIC, sizeof(magic)) == 0;
	return NULL;
}

static struct error *protect_recordings(const char *path, const struct inputs *inputs)
{
	AUTO_FREE char *folder = realpath(path, NULL);
	struct stat file, parent;
	bool is_recording = false;

	if (!folder || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
		return NULL;
	*strrchr(folder, '/') = '\0';
	/* A recording can be a folder, and only its first file has a header. */
	vec_for_each(input, &inputs->list)
		is_recording |=
			is_found_at(&file, input->info->path) ||
			(stat(folder, &parent) == 0 && is_found_at(&parent, input->info->path) &&
			 starts_with(path_base_name(path), "data"));
	if (!is_recording)
		TRY(path_is_archive(path, &is_recording));
	if (!is_recording)
		TRY(error_tolerate(starts_like_recording(path, &is_recording)));
	return is_recording ? error_new(ERROR_USAGE, "%s is a recording; not overwriting it", path)
			    : NULL;
}

struct error *view_output_open(const char *path, bool gzipped, const struct inputs *inputs,
			       struct view_output *output)
{
	if (streq(path, "-")) {
		if (gzipped && console_is_terminal())
			return error_new(ERROR_USAGE, "the output is binary; name a file with -o");
		output->sink = console_output();
	} else {
		TRY(protect_recordings(path, inputs));
		TRY(output_file_create(path, 0666, &output->file));
		output->sink = &output->file.out.sink;
	}
	if (gzipped || ends_with(path, ".gz")) {
		TRY(gzip_sink_open(output->sink, &output->gzip));
		output->sink = &output->gzip.sink;
	}
	return NULL;
}

struct error *view_output_commit(struct view_output *output)
{
	if (output->gzip.destination)
		TRY(gzip_sink_finish(&output->gzip));
	return output->file.path ? output_file_commit(&output->file) : NULL;
}

void view_output_close(struct view_output *output)
{
	gzip_sink_close(&output->gzip);
	output_file_close(&output->file);
}
