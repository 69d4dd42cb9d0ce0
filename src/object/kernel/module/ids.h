/* The build-ids that a root's /sys/module gives for the modules that are loaded. */
#pragma once

#include "format/kernel/module_ids.h"

/*
 * Call the first before reading a root's /proc, and the second after, so that an id vouches only
 * for a module that was there throughout. `root` is as for file_open(). Free the ids either way.
 */
MUST_CHECK struct error *module_ids_begin(const char *root, struct module_ids *ids);
MUST_CHECK struct error *module_ids_end(const char *root, struct module_ids *ids);

/* Whether the module was loaded on this machine, and has been unloaded since. */
bool module_id_is_outdated(const struct module_id *module);
