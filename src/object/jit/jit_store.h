/*
 * The JIT store holds what a recording knows about the programs that generated code: the logs that
 * it kept, and when each program ended. A file is read ahead for these, once, since a runtime may
 * write its log long after the code ran. A pipe or a live source adds them as they come.
 */
#pragma once

#include "format/jit/jit_log.h"

/* One run of one program, as the recorder followed it. */
struct kept_program {
	uint32_t user;	/* or NO_USER */
	uint64_t began; /* as a time of day; 0 if not known */
	bool has_ended;
	struct jit_log *logs[LOG_KIND_COUNT]; /* NULL if nothing was kept */
	uint64_t lost_since[LOG_KIND_COUNT];  /* by log; UINT64_MAX if nothing was lost */
	bool is_wanted;			      /* spared by the next jit_store_release() */

	/* Where a worker that was forked before the recording differed from its parent, and when.
	 */
	VEC(struct diverged_range) diverged;
	uint64_t compared_at;
};

struct jit_store {
	const struct recording_info *info;
	const struct record_source *source; /* NULL if it cannot be read ahead */
	struct error *(*read_ahead)(void *store);
	struct once once;

	struct table by_pid;
	size_t references;
};

MUST_CHECK struct error *jit_store_create(const struct recording_info *info,
					  struct jit_store **store);
struct jit_store *jit_store_retain(struct jit_store *store);
/* Drops a reference. If others remain, it frees the logs of ended programs that are not wanted. */
void jit_store_release(struct jit_store *store);

/* Adding needs exclusive access to the store. Endings must come in time order. */
MUST_CHECK struct error *jit_store_add(struct jit_store *store, const struct jit_record *record);
MUST_CHECK struct error *jit_store_add_ending(struct jit_store *store, int32_t pid, uint64_t time);

/*
 * These look up the program that `pid` began to run at `start`, and are safe from any thread.
 * jit_store_find() yields what the recorder kept of it, or NULL. jit_store_find_end() yields the
 * time of its exit or exec, or 0.
 */
MUST_CHECK struct error *jit_store_find(struct jit_store *store, int32_t pid, uint64_t start,
					struct kept_program **kept);
MUST_CHECK struct error *jit_store_find_end(struct jit_store *store, int32_t pid, uint64_t start,
					    uint64_t *end);

bool recording_has_monotonic_times(const struct recording_info *info);
