/*
 * What a kernel and its modules share: the snapshots that may describe them, and the indexes of
 * module files. Each is read once, when first wanted, and then judged for each object in turn.
 */
#pragma once

#include "object/catalog.h"
#include "object/kernel/module/tree.h"
#include "object/kernel/snapshot.h"

struct kernel_sources {
	struct system *system;
	struct object *kernel; /* NULL if its map was not recorded */
	/* The recorded kernel's release, or failing that the root's; may be NULL. */
	const char *release;
	struct snapshot snapshots[SNAPSHOT_COUNT];

	/* Of a running system: later snapshots of its root, for modules loaded since the first. */
	pthread_mutex_t lock;
	VEC(struct snapshot *) later_roots;

	struct once installed_once, built_once;
	struct module_tree installed, built;
	struct arena arena;
};

MUST_CHECK struct error *kernel_sources_of(struct system *system, struct kernel_sources **sources);
void kernel_sources_destroy(struct kernel_sources *sources);

/* The snapshot of this kind that is recent enough to know the object. */
MUST_CHECK struct error *sources_snapshot_for(const struct object *object, enum snapshot_kind kind,
					      struct snapshot **snapshot);

/* A module's files in /lib/modules, and in --module-dir. */
MUST_CHECK struct error *sources_installed_module(struct kernel_sources *sources, const char *name,
						  const struct module_path **files);
MUST_CHECK struct error *sources_built_module(struct kernel_sources *sources, const char *name,
					      const struct module_path **files);
