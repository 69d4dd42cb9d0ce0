/*
 * Identifies and holds the files that the recorded processes map, and notes which of them a sampled
 * process uses.
 *
 * Each file is opened as soon as its map is seen, while /proc/PID still leads to it. It stays open
 * until the end, since by then it may have been deleted or rebuilt, and its container may be gone.
 * When descriptors run short, an mmap() of the file holds it instead.
 *
 * Only the recorder's thread changes these structs. Once a file has a `job`, the cache keeper's
 * thread reads its `path`, `build`, `file`, `pin` and `pid`, so those must no longer change.
 */
#pragma once

#include "capture/event_clock.h"
#include "record/live/map_identity.h"
#include "recording/info.h"

struct mapped_file {
	const char *path;
	enum cpu_mode mode;
	/* Zeroed for the one entry of all unidentified files at `path`. */
	struct build_identity build;
	struct file file;    /* closed if it was not found, or too many are open */
	struct contents pin; /* holds the file if too many are open; `file.status` is set too */
	int32_t pid;	     /* of the process that led to `file` */
	struct error *open_error; /* the first error in opening it for an executable map */
	bool is_needed;		  /* its code is in a process that has had a sample */
	bool is_released;	  /* it was deleted, and is no longer held */
	bool is_mapped;		  /* by a living process, when that was last asked */
	bool is_zip; /* a zip follows the program, so a map of the file may be of a library in that
		      */

	dev_t device;		      /* from the MMAP2 record; stat() may report another */
	struct timespec last_checked; /* its ctime when it was last seen to be this build */
	struct keep_job *job;	      /* set and owned by the cache keeper */
};

static inline bool mapped_file_is_held(const struct mapped_file *mapped)
{
	return mapped->file.path || mapped->pin.data;
}

/*
 * Opens a held file again, or a copy of it if it has no name any more. `file->status` is as it was
 * when the file was found. Any thread may call this.
 */
MUST_CHECK struct error *mapped_file_open(const struct mapped_file *mapped, struct file *file);

/* Zero the struct, and then set `clock`. */
struct mapped_files {
	struct event_clock clock; /* of the records */
	VEC(struct mapped_file *) list;
	/* In the order in which they became needed. One that was found only later comes again. */
	VEC(struct mapped_file *) needed;
	struct table by_path;
	size_t pin_count;

	struct table processes;
	size_t swept_count; /* of the processes that the last sweep kept, the living ones twice */
	VEC(struct mapping_process *) newly_needed;
	struct elf_file *vdso; /* a copy of our own vdso, made when the first is mapped */
	struct arena arena;
};

/* Call this for each MMAP2 record. It changes `mmap` and `path` as map_open() does. */
MUST_CHECK struct error *mapped_files_identify(struct mapped_files *files,
					       const struct record *record,
					       struct mmap_record *mmap, struct text *path);
/* Call this for every other record, in any order, to learn which processes were sampled. */
MUST_CHECK struct error *mapped_files_follow(struct mapped_files *files,
					     const struct record *record);

/* Brings `needed` up to date. Call it after each round of records. */
MUST_CHECK struct error *mapped_files_update_needed(struct mapped_files *files);

/*
 * Lets go of the deleted files that are done with, whose space is not free until then. `is_busy`
 * says whether a needed file has yet to be copied. No other thread may be using a descriptor.
 */
void mapped_files_release_deleted(struct mapped_files *files,
				  bool (*is_busy)(void *context, const struct mapped_file *file),
				  void *context);

/* Adds to `info` each path that had only one build-id, for readers that use only the header. */
MUST_CHECK struct error *mapped_files_list(const struct mapped_files *files,
					   struct recording_info *info);

void mapped_files_free(struct mapped_files *files);
