#include "object/user/replaced.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/file.h"
#include "format/elf/elf_file.h"
#include "object/catalog.h"

/* File times advance once in a jiffy, so the recording's may be this much too early. */
#define LONGEST_JIFFY_NS (NS_PER_SECOND / 100)

/* A linker deletes its output and creates it again, which tends to get the same inode number. */
static bool reuses_recorded_inode(const struct identity *identity, const struct file *file)
{
	unsigned long generation = 0;

	return identity_has_inode(identity, file->status.st_ino) &&
	       identity_has_generation(identity) &&
	       ioctl(file->fd, FS_IOC_GETVERSION, &generation) == 0 && generation &&
	       generation != identity->inode_generation;
}

static bool is_another_file(const struct identity *identity, const struct file *file)
{
	return !identity_has_inode(identity, file->status.st_ino) ||
	       reuses_recorded_inode(identity, file);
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

static bool is_in_recording_after(const struct system *system, struct timespec mapped,
				  struct timespec time)
{
	return timespec_is_later(time, system->recording_began) &&
	       timespec_is_later(time, mapped) &&
	       !timespec_is_later(time, system->recording_written);
}

static bool was_created_in_recording(const struct system *system, const struct file *file)
{
	return is_in_recording_after(system, system->recording_began, file_birth_time(file));
}

/* Whether the mapped file was overwritten in place during the recording, as by `cp`. */
static bool was_overwritten(const struct object *object, const struct file *file)
{
	const struct system *system = object->system;
	const struct stat *status = &file->status;
	struct timespec mapped = object->identity.mapped_by;

	if (!object->identity.inode || !identity_has_inode(&object->identity, status->st_ino) ||
	    identity_is_injected(&object->identity))
		return false;
	/* Without the map's time, any write counts unless the file was created while recording. */
	if (!mapped.tv_sec)
		return is_in_recording_after(system, mapped, status->st_mtim) &&
		       !was_created_in_recording(system, file);
	if (!system->recording_is_original)
		return false;
	if (was_created_in_recording(system, file))
		mapped = timespec_from_ns(timespec_to_ns(mapped) + LONGEST_JIFFY_NS);
	return is_in_recording_after(system, mapped, status->st_mtim);
}

static bool is_after_recording(const struct system *system, struct timespec time)
{
	return system->recording_written.tv_sec &&
	       timespec_is_later(time, system->recording_written);
}

/* The birth time is checked too, since maps from /proc and some file systems have no generation. */
bool is_recorded_file(const struct object *object, const struct file *file)
{
	return object->identity.inode && !is_another_file(&object->identity, file) &&
	       !is_after_recording(object->system, file_birth_time(file));
}

const char *describe_later_write(const struct object *object, const struct file *file)
{
	if (is_after_recording(object->system, file->status.st_mtim))
		return "it changed after the recording";
	return was_overwritten(object, file) ? "it changed during the recording" : NULL;
}

const char *describe_other_contents(const struct object *object, const struct file *file)
{
	if (object->identity.inode && !is_recorded_file(object, file))
		return "it is another file than the one that ran";
	return describe_later_write(object, file);
}

static bool arrived_during_recording(const struct object *object, const struct file *file)
{
	/*
	 * A rename shows only in the ctime, but so does perf's link to the host's file of that
	 * path.
	 */
	bool has_telling_ctime =
		file->status.st_nlink == 1 || is_on_recorded_device(&object->identity, file);

	return is_during_recording(object->system, file_birth_time(file)) ||
	       (has_telling_ctime && is_during_recording(object->system, file->status.st_ctim));
}

/*
 * Whether perf may have listed the host's file for a container's. Another file was at this path all
 * along, so the process had a root or mounts of its own. perf looks in those only while the process
 * lives, as those that began before the recording mostly do.
 */
static bool may_be_hosts_twin(const struct object *object, const struct file *file)
{
	const struct system *system = object->system;

	return system->recording_is_original && !system->file_root &&
	       identity_has_generation(&object->identity) &&
	       is_on_recorded_device(&object->identity, file) &&
	       !timespec_is_later(file->status.st_ctim, system->recording_written);
}

/* Whether the path changed since recording began, so that its listed files ran in turn. */
static bool took_turns(const struct object *object, const struct file *file)
{
	return is_on_recorded_device(&object->identity, file) &&
	       !timespec_is_later(object->system->recording_began, file->status.st_ctim);
}

static struct error *has_listed_id(const struct identity *identity, const struct file *file,
				   bool *has_it)
{
	struct build_id id = { 0 };

	TRY(error_tolerate(elf_read_build_id(file, &id)));
	*has_it = build_id_matches(&id, &identity->build_id);
	return NULL;
}

/* Checks the file at the recorded path on this machine, which is where perf read the id. */
static struct error *doubt_by_own_file(struct object *object, bool is_listed_again)
{
	struct identity *identity = &object->identity;
	AUTO(file_close) struct file file = { 0 };

	TRY(error_tolerate(file_open(NULL, identity->path, &file)));
	if (!file.path)
		return NULL;
	if (!is_another_file(identity, &file))
		identity->build_id_is_doubtful = was_overwritten(object, &file);
	else if (is_listed_again && took_turns(object, &file))
		identity->build_id_is_doubtful = true;
	else if (arrived_during_recording(object, &file) || may_be_hosts_twin(object, &file))
		return has_listed_id(identity, &file, &identity->build_id_is_doubtful);
	return NULL;
}

/* Checks the file under the root, which may be the container's own, with the very file that ran. */
static struct error *doubt_by_rooted_file(struct object *object)
{
	const struct system *system = object->system;
	struct identity *identity = &object->identity;
	AUTO(file_close) struct file file = { 0 };
	bool has_it = true;

	TRY(error_tolerate(file_open(system->file_root, identity->path, &file)));
	if (file.path && !is_another_file(identity, &file) &&
	    is_on_recorded_device(identity, &file) &&
	    timespec_is_later(system->recording_began, file.status.st_ctim))
		TRY(has_listed_id(identity, &file, &has_it));
	identity->build_id_is_doubtful |= !has_it;
	return NULL;
}

struct error *doubt_listed_id(struct object *object, bool is_listed_again)
{
	const struct system *system = object->system;

	if (!object->identity.inode || !system->has_root || catalog_substitute(system->catalog))
		return NULL;
	if (!system->root)
		TRY(doubt_by_own_file(object, is_listed_again));
	if (system->file_root && system->recording_is_original)
		TRY(doubt_by_rooted_file(object));
	return NULL;
}
