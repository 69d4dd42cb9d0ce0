/* The module files under a directory, by name: /lib/modules/RELEASE, or a build tree. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "object/store.h"

/* No more than this many are worth opening. */
enum {
	MAX_FILES_OF_ONE_NAME = 64
};

struct module_path {
	const char *name, *path;
	struct module_path *next; /* another file of that name */
};

/* A zeroed one is empty. */
struct module_tree {
	struct table by_name;
	struct arena arena;
};

/* Both add to the tree, and skip what cannot be read. `root` is as for file_open(). */
MUST_CHECK struct error *module_tree_walk(struct module_tree *tree, const char *root,
					  const char *directory);
/* What modprobe would load, going by modules.dep where there is one. */
MUST_CHECK struct error *module_tree_add_installed(struct module_tree *tree, const char *root,
						   const char *release);
void module_tree_free(struct module_tree *tree);

/*
 * Trees from the store, held by the lease. A tree is made anew when its modules.dep or its top
 * directory has changed. It only lists candidates, which each session opens and judges itself.
 */
MUST_CHECK struct error *shared_installed_modules(struct store_lease *lease, const char *root,
						  const char *release,
						  const struct module_tree **tree);
MUST_CHECK struct error *shared_built_modules(struct store_lease *lease, const char *directory,
					      const struct module_tree **tree);

const struct module_path *module_tree_find(const struct module_tree *tree, const char *name);
