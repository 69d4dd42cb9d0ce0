#include "tasks/live/map_identity.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "object/elf/elf_file.h"
#include "object/names.h"

#define NO_INODE UINT64_MAX

struct search {
	struct mmap_record *mmap;
	uint64_t mapped_at; /* as a time of day; 0 if not known */
	bool was_overwritten;
};

bool map_is_of_file(const struct mmap_record *mmap)
{
	return mmap->path[0] == '/' && !path_is_anonymous(mmap->path);
}

static bool changed_since(const struct stat *status, uint64_t moment)
{
	/* Deleting a file counts as a change of its status. */
	uint64_t changed = timespec_to_ns(status->st_nlink ? status->st_ctim : status->st_mtim);

	/* A time to come was set by another clock. */
	return moment && changed > moment && changed <= clock_now(CLOCK_REALTIME);
}

static bool is_as_mapped(struct search *search, const struct stat *status)
{
	if (status->st_ino != search->mmap->inode)
		return false;
	search->was_overwritten = changed_since(status, search->mapped_at);
	return !search->was_overwritten;
}

/* Leaves `file` closed and the map alone unless the file at `path` is the mapped one. */
static struct error *try_path(struct search *search, const char *path, struct file *file)
{
	struct build_id *known = &search->mmap->build_id, id = { 0 };

	TRY(error_tolerate(file_open(NULL, path, file)));
	if (file->path && (known->size || is_as_mapped(search, &file->status)))
		TRY(error_tolerate(elf_read_build_id(file, &id)));
	if (!known->size)
		*known = id;
	if (!build_id_matches(&id, known))
		file_close(file);
	return NULL;
}

struct error *map_identify(struct mmap_record *mmap, clockid_t clock, uint64_t time,
			   struct file *file)
{
	struct search search = { mmap };
	uint64_t start = mmap->mapping.start.value, age = clock_now(clock) - time;
	char ways[4][PATH_MAX + 32];

	if (time)
		search.mapped_at = clock_now(CLOCK_REALTIME) - age;
	snprintf(ways[0], sizeof(*ways), "/proc/%d/root%s", mmap->pid, mmap->path);
	snprintf(ways[1], sizeof(*ways), "%s", mmap->path);
	snprintf(ways[2], sizeof(*ways), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mmap->pid,
		 start, start + mmap->mapping.size);
	snprintf(ways[3], sizeof(*ways), "/proc/%d/exe", mmap->pid);
	for (size_t i = 0; i < ARRAY_SIZE(ways) && !file->path; i++)
		TRY(try_path(&search, ways[i], file));
	if (!file->path && search.was_overwritten)
		mmap->inode = NO_INODE;
	return NULL;
}
