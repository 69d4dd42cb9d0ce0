/*
 * A snapshot is a kernel at one moment, as far as the kallsyms, modules and kcore of its /proc
 * tell. It may lack any of them. Each is read when first wanted, from any thread.
 */
#pragma once

#include "base/notifier.h"
#include "format/kernel/kallsyms.h"
#include "format/kernel/kcore.h"
#include "format/kernel/module_list.h"
#include "object/kernel/module/ids.h"
#include "object/object.h"

/* Where a snapshot comes from. The kinds that may have a kcore are in order of preference. */
enum snapshot_kind {
	SNAPSHOT_NAMED,		/* --kallsyms, and --guestmodules */
	SNAPSHOT_NAMED_KCORE,	/* --kcore, and the files beside it */
	SNAPSHOT_STORED,	/* a recording's kcore_dir */
	SNAPSHOT_ROOT,		/* the root's /proc */
	SNAPSHOT_CACHED_KCORE,	/* the build-id cache's copy of /proc from the recorded boot */
	SNAPSHOT_CACHED,	/* the build-id cache's kallsyms of that boot, or else of any */
	SNAPSHOT_STORED_MODULE, /* the functions of one build of a module, in a kcore_dir */
	SNAPSHOT_CACHED_MODULE, /* the functions of one build of a module, in the cache */
	SNAPSHOT_BOOT_MAP,	/* System.map in /boot */
	SNAPSHOT_DEBUG_MAP,	/* System.map in /usr/lib/debug/boot */
	SNAPSHOT_COUNT,
};

struct snapshot_file {
	const char *kind;  /* the kind of source that verdicts show */
	const char *path;  /* under the snapshot's root; NULL if the snapshot has no such file */
	const char *shown; /* the path with the root, for messages */
	const struct notifier *notifier; /* warned of a failure, if the user named the file */
	struct once once;
	struct error *failure;
};

/* A kallsyms in the store. `ids` has the modules' build-ids in sysfs while it was read, if any. */
struct shared_kallsyms {
	struct kallsyms parsed;
	struct error *failure; /* why `parsed` is of no use, or NULL */
	struct module_ids ids;
	struct contents table; /* has the names, if they came from a boot table */
};

struct kernel_snapshot {
	struct system *system;
	enum snapshot_kind kind;
	const char *root;
	bool is_vouched_for;
	bool is_cached;		  /* saved at some time that need not be the recording's */
	bool has_sysfs;		  /* the root has the build-ids of the kernel and its modules */
	bool is_of_core;	  /* it is not asked about modules, so a boot table may serve */
	struct timespec taken;	  /* when it was saved, if it is cached */
	struct build_id build_id; /* the kernel's, or that of its one module */
	const char *release;
	enum arch arch;
	size_t object_count; /* the catalog's size before anything was read */

	struct snapshot_file kallsyms_file, modules_file, kcore_file, ids_file;
	const struct shared_kallsyms *kallsyms;
	struct module_list modules;
	struct kcore kcore;
	struct module_ids ids; /* from `ids_file` */
};

/* These load one file each, and yield NULL if it is absent or unreadable; `failure` says why. */
MUST_CHECK struct error *snapshot_kallsyms(struct kernel_snapshot *snapshot,
					   const struct kallsyms **kallsyms);
MUST_CHECK struct error *snapshot_modules(struct kernel_snapshot *snapshot,
					  const struct module_list **modules);
MUST_CHECK struct error *snapshot_kcore(struct kernel_snapshot *snapshot,
					const struct kcore **kcore);

/* Yields a module's build-id entry, or NULL if the snapshot does not say which build it has. */
MUST_CHECK struct error *snapshot_module_id(struct kernel_snapshot *snapshot, const char *name,
					    const struct module_id **id);

static inline bool snapshot_is_of_one_module(const struct kernel_snapshot *snapshot)
{
	return snapshot->kind == SNAPSHOT_STORED_MODULE || snapshot->kind == SNAPSHOT_CACHED_MODULE;
}

/* Adds the file's failure to the object's verdicts. */
MUST_CHECK struct error *snapshot_note_failure(struct object *object,
					       const struct snapshot_file *file);

void snapshot_free(struct kernel_snapshot *snapshot);
