#include "recording/replaceable.h"

#include <errno.h>

#include "base/output_file.h"
#include "recording/read/reader.h"

static bool belongs_to_recording(const struct directory_entry *entry)
{
	return entry->is_directory ? streq(entry->name, "kcore_dir")
				   : streq(entry->name, "data") || is_data_file_name(entry->name);
}

struct error *recording_check_replaceable(const char *path)
{
	AUTO(directory_free) struct directory directory = { 0 };
	bool has_data = false, has_more = false;
	struct stat status;

	TRY(output_check_replaceable(path));
	if (lstat(path, &status) != 0 || !S_ISDIR(status.st_mode))
		return NULL;
	TRY(directory_list(NULL, path, &directory));
	vec_for_each(entry, &directory.entries) {
		has_data |= streq(entry->name, "data");
		has_more |= !belongs_to_recording(entry);
	}
	if (!has_data || has_more)
		return error_system(EISDIR, "%s is in the way, and is no recording", path);

	AUTO_FREE char *data = TRY_ALLOC(path_under_root(path, "data"));

	return output_check_replaceable(data);
}
