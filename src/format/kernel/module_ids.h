/*
 * Which build of each module a snapshot of /proc describes. The kernel says so only in sysfs, so a
 * stored snapshot has a file `build-ids`, with lines of `NAME BUILD-ID LOADED-BY`. The last
 * is in nanoseconds since 1970.
 */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "base/arena.h"
#include "base/build_id.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/vec.h"

#define MODULE_IDS_FILE "build-ids"

struct module_id {
	const char *name;
	struct build_id build_id;  /* none, or "-": it came or went while the snapshot was taken */
	struct timespec loaded_by; /* the latest that it can have been loaded; 0 if unknown */
	ino_t inode; /* of this machine's /sys/module/NAME, which each load makes anew */
};

/* A zeroed one is empty. Modules that have no build-id are left out. */
struct module_ids {
	VEC(struct module_id) list; /* by name */
	struct arena arena;
};

/* Copies the name. Sort the list before searching it. */
MUST_CHECK struct error *module_ids_add(struct module_ids *ids, struct slice name,
					struct module_id module);
void module_ids_sort(struct module_ids *ids);

/* `root` and `path` are as for file_open(). Free the ids either way. */
MUST_CHECK struct error *module_ids_read(const char *root, const char *path,
					 struct module_ids *ids);
void module_ids_print(struct text *text, const struct module_ids *ids);
void module_ids_free(struct module_ids *ids);

const struct module_id *module_ids_find(const struct module_ids *ids, const char *name);
