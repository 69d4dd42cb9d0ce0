/*
 * The files that a recording's processes map. Each is opened as soon as its map is seen, while
 * its process can still lead to it, and stays open until the end: by then it may have been
 * deleted or rebuilt, and its container may be gone. When descriptors run short, a mapping holds
 * the file in their place.
 */
#pragma once

#include "base/clock.h"
#include "record/live/map_identity.h"
#include "recording/info.h"

struct mapped_file {
	const char *path;
	enum cpu_mode mode;
	struct build_identity build; /* none: all the files at this path that were not identified */
	struct file file;	     /* closed if it was not found, or too many are open */
	struct contents pin; /* in the second case its mapping; `file.status` is then set too */
	int32_t pid;	     /* of the process that led to `file` */
	struct error
		*open_error; /* why its code could not be opened, the first time that happened */
	bool is_needed;	     /* its code is in a process that has had a sample */

	dev_t device;		      /* as its map gave it, which stat() may not */
	struct timespec last_checked; /* its ctime when it was last seen to be this build */
	const struct mapping_process *last_user;
	struct keep_job *job; /* the keeper's */
};

static inline bool mapped_file_is_held(const struct mapped_file *mapped)
{
	return mapped->file.path || mapped->pin.data;
}

/*
 * Opens a file that is held, or a copy of it if it has no name any more. The status is that from
 * when it was found. Any thread may call it.
 */
MUST_CHECK struct error *mapped_file_open(const struct mapped_file *mapped, struct file *file);

/* Whether, for all that its status says, a file was not written in between. */
static inline bool is_same_version(const struct stat *then, const struct stat *now)
{
	return then->st_size == now->st_size &&
	       timespec_to_ns(then->st_mtim) == timespec_to_ns(now->st_mtim);
}

/* Zero it, then set `clock`. */
struct mapped_files {
	clockid_t clock; /* of the records */
	VEC(struct mapped_file *) list;
	VEC(struct mapped_file *) needed; /* in the order in which they became so */
	struct table by_path;
	size_t pin_count;

	struct table processes;
	VEC(struct mapping_process *) newly_needed;
	struct elf_file *vdso; /* this process's own, once one has been mapped */
	struct arena arena;
};

/* Takes each MMAP2, and changes its decoded form as map_open() does. */
MUST_CHECK struct error *mapped_files_identify(struct mapped_files *files,
					       const struct record *record,
					       struct mmap_record *mmap);
/* Takes the other records, in any order, to learn which processes were sampled. */
MUST_CHECK struct error *mapped_files_follow(struct mapped_files *files,
					     const struct record *record);

/* After each round of records: brings `needed` up to date. */
MUST_CHECK struct error *mapped_files_update_needed(struct mapped_files *files);

/* Adds the paths that had just one build-id, for readers that look only in the header. */
MUST_CHECK struct error *mapped_files_list(const struct mapped_files *files,
					   struct recording_info *info);

void mapped_files_free(struct mapped_files *files);
