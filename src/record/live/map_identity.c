#include "record/live/map_identity.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

#include "capture/event_clock.h"
#include "format/elf/checksum.h"
#include "format/elf/elf_file.h"
#include "format/zip.h"
#include "machine/jit_maps.h"
#include "object/names.h"

#define NO_INODE UINT64_MAX

struct mapped_file_search {
	struct mmap_record *mmap;
	struct text *entry_path;
	uint64_t mapped_at; /* as a time of day; 0 if not known */
	bool is_found, was_overwritten;
};

static struct error *read_build(const struct file *file, struct build_identity *build)
{
	*build = (struct build_identity){ 0 };
	TRY(error_tolerate(elf_read_build_id(file, &build->id)));
	return build->id.size ? NULL : checksum_read(file, &build->checksum);
}

bool build_is_in(const struct build_identity *build, const struct file *file)
{
	struct build_identity found = { 0 };

	error_free(build->checksum ? checksum_read(file, &found.checksum)
				   : elf_read_build_id(file, &found.id));
	return build->checksum ? found.checksum == build->checksum
			       : build_id_matches(&found.id, &build->id);
}

struct build_id build_cache_id(const struct build_identity *build)
{
	return build->id.size ? build->id : checksum_cache_id(build->checksum);
}

struct build_identity map_build(const struct mmap_record *mmap)
{
	return (struct build_identity){ mmap->build_id, is_checksum(mmap->inode_generation)
								? mmap->inode_generation
								: 0 };
}

void map_set_build(struct mmap_record *mmap, const struct build_identity *build)
{
	mmap->build_id = build->id;
	if (build->checksum)
		mmap->inode_generation = build->checksum;
}

bool map_is_of_file(const struct mmap_record *mmap)
{
	return mmap->path[0] == '/' && !path_is_anonymous(mmap->path) && !mmap_is_of_jit_code(mmap);
}

static bool is_run_by(int32_t pid, const struct file *file)
{
	struct stat program;
	char link[32];

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	return stat(link, &program) == 0 && is_same_file(&program, &file->status);
}

/* Whether `time` is between `moment` and now. A time in the future came from another clock. */
static bool has_passed_since(struct timespec time, uint64_t moment)
{
	return timespec_to_ns(time) > moment && timespec_to_ns(time) <= clock_now(CLOCK_REALTIME);
}

static bool was_overwritten(const struct mapped_file_search *search, const struct file *file)
{
	struct stat status = file->status;

	if (!search->mapped_at)
		return false;
	fstat(file->fd, &status);
	if (!has_passed_since(status.st_ctim, search->mapped_at))
		return false;
	/*
	 * `cp -p` changes only the ctime, but so do a deletion, a rename and a chmod. The kernel
	 * lets nobody write a program that is running.
	 */
	return has_passed_since(status.st_mtim, search->mapped_at) ||
	       (status.st_nlink && !is_run_by(search->mmap->pid, file));
}

static struct error *identify_by_inode(struct mapped_file_search *search, const struct file *file)
{
	struct mmap_record *mmap = search->mmap;
	/* A linker maps its output in this way. */
	bool is_being_written = mmap->protection & PROT_WRITE && mmap->flags & MAP_SHARED;
	struct build_identity build = { 0 };

	/* overlayfs may use the high bits to tell its layers apart. */
	if ((uint32_t)file->status.st_ino != (uint32_t)mmap->inode)
		return NULL;

	struct error *error = is_being_written ? NULL : read_build(file, &build);

	/* Check this last, so that it also covers what was just read. */
	search->was_overwritten = was_overwritten(search, file);
	search->is_found = !search->was_overwritten;
	if (search->is_found)
		map_set_build(mmap, &build);
	return search->is_found ? error : error_tolerate(error);
}

/* If the mapped file is a zip with a library at the map's offset, both become that library's. */
static struct error *enter_zip(struct mapped_file_search *search, struct file *file)
{
	struct mmap_record *mmap = search->mmap;
	AUTO(text_free) struct text path = { 0 };
	struct build_identity build;
	const char *name = NULL;

	if (mmap->mapping.offset.value && (mmap->protection & PROT_EXEC))
		TRY(error_tolerate(zip_enter_elf_at(file, mmap->mapping.offset.value, &name)));
	if (!name)
		return NULL;
	zip_put_entry_path(&path, mmap->path, name);
	text_string(&path);
	TRY(text_error(&path));
	TRY(read_build(file, &build));
	text_free(search->entry_path);
	*search->entry_path = path;
	path = (struct text){ 0 };
	mmap->path = search->entry_path->data;
	mmap->mapping.offset.value -= file->offset;
	mmap->inode = file->status.st_ino;
	map_set_build(mmap, &build);
	return NULL;
}

/* Leaves `file` closed and the map alone unless the file at `path` is the mapped program. */
static struct error *try_path(struct mapped_file_search *search, const char *path,
			      struct file *file)
{
	AUTO(file_close) struct file opened = { 0 };
	struct build_identity build = map_build(search->mmap);

	TRY(file_open_through_zip(NULL, path, &opened));
	if (build.id.size)
		search->is_found = build_is_in(&build, &opened);
	else
		TRY(identify_by_inode(search, &opened));
	if (search->is_found && !opened.offset)
		TRY(enter_zip(search, &opened));
	build = map_build(search->mmap);
	if (search->is_found && build_cache_id(&build).size) {
		*file = opened;
		opened = (struct file){ 0 };
	}
	return NULL;
}

struct error *map_open(struct mmap_record *mmap, struct event_clock clock, uint64_t time,
		       struct file *file, struct text *path)
{
	struct mapped_file_search search = { mmap, path };
	uint64_t start = mmap->mapping.start.value, age = event_clock_now(clock) - time;
	AUTO(error_freep) struct error *at_own_path = NULL;
	char paths[4][PATH_MAX + 32];

	if (time)
		search.mapped_at = clock_now(CLOCK_REALTIME) - age;
	snprintf(paths[0], sizeof(*paths), "/proc/%d/root%s", mmap->pid, mmap->path);
	snprintf(paths[1], sizeof(*paths), "%s", mmap->path);
	snprintf(paths[2], sizeof(*paths), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mmap->pid,
		 start, start + mmap->mapping.size);
	snprintf(paths[3], sizeof(*paths), "/proc/%d/exe", mmap->pid);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct error *error = try_path(&search, paths[i], file);

		if (search.is_found || (error && error->code == ERROR_NO_MEMORY))
			return error;
		if (error && streq(paths[i], mmap->path) && !error_is_missing_file(error))
			at_own_path = error_first(at_own_path, error);
		else
			error_free(error);
	}
	if (search.was_overwritten)
		mmap->inode = NO_INODE;
	return TAKE(at_own_path)
		       ?: error_new(ERROR_NOT_FOUND,
				    "it was gone or had changed before it could be read");
}

struct error *map_identify(struct mmap_record *mmap, struct event_clock clock, uint64_t time,
			   struct file *file, struct text *path)
{
	return error_tolerate(map_open(mmap, clock, time, file, path));
}
