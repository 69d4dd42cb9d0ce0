/*
 * Changing the build-id cache; see object/build_id_cache.h for its layout. Changes take a lock on
 * its directory, and files appear whole, so readers need none. All that is created is private.
 */
#pragma once

#include "base/arena.h"
#include "base/build_id.h"
#include "base/file.h"

#define CACHED_KCORE "[kernel.kcore]"
#define CACHED_VDSO "[vdso]"

struct cache_entry {
	struct build_id id;
	const char *name; /* an absolute path, one of the above, or HOST_KERNEL_NAME; untrusted */
	/* Optional: when the original was. Source that is newer than its program is not shown. */
	struct timespec written;
};

/* The one that readers would use, unless `named`. NULL if there is none. */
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

/* For a member that is there already: the same build has been made again at `written`. */
void cache_refresh(const char *cache, const struct cache_entry *entry, const char *member);
/* Takes back a member that should not have been stored. */
void cache_discard(const char *cache, const struct build_id *id, const char *member);

/* Sets the entry's id to that of the kernel that runs under `root`, as for file_open(). */
MUST_CHECK struct error *cache_identify_kernel(const char *root, struct cache_entry *entry);
/* Copies the running kernel's code into a new directory, whose path lives in `arena`. */
MUST_CHECK struct error *cache_store_kcore(const char *cache, const char *root, struct arena *arena,
					   const char **directory);

/* A zeroed one is empty. */
struct cache_listing {
	VEC(struct cache_entry) entries; /* by id; then the kcores */
	struct arena arena;
};

MUST_CHECK struct error *cache_list(const char *cache, struct cache_listing *listing);
void cache_listing_free(struct cache_listing *listing);

/* Takes an entry of a listing. It follows no link, so nothing outside the cache is touched. */
MUST_CHECK struct error *cache_remove(const char *cache, const struct cache_entry *entry);
