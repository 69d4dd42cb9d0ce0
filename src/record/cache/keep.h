/*
 * Copies into the build-id cache the programs that a recording needs and may not find later.
 *
 * A program that may be overwritten is copied as soon as its process has a sample, by another
 * thread, so that the ring buffers do not fill meanwhile. The others wait for the end, so as not to
 * disturb what is measured. Any failure but running out of memory is only a warning.
 */
#pragma once

#include "base/notifier.h"
#include "record/mapped_files.h"

/* Set the first group of members, and zero the others. */
struct cache_keeper {
	const char *cache; /* if NULL, nothing is kept */
	const struct notifier *notifier;
	struct mapped_files *files;
	bool is_eager; /* nothing waits for the end, since files are read before that */

	struct pool *pool;
	size_t started; /* how many of `files->needed` it has seen */
	size_t failures;
	struct arena arena;
};

/* Starts copying the programs that cannot wait. Call it after each round of records. */
MUST_CHECK struct error *cache_keeper_step(struct cache_keeper *keeper);
/* Calls mapped_files_release_deleted(). The keeper must be eager, and have just had a step. */
void cache_keeper_release_deleted(struct cache_keeper *keeper);
/* Keeps the vdso and the files of each sampled process, and warns of any failures. */
MUST_CHECK struct error *cache_keeper_finish(struct cache_keeper *keeper);
/* Stops the copying thread. Call it before mapped_files_free(). */
void cache_keeper_close(struct cache_keeper *keeper);
