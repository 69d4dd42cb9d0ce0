/*
 * Adds to, lists and prunes the build-id cache; see build_id_cache.h for its layout. An entry is
 * the directory of one build-id, and a member is a file in it, such as "elf" or "debug".
 *
 * Writers lock the cache's directory. Files appear atomically, so readers need no lock. Everything
 * that is created is private to the user.
 */
#pragma once

#include "base/arena.h"
#include "base/build_id.h"
#include "base/file.h"

#define CACHED_KCORE "[kernel.kcore]"
#define CACHED_VDSO "[vdso]"

struct cache_entry {
	struct build_id id;
	/* An absolute path, CACHED_KCORE, CACHED_VDSO or HOST_KERNEL_NAME; untrusted. */
	const char *name;
	/* The original's mtime, if known. Source code newer than its program is not shown. */
	struct timespec written;
};

/* Yields `named`, or else the cache that readers would use, or NULL if there is none. */
MUST_CHECK struct error *cache_directory(const char *named, struct arena *arena,
					 const char **cache);

/* Writes or replaces `member`. An id that is already there keeps its name. */
MUST_CHECK struct error *cache_store(const char *cache, const struct cache_entry *entry,
				     const char *member, struct bytes contents);

MUST_CHECK struct error *cache_open(const char *cache, const struct build_id *id,
				    const char *member, struct file *file);
bool cache_has(const char *cache, const struct build_id *id, const char *member);
/* Whether `member` is there, and is an ELF file that still has this id. */
bool cache_has_elf(const char *cache, const struct build_id *id, const char *member);

/* Advances a stored member's mtime to `entry->written`, after the same build was made again. */
void cache_refresh(const char *cache, const struct cache_entry *entry, const char *member);
/* Removes a member that should not have been stored. */
void cache_discard(const char *cache, const struct build_id *id, const char *member);

/* Sets the entry's id to that of the kernel that runs under `root`, as for file_open(). */
MUST_CHECK struct error *cache_identify_kernel(const char *root, struct cache_entry *entry);
/* Copies the running kernel's code into a new directory, whose path lives in `arena`. */
MUST_CHECK struct error *cache_store_kcore(const char *cache, const char *root, struct arena *arena,
					   const char **directory);

/* A zeroed struct is empty. */
struct cache_contents {
	VEC(struct cache_entry) entries; /* sorted by id, with the kcore copies last */
	struct arena arena;
};

MUST_CHECK struct error *cache_list(const char *cache, struct cache_contents *contents);
void cache_contents_free(struct cache_contents *contents);

/* Removes an entry from cache_list(). It follows no link, so it stays inside the cache. */
MUST_CHECK struct error *cache_remove(const char *cache, const struct cache_entry *entry);
