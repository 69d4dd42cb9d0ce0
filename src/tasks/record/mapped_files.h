/*
 * The files that a recording's processes map. Each is opened as soon as its map is seen, while
 * its process can still lead to it, and stays open until the end: by then it may have been
 * deleted or rebuilt, and its container may be gone.
 */
#pragma once

#include "base/file.h"
#include "recording/info.h"

struct mapped_file {
	const char *path;
	enum cpu_mode mode;
	struct build_id id; /* none: all the files at this path that were not identified */
	struct file file;   /* closed if it was not found, or too many are open */
	bool was_sampled;   /* after mapped_files_settle(): in a process that had a sample */

	dev_t device; /* as its map gave it, which stat() may not */
	const struct process *last_user;
};

/* Zero it, then set `clock`. */
struct mapped_files {
	clockid_t clock; /* of the records */
	VEC(struct mapped_file *) list;
	struct table by_path;

	struct table processes;
	struct elf_file *vdso; /* this process's own, once one has been mapped */
	struct arena arena;
};

/* Takes each MMAP2, and changes its decoded form as map_identify() does. */
MUST_CHECK struct error *mapped_files_identify(struct mapped_files *files,
					       const struct record *record,
					       struct mmap_record *mmap);
/* Takes the other records, in any order, to learn which processes were sampled. */
MUST_CHECK struct error *mapped_files_follow(struct mapped_files *files,
					     const struct record *record);

/* After the last record. */
void mapped_files_settle(struct mapped_files *files);

/* Adds the paths that had just one build-id, for readers that look only in the header. */
MUST_CHECK struct error *mapped_files_list(const struct mapped_files *files,
					   struct recording_info *info);

void mapped_files_free(struct mapped_files *files);
