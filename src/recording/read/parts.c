#include "recording/read/parts.h"

#include <inttypes.h>

#include "base/limits.h"
#include "recording/read/file_header.h"

const char *parts_name(const struct parts *parts)
{
	return parts->all.items[0]->medium.file.path;
}

/* It becomes the current one. */
static struct error *add_part(struct parts *parts)
{
	parts->current = TRY_ALLOC(arena_new(&parts->info->arena, struct part));
	return vec_push(&parts->all, parts->current);
}

static void start_part(struct parts *parts, struct record_extent records)
{
	struct part *part = parts->current;

	part->stream = (struct stream){
		.info = parts->info,
		.medium = &part->medium,
		.unread = records.section,
		.buffered = &parts->buffered,
	};
	part->is_known_to_be_cut = records.is_cut;
	parts->total_size += part->medium.is_sequential ? 0 : records.section.size;
}

static struct error *start_first_part(struct parts *parts)
{
	struct medium *medium = &parts->current->medium;
	struct record_extent records;

	if (S_ISREG(medium->file.status.st_mode)) {
		parts->info->created = medium->created;
		parts->info->written = medium->file.status.st_mtim;
		parts->info->owner = medium->file.status.st_uid;
	}
	TRY(file_header_read(medium, parts->options.notifier, parts->info, &records));
	start_part(parts, records);
	return NULL;
}

bool is_data_file_name(const char *name)
{
	if (!starts_with(name, "data."))
		return false;

	const char *number = name + strlen("data.");

	return *number && !number[strspn(number, "0123456789")];
}

static struct error *add_data_file(struct parts *parts)
{
	if (parts->all.count > LIMIT_DATA_FILES)
		return error_new(ERROR_LIMIT, "%s: has more than the limit of %d data files",
				 parts->info->path, LIMIT_DATA_FILES);
	return add_part(parts);
}

/* A data file has no header: it is records from end to end. */
static void start_data_file(struct parts *parts)
{
	start_part(parts, (struct record_extent){ { 0, parts->current->medium.size },
						  parts->all.items[0]->is_known_to_be_cut });
}

static void end_data_files(struct parts *parts)
{
	vec_for_each(part, &parts->all)
		(*part)->medium.siblings = parts->all.count - 1;
	parts->current = parts->all.items[0];
}

static struct error *open_data_file(struct parts *parts, const char *directory, const char *name)
{
	TRY(add_data_file(parts));
	TRY(medium_open(directory, name, parts->options.may_map, &parts->current->medium));
	start_data_file(parts);
	return NULL;
}

static struct error *open_directory(struct parts *parts, const char *path)
{
	AUTO(directory_free) struct directory directory = { 0 };
	struct recording_info *info = parts->info;
	struct error *error =
		medium_open(path, "data", parts->options.may_map, &parts->current->medium);

	if (error && error_is_missing_file(error)) {
		error_free(error);
		return error_new(ERROR_BAD_INPUT,
				 "%s: not a perf recording: this directory has no file named data",
				 path);
	}
	TRY(error);
	TRY(start_first_part(parts));
	TRY(directory_list(NULL, path, &directory));
	vec_for_each(entry, &directory.entries) {
		if (entry->is_directory && streq(entry->name, "kcore_dir"))
			info->kcore_directory =
				TRY_ALLOC(arena_printf(&info->arena, "%s/%s", path, entry->name));
		else if (is_data_file_name(entry->name))
			TRY(open_data_file(parts, path, entry->name));
	}
	end_data_files(parts);
	return NULL;
}

struct error *parts_open(struct parts *parts, const char *path)
{
	struct stat status;

	TRY(add_part(parts));
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return open_directory(parts, path);
	TRY(medium_open(NULL, path, parts->options.may_map, &parts->current->medium));
	TRY(start_first_part(parts));
	if (parts->info->features[FEATURE_DIR_FORMAT].data)
		notify(parts->options.notifier, NOTICE_WARNING,
		       "%s: is part of a recording; give its directory instead", path);
	return NULL;
}

struct error *parts_open_fds(struct parts *parts, const int *fds, size_t count, const char *name)
{
	TRY(add_part(parts));
	TRY(medium_open_fd(fds[0], name, parts->options.may_map, &parts->current->medium));
	TRY(start_first_part(parts));
	for (size_t i = 1; i < count; i++) {
		TRY(add_data_file(parts));
		TRY(medium_open_fd(fds[i], name, parts->options.may_map, &parts->current->medium));
		start_data_file(parts);
	}
	end_data_files(parts);
	return NULL;
}

struct error *parts_open_bytes(struct parts *parts, struct bytes bytes, const char *name)
{
	TRY(add_part(parts));
	TRY(medium_open_bytes(bytes, name, &parts->current->medium));
	return start_first_part(parts);
}

struct error *parts_open_again(struct parts *parts, const struct parts *first)
{
	vec_for_each(part, &first->all) {
		TRY(add_part(parts));
		TRY(medium_share(&(*part)->medium, &parts->current->medium));
		if (part == first->all.items)
			TRY(start_first_part(parts));
		else
			start_data_file(parts);
	}
	end_data_files(parts);
	return NULL;
}

void parts_close(struct parts *parts)
{
	vec_for_each(part, &parts->all) {
		stream_free(&(*part)->stream);
		medium_close(&(*part)->medium);
	}
	vec_free(&parts->all);
}

void parts_choose(struct parts *parts)
{
	uint64_t left = 0, total = parts->total_size;

	parts->current = NULL;
	vec_for_each(each, &parts->all) {
		struct part *part = *each;

		if (part->is_done)
			continue;
		left += MAX(part->stream.unread.size, 1);
		if (!parts->current || part->latest_time < parts->current->latest_time)
			parts->current = part;
	}
	if (total)
		notify_progress(parts->options.notifier, "Reading", total - MIN(left, total),
				total);
}

void parts_end_current(struct parts *parts)
{
	static const char *const causes[] = {
		[DAMAGE_CUT] = "cut short inside a record",
		[DAMAGE_NO_RECORD] = "damaged: there is no valid record",
		[DAMAGE_TEXT] = "damaged: there is text (from 2>&1?) instead of a record",
		[DAMAGE_COMPRESSION] = "damaged: zstd cannot decode the record",
		[DAMAGE_RATIO] = "its compressed data expands beyond the limit",
	};
	struct part *part = parts->current;
	enum damage damage = part->stream.damage;

	if (damage && !(damage == DAMAGE_CUT && part->is_known_to_be_cut))
		notify(parts->options.notifier, NOTICE_WARNING,
		       "%s: %s at offset %#" PRIx64 "; only what comes before was read",
		       part->medium.file.path, causes[damage], part->stream.offset);
	part->is_done = true;
	parts_choose(parts);
	if (!parts->current && parts->stray_samples)
		notify(parts->options.notifier, NOTICE_WARNING,
		       "%s: left out %" PRIu64 " sample%s of an event that it does not describe",
		       parts_name(parts), parts->stray_samples,
		       parts->stray_samples == 1 ? "" : "s");
}
