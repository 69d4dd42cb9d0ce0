/*
 * Keeping what a recording will need and may not find later, in the build-id cache.
 *
 * A program that may be overwritten is copied as soon as its process has a sample, by another
 * thread, so that the ring buffers do not fill meanwhile. The rest waits for the end, so as not to
 * disturb what is measured. Short of running out of memory, a failure is a warning.
 */
#pragma once

#include "base/notifier.h"
#include "record/mapped_files.h"

/* Set the first three, and zero the rest. */
struct cache_keeper {
	const char *cache; /* NULL: it keeps nothing */
	const struct notifier *notifier;
	struct mapped_files *files;

	struct pool *pool;
	size_t started; /* how many of `files->needed` it has seen */
	size_t failures;
	struct arena arena;
};

/* After each round of records. */
MUST_CHECK struct error *cache_keeper_step(struct cache_keeper *keeper);
/* Keeps the vdso and the files of each sampled process, and then tells of failures. */
MUST_CHECK struct error *cache_keeper_finish(struct cache_keeper *keeper);
/* Call it before the files are freed. */
void cache_keeper_close(struct cache_keeper *keeper);
