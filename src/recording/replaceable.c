#include "recording/replaceable.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sysmacros.h>

#include "base/limits.h"
#include "base/output_file.h"
#include "recording/read/reader.h"

static bool belongs_to_recording(const struct directory_entry *entry)
{
	return entry->is_directory ? streq(entry->name, "kcore_dir")
				   : streq(entry->name, "data") || is_data_file_name(entry->name);
}

static struct error *check_contents(const char *path)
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

struct error *recording_in_use(const char *path)
{
	return error_new(ERROR_SYSTEM,
			 "%s is being written by another recorder; name another file with -o",
			 path);
}

struct error *recording_lock(int fd, const char *path)
{
	int result = flock(fd, LOCK_EX | LOCK_NB);

	/* NFS gives a reader only a shared lock. */
	if (result != 0 && errno == EBADF)
		result = flock(fd, LOCK_SH | LOCK_NB);
	return result != 0 && errno == EWOULDBLOCK ? recording_in_use(path) : NULL;
}

/* /proc/locks shows the lock of a file that we may not open, as from `sudo perfsym record`. */
static struct error *check_foreign_lock(const struct stat *status, const char *path)
{
	AUTO(contents_free) struct contents locks = { 0 };
	char file[64];

	snprintf(file, sizeof(file), " %02x:%02x:%ju ", major(status->st_dev),
		 minor(status->st_dev), (uintmax_t)status->st_ino);
	TRY(error_tolerate(path_read_all(NULL, "/proc/locks", LIMIT_TEXT_FILE, &locks)));
	return locks.data && strstr((const char *)locks.data, file) ? recording_in_use(path) : NULL;
}

struct error *recording_claim(const char *path, struct file *records)
{
	struct stat status;

	TRY(check_contents(path));
	if (lstat(path, &status) != 0)
		return NULL;

	AUTO_FREE char *name =
		TRY_ALLOC(S_ISDIR(status.st_mode) ? path_under_root(path, "data") : strdup(path));

	TRY(error_tolerate(file_open(NULL, name, records)));
	if (!records->path)
		return check_foreign_lock(&status, path);
	TRY(recording_lock(records->fd, path));
	/* Another recorder may have taken the name just before we got the lock. */
	return stat(name, &status) == 0 && is_same_file(&status, &records->status)
		       ? NULL
		       : recording_in_use(path);
}

struct error *recording_check_replaceable(const char *path)
{
	AUTO(file_close) struct file records = { 0 };

	return recording_claim(path, &records);
}
