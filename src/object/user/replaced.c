#include "object/user/replaced.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/file.h"
#include "object/catalog.h"
#include "object/elf/elf_file.h"

/* `perf inject` makes up this generation for the files that it writes. */
#define MADE_UP_GENERATION 1

/* overlayfs may use the high bits to tell its layers apart. */
static bool has_recorded_number(const struct identity *identity, const struct file *file)
{
	return (uint32_t)identity->inode == (uint32_t)file->status.st_ino;
}

bool reuses_recorded_inode(const struct identity *identity, const struct file *file)
{
	unsigned long generation = 0;

	return has_recorded_number(identity, file) &&
	       identity->inode_generation > MADE_UP_GENERATION &&
	       ioctl(file->fd, FS_IOC_GETVERSION, &generation) == 0 && generation &&
	       generation != identity->inode_generation;
}

static bool is_another_file(const struct identity *identity, const struct file *file)
{
	return !has_recorded_number(identity, file) || reuses_recorded_inode(identity, file);
}

static bool is_on_recorded_device(const struct identity *identity, const struct file *file)
{
	return file->status.st_dev == makedev(identity->major, identity->minor);
}

static bool is_during_recording(const struct system *system, struct timespec time)
{
	return !timespec_is_later(system->recording_began, time) &&
	       !timespec_is_later(time, system->recording_written);
}

static bool arrived_during_recording(const struct object *object, const struct file *file)
{
	/*
	 * A rename shows only in the ctime. So does the link that perf's cache makes, perhaps to
	 * the host's copy of a file that ran in a container.
	 */
	bool has_telling_ctime =
		file->status.st_nlink == 1 || is_on_recorded_device(&object->identity, file);

	return is_during_recording(object->system, file_birth_time(file)) ||
	       (has_telling_ctime && is_during_recording(object->system, file->status.st_ctim));
}

struct error *doubt_id_if_replaced(struct object *object, bool is_listed_again)
{
	const struct system *system = object->system;
	struct identity *identity = &object->identity;
	AUTO(file_close) struct file file = { 0 };
	struct build_id id = { 0 };

	/* Files under a root are copies, with inodes and times of their own. */
	if (!identity->inode || !system->has_root || system->file_root ||
	    system->catalog->options.memo)
		return NULL;
	TRY(error_tolerate(file_open(NULL, identity->path, &file)));
	if (!file.path || !is_another_file(identity, &file))
		return NULL;
	/* Containers have devices of their own, so these files took turns at one path. */
	if (is_listed_again && is_on_recorded_device(identity, &file)) {
		identity->build_id_is_doubtful = true;
	} else if (arrived_during_recording(object, &file)) {
		TRY(error_tolerate(elf_read_build_id(&file, &id)));
		identity->build_id_is_doubtful = build_id_matches(&id, &identity->build_id);
	}
	return NULL;
}
