#include "recording/read/recording_files.h"

#include <inttypes.h>

#include "base/limits.h"
#include "recording/read/file_header.h"

const char *recording_files_name(const struct recording_files *files)
{
	return files->all.items[0]->input.file.path;
}

/* Adds a file, and makes it the current one. */
static struct error *add_file(struct recording_files *files)
{
	files->current = TRY_ALLOC(arena_new(&files->info->arena, struct recording_file));
	return vec_push(&files->all, files->current);
}

static void start_file(struct recording_files *files, struct record_extent records)
{
	struct recording_file *file = files->current;

	file->stream = (struct record_stream){
		.info = files->info,
		.input = &file->input,
		.unread = records.section,
		.buffered = &files->buffered,
	};
	file->is_known_truncated = records.is_truncated;
	files->total_size += file->input.is_sequential ? 0 : records.section.size;
}

static struct error *start_first_file(struct recording_files *files)
{
	struct byte_source *input = &files->current->input;
	struct record_extent records;

	if (S_ISREG(input->file.status.st_mode)) {
		files->info->created = input->created;
		files->info->written = input->file.status.st_mtim;
		files->info->owner = input->file.status.st_uid;
	}
	TRY(file_header_read(input, files->options.notifier, files->info, &records));
	start_file(files, records);
	return NULL;
}

bool is_data_file_name(const char *name)
{
	if (!starts_with(name, "data."))
		return false;

	const char *number = name + strlen("data.");

	return *number && !number[strspn(number, "0123456789")];
}

static struct error *add_data_file(struct recording_files *files)
{
	if (files->all.count > LIMIT_DATA_FILES)
		return error_new(ERROR_LIMIT, "%s: has more than the limit of %d data files",
				 files->info->path, LIMIT_DATA_FILES);
	return add_file(files);
}

/* A data file has no header: it is records from end to end. */
static void start_data_file(struct recording_files *files)
{
	start_file(files, (struct record_extent){ { 0, files->current->input.size },
						  files->all.items[0]->is_known_truncated });
}

static void end_data_files(struct recording_files *files)
{
	vec_for_each(file, &files->all)
		(*file)->input.siblings = files->all.count - 1;
	files->current = files->all.items[0];
}

static struct error *open_data_file(struct recording_files *files, const char *directory,
				    const char *name)
{
	TRY(add_data_file(files));
	TRY(byte_source_open(directory, name, files->options.may_map, &files->current->input));
	start_data_file(files);
	return NULL;
}

static struct error *open_directory(struct recording_files *files, const char *path)
{
	AUTO(directory_free) struct directory directory = { 0 };
	struct recording_info *info = files->info;
	struct error *error =
		byte_source_open(path, "data", files->options.may_map, &files->current->input);

	if (error && error_is_missing_file(error)) {
		error_free(error);
		return error_new(ERROR_BAD_INPUT,
				 "%s: not a perf recording: this directory has no file named data",
				 path);
	}
	TRY(error);
	TRY(start_first_file(files));
	TRY(directory_list(NULL, path, &directory));
	vec_for_each(entry, &directory.entries) {
		if (entry->is_directory && streq(entry->name, "kcore_dir"))
			info->kcore_directory =
				TRY_ALLOC(arena_printf(&info->arena, "%s/%s", path, entry->name));
		else if (is_data_file_name(entry->name))
			TRY(open_data_file(files, path, entry->name));
	}
	end_data_files(files);
	return NULL;
}

struct error *recording_files_open(struct recording_files *files, const char *path)
{
	struct stat status;

	TRY(add_file(files));
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return open_directory(files, path);
	TRY(byte_source_open(NULL, path, files->options.may_map, &files->current->input));
	TRY(start_first_file(files));
	if (files->info->features[FEATURE_DIR_FORMAT].data)
		notify(files->options.notifier, NOTICE_WARNING,
		       "%s: is part of a recording; give its directory instead", path);
	return NULL;
}

struct error *recording_files_open_fds(struct recording_files *files, const int *fds, size_t count,
				       const char *name)
{
	TRY(add_file(files));
	TRY(byte_source_open_fd(fds[0], name, files->options.may_map, &files->current->input));
	TRY(start_first_file(files));
	for (size_t i = 1; i < count; i++) {
		TRY(add_data_file(files));
		TRY(byte_source_open_fd(fds[i], name, files->options.may_map,
					&files->current->input));
		start_data_file(files);
	}
	end_data_files(files);
	return NULL;
}

struct error *recording_files_open_bytes(struct recording_files *files, struct bytes bytes,
					 const char *name)
{
	TRY(add_file(files));
	TRY(byte_source_open_bytes(bytes, name, &files->current->input));
	return start_first_file(files);
}

struct error *recording_files_open_again(struct recording_files *files,
					 const struct recording_files *first)
{
	vec_for_each(file, &first->all) {
		TRY(add_file(files));
		TRY(byte_source_share(&(*file)->input, &files->current->input));
		if (file == first->all.items)
			TRY(start_first_file(files));
		else
			start_data_file(files);
	}
	end_data_files(files);
	return NULL;
}

void recording_files_close(struct recording_files *files)
{
	vec_for_each(file, &files->all) {
		record_stream_free(&(*file)->stream);
		byte_source_close(&(*file)->input);
	}
	vec_free(&files->all);
}

void recording_files_choose_next(struct recording_files *files)
{
	uint64_t left = 0, piped = 0, total = files->total_size;

	files->current = NULL;
	vec_for_each(each, &files->all) {
		struct recording_file *file = *each;

		if (file->is_done)
			continue;
		left += MAX(file->stream.unread.size, 1);
		piped += file->stream.offset;
		if (!files->current || file->latest_time < files->current->latest_time)
			files->current = file;
	}
	notify_progress(files->options.notifier, PROGRESS_READING,
			total ? total - MIN(left, total) : piped, total);
}

void recording_files_end_current(struct recording_files *files)
{
	static const char *const causes[] = {
		[DAMAGE_TRUNCATED] = "cut short inside a record",
		[DAMAGE_NO_RECORD] = "damaged: there is no valid record",
		[DAMAGE_TEXT] = "damaged: there is text (from 2>&1?) instead of a record",
		[DAMAGE_COMPRESSION] = "damaged: zstd cannot decode the record",
		[DAMAGE_RATIO] = "its compressed data expands beyond the limit",
	};
	struct recording_file *file = files->current;
	enum stream_damage damage = file->stream.damage;

	if (damage && !(damage == DAMAGE_TRUNCATED && file->is_known_truncated))
		notify(files->options.notifier, NOTICE_WARNING,
		       "%s: %s at offset %#" PRIx64 "; only what comes before was read",
		       file->input.file.path, causes[damage], file->stream.offset);
	files->info->is_incomplete |= damage || file->is_known_truncated;
	file->is_done = true;
	recording_files_choose_next(files);
	if (!files->current && files->stray_samples)
		notify(files->options.notifier, NOTICE_WARNING,
		       "%s: left out %" PRIu64 " sample%s of an event that it does not describe",
		       recording_files_name(files), files->stray_samples,
		       files->stray_samples == 1 ? "" : "s");
}
