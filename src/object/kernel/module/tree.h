/* An index by name of the module files under a directory: /lib/modules/RELEASE, or a build tree. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "object/store.h"

/* At most this many files of one module name are opened. */
enum {
	MAX_FILES_OF_ONE_NAME = 64
};

struct module_path {
	const char *name, *path;
	struct module_path *next; /* another file of that name */
};

/* A zeroed tree is empty. */
struct module_tree {
	struct table by_name;
	struct arena arena;
};

/* Adds the modules under a directory of `root` (see file_open()), skipping what cannot be read. */
MUST_CHECK struct error *module_tree_walk(struct module_tree *tree, const char *root,
					  const char *directory);
/* Adds the modules that modprobe would load, going by modules.dep where there is one. */
MUST_CHECK struct error *module_tree_add_installed(struct module_tree *tree, const char *root,
						   const char *release);
void module_tree_free(struct module_tree *tree);

/*
 * These get a tree from the store, which the lease holds. A tree is made anew when its modules.dep
 * or its top directory has changed. It only lists candidates, which each session opens and judges.
 */
MUST_CHECK struct error *shared_installed_modules(struct store_lease *lease, const char *root,
						  const char *release,
						  const struct module_tree **tree);
MUST_CHECK struct error *shared_built_modules(struct store_lease *lease, const char *directory,
					      const struct module_tree **tree);

const struct module_path *module_tree_find(const struct module_tree *tree, const char *name);
