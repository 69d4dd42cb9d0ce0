/* Reads the build-ids of the loaded modules from a root's /sys/module. */
#pragma once

#include "format/kernel/module_ids.h"

/*
 * Call module_ids_begin() before reading a root's /proc, and module_ids_end() after, so that an id
 * vouches only for a module that was there throughout. `root` confines paths; see file_open(). Free
 * the ids even on failure.
 */
MUST_CHECK struct error *module_ids_begin(const char *root, struct module_ids *ids);
MUST_CHECK struct error *module_ids_end(const char *root, struct module_ids *ids);

/*
 * Sets `inode` and `loaded_by` from this machine's sysfs, or to zero if the module is not loaded.
 * sysfs dates an entry from when it was first looked at, or looked at again after it left the
 * cache. So an early date proves an early load, and a late one proves nothing.
 */
void module_id_date_load(const char *name, struct module_id *module);

/* Whether the module was loaded on this machine, and has been unloaded since. */
bool module_id_is_outdated(const struct module_id *module);
