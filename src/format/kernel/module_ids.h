/*
 * Reads and writes the file `build-ids` of a stored snapshot of /proc. It says which build of each
 * module the snapshot describes, which the kernel tells only in sysfs. Its lines are `NAME BUILD-ID
 * LOADED-BY`, with the time in nanoseconds since 1970.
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
	struct build_id build_id;  /* empty ("-") if the module came or went during the snapshot */
	struct timespec loaded_by; /* the module was loaded no later than this; 0 if unknown */
	ino_t inode; /* of this machine's /sys/module/NAME, which each load makes anew */
};

/* A zeroed list is empty. Modules that have no build-id are left out. */
struct module_ids {
	VEC(struct module_id) list; /* by name */
	struct arena arena;
};

/* Adds a module, with a copy of `name`. Call module_ids_sort() before module_ids_find(). */
MUST_CHECK struct error *module_ids_add(struct module_ids *ids, struct slice name,
					struct module_id module);
void module_ids_sort(struct module_ids *ids);

/* `root` confines `path`; see file_open(). Free `ids` even on failure. */
MUST_CHECK struct error *module_ids_read(const char *root, const char *path,
					 struct module_ids *ids);
void module_ids_print(struct text *text, const struct module_ids *ids);
void module_ids_free(struct module_ids *ids);

const struct module_id *module_ids_find(const struct module_ids *ids, const char *name);
