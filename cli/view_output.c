#include "cli/view_output.h"

#include <unistd.h>

#include "base/file.h"
#include "base/scan.h"
#include "cli/console.h"
#include "cli/progress.h"
#include "recording/read/reader.h"

static const char *path_of_input(const char *given)
{
	return streq(given, "-") ? "/dev/stdin" : given;
}

static bool is_found_at(const struct stat *file, const char *path)
{
	struct stat other;

	return stat(path_of_input(path), &other) == 0 && is_same_file(file, &other);
}

struct error *protect_recordings(const char *path, const struct input_paths *inputs)
{
	AUTO_FREE char *folder = realpath(path, NULL);
	struct stat file, parent;
	bool is_recording = false;

	if (!folder || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
		return NULL;
	*strrchr(folder, '/') = '\0';
	/* A recording can be a folder, and only its first file has a header. */
	vec_for_each(input, &inputs->list)
		is_recording |= is_found_at(&file, *input) ||
				(stat(folder, &parent) == 0 && is_found_at(&parent, *input) &&
				 starts_with(path_base_name(path), "data"));
	if (!is_recording)
		TRY(error_tolerate(path_holds_recording(path, &is_recording)));
	return is_recording ? error_new(ERROR_USAGE, "%s is a recording; not overwriting it", path)
			    : NULL;
}

/* Of a recording that is a directory, the files that are read count too. */
static struct error *limit_to_recording(const char *path, bool is_kcore_dir,
					struct file_access *access)
{
	AUTO(directory_free) struct directory directory = { 0 };

	*access = file_access_intersect(*access, file_access_of(path));
	if (access->mode)
		TRY(error_tolerate(directory_list(NULL, path, &directory)));
	vec_for_each(entry, &directory.entries) {
		AUTO_FREE char *part = TRY_ALLOC(path_under_root(path, entry->name));

		if (is_kcore_dir || streq(entry->name, "data") || is_data_file_name(entry->name))
			*access = file_access_intersect(*access, file_access_of(part));
		else if (streq(entry->name, "kcore_dir"))
			TRY(limit_to_recording(part, true, access));
	}
	return NULL;
}

static bool id_from_environment(const char *name, uint64_t *id)
{
	struct slice text = slice_of(secure_getenv(name) ?: "");

	return scan_decimal(&text, id) && !text.size && *id < UINT32_MAX;
}

/* A private page of root's would be of no use to the browser of whoever called sudo. */
static void choose_owner(struct output_options *options)
{
	uint64_t user, group;

	if (geteuid() != 0 || !id_from_environment("SUDO_UID", &user))
		return;
	options->owner = (uid_t)user;
	options->group = id_from_environment("SUDO_GID", &group) ? (gid_t)group : (gid_t)-1;
}

struct error *view_output_options(const char *const *inputs, size_t count,
				  struct output_options *options)
{
	*options = (struct output_options){ .access = FILE_ACCESS_FOR_ALL, .umask = umask(0077) };
	umask(options->umask);
	choose_owner(options);
	for (size_t i = 0; i < count; i++)
		TRY(limit_to_recording(path_of_input(inputs[i]), false, &options->access));
	return NULL;
}

static struct error *create_file(const char *path, const struct input_paths *inputs,
				 struct view_output *output)
{
	struct output_options options;

	TRY(view_output_options(inputs->list.items, inputs->list.count, &options));
	TRY(protect_recordings(path, inputs));
	options.earlier = output->earlier;
	TRY(output_file_create(path, &options, &output->file));
	progress_yield_to(output->file.out.fd);
	return NULL;
}

struct error *view_output_open(const char *path, bool gzipped, const struct input_paths *inputs,
			       struct view_output *output)
{
	if (streq(path, "-")) {
		if (gzipped && console_is_terminal())
			return error_new(ERROR_USAGE, "the output is binary; name a file with -o");
		output->sink = console_output();
	} else {
		TRY(create_file(path, inputs, output));
		output->sink = &output->file.out.sink;
	}
	if (gzipped || ends_with(path, ".gz")) {
		output->gzip = gzip_sink_on(output->sink);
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
