/*
 * The sources that a kernel and its modules share: the snapshots that may describe them, and the
 * indexes of module files. Each is read once, when first wanted, and then judged for each object.
 */
#pragma once

#include "object/catalog.h"
#include "object/kernel/history.h"
#include "object/kernel/module/tree.h"
#include "object/kernel/snapshot.h"
#include "object/kernel/unrecorded_code.h"

struct kernel_sources {
	struct system *system;
	struct object *kernel; /* NULL if its map was not recorded */
	/* The recorded kernel's release, or failing that the root's; may be NULL. */
	const char *release;
	struct kernel_snapshot snapshots[SNAPSHOT_COUNT];
	struct kernel_snapshot *running_core; /* if set, the core kernel's SNAPSHOT_ROOT */

	VEC(struct kernel_snapshot *) cached_kcores; /* of the recorded boot, by age */

	pthread_mutex_t lock;
	VEC(struct kernel_snapshot *) more_snapshots; /* all that are not in `snapshots` */
	/* For a running system: its root's latest snapshot, for modules loaded since the first. */
	struct kernel_snapshot *recent_root;

	struct kernel_history history;
	struct unrecorded_code unrecorded;

	struct once installed_once, built_once;
	const struct module_tree *installed, *built; /* from the store; NULL if there is none */
	struct arena arena;
};

MUST_CHECK struct error *kernel_sources_of(struct system *system, struct kernel_sources **sources);
void kernel_sources_destroy(struct kernel_sources *sources);

/* Yields the snapshot of this kind that is most likely to know the object. */
MUST_CHECK struct error *kernel_snapshot_for(const struct object *object, enum snapshot_kind kind,
					     struct kernel_snapshot **snapshot);

/* The name of one boot's kallsyms within the kernel's cache entry. `start` tells boots apart. */
struct boot_member {
	char name[32];
};

struct boot_member cached_kallsyms_of_boot(struct runtime_addr start);

/* These find a module's files: those installed in /lib/modules, and those built in --module-dir. */
MUST_CHECK struct error *kernel_sources_installed_module(struct kernel_sources *sources,
							 const char *name,
							 const struct module_path **files);
MUST_CHECK struct error *kernel_sources_built_module(struct kernel_sources *sources,
						     const char *name,
						     const struct module_path **files);
