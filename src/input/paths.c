#include "input/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "archive/archive.h"
#include "base/limits.h"
#include "base/scan.h"

struct error *input_paths_add(struct input_paths *paths, const char *path)
{
	if (paths->list.count == LIMIT_INPUTS)
		return error_new(ERROR_LIMIT, "%s: more than the limit of %d recordings were named",
				 path, LIMIT_INPUTS);

	const char *copy = TRY_ALLOC(arena_strdup(&paths->arena, path));

	return vec_push(&paths->list, copy);
}

struct error *path_holds_recording(const char *path, bool *answer)
{
	AUTO(file_close) struct file file = { 0 };
	struct stat status;
	uint64_t magic;

	*answer = false;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_size < (off_t)sizeof(magic))
		return NULL;
	TRY(file_open(NULL, path, &file));
	TRY(file_read_at(&file, 0, &magic, sizeof(magic)));
	*answer = magic == PERF_MAGIC || magic == __builtin_bswap64(PERF_MAGIC) ||
		  memcmp(&magic, PERF_OLD_MAGIC, sizeof(magic)) == 0;
	return *answer ? NULL : path_is_archive(path, answer);
}

static bool is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A recording that is a folder has its header in a file named "data". */
static struct error *is_recording_folder(const char *path, bool *answer)
{
	AUTO_FREE char *header = TRY_ALLOC(path_under_root(path, "data"));

	*answer = access(header, F_OK) == 0 && !is_folder(header);
	return NULL;
}

static bool is_named_as_recording(const char *path)
{
	return ends_with(path, ".data") || ends_with(path, ".psym");
}

/* A file that is named like a recording is taken even if it is damaged, so that reading says so. */
static struct error *is_meant_as_recording(const char *path, bool *answer)
{
	if (is_folder(path))
		return is_recording_folder(path, answer);
	*answer = is_named_as_recording(path);
	return *answer ? NULL : path_holds_recording(path, answer);
}

static struct error *add_folder(struct input_paths *paths, const char *folder,
				const struct notifier *notifier)
{
	AUTO(directory_free) struct directory directory = { 0 };
	size_t before = paths->list.count, skipped = 0;
	const char *first_skipped = NULL;

	TRY(directory_list(NULL, folder, &directory));
	vec_for_each(entry, &directory.entries) {
		AUTO_FREE char *path = TRY_ALLOC(path_under_root(folder, entry->name));
		bool is_recording = false;

		/* `record` and `archive` keep the file that they replace as NAME.old. */
		if (entry->name[0] != '.' && !ends_with(entry->name, ".old"))
			TRY(is_meant_as_recording(path, &is_recording));
		if (is_recording)
			TRY(input_paths_add(paths, path));
		else if (!skipped++)
			first_skipped = entry->name;
	}
	if (paths->list.count == before)
		return error_new(ERROR_BAD_INPUT,
				 "%s: not a perf recording: this directory has no file named data, "
				 "and holds no recordings",
				 folder);
	if (skipped == 1)
		notify(notifier, NOTICE_NOTE,
		       "%s: skipped %s, which is hidden, a backup or no recording", folder,
		       first_skipped);
	else if (skipped)
		notify(notifier, NOTICE_NOTE,
		       "%s: skipped %s and %zu more that are hidden, backups or no recordings",
		       folder, first_skipped, skipped - 1);
	return NULL;
}

static struct error *warn_of_unread_recordings(const char *folder, const struct notifier *notifier)
{
	AUTO(directory_free) struct directory directory = { 0 };

	TRY(error_tolerate(directory_list(NULL, folder, &directory)));
	vec_for_each(entry, &directory.entries) {
		if (!is_named_as_recording(entry->name))
			continue;
		notify(notifier, NOTICE_WARNING,
		       "%s: has a file named data, so it is one recording, and %s in it is not read",
		       folder, entry->name);
		break;
	}
	return NULL;
}

struct error *input_paths_expand(struct input_paths *paths, const char *path,
				 const struct notifier *notifier)
{
	bool is_recording;

	if (streq(path, "-") || !is_folder(path))
		return input_paths_add(paths, path);
	TRY(is_recording_folder(path, &is_recording));
	if (!is_recording)
		return add_folder(paths, path, notifier);
	TRY(warn_of_unread_recordings(path, notifier));
	return input_paths_add(paths, path);
}

/* The user named the list, so it may be a pipe, as the shell's <(...) makes. */
static struct error *read_list(const char *list, struct contents *contents)
{
	if (streq(list, "-"))
		return fd_read_all(STDIN_FILENO, "standard input", LIMIT_INPUT_LIST, contents);

	int fd = open(list, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return error_system(errno, "%s", list);

	struct error *error = fd_read_all(fd, list, LIMIT_INPUT_LIST, contents);

	close(fd);
	return error;
}

struct error *input_paths_read_list(struct input_paths *paths, const char *list,
				    const struct notifier *notifier)
{
	AUTO(contents_free) struct contents contents = { 0 };
	size_t before = paths->list.count;
	struct slice line;

	TRY(read_list(list, &contents));
	if (contents.size && memchr(contents.data, '\0', contents.size))
		return error_new(
			ERROR_BAD_INPUT,
			"%s: holds NUL bytes; a list is UTF-8 text with a path on each line", list);
	for (struct line_scanner lines = line_scanner_over(contents.data, contents.size);
	     scan_line(&lines, &line);) {
		if (line.data[0] == '#')
			continue;

		AUTO_FREE char *path = TRY_ALLOC(strndup(line.data, line.size));

		if (access(path, F_OK) != 0)
			return error_system(errno, "%s:%zu: %s", list, lines.number, path);
		TRY(input_paths_expand(paths, streq(path, "-") ? "./-" : path, notifier));
	}
	if (paths->list.count == before)
		return error_new(ERROR_BAD_INPUT, "%s: lists no recordings", list);
	return NULL;
}

void input_paths_free(struct input_paths *paths)
{
	vec_free(&paths->list);
	arena_free(&paths->arena);
}
