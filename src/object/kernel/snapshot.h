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

/* Those with a kcore are in order of preference. */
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
	const char *kind;  /* for verdicts */
	const char *path;  /* under the snapshot's root; NULL if the snapshot has no such file */
	const char *shown; /* with the root */
	const struct notifier *notifier; /* hears of a failure, if the user named the file */
	struct once once;
	struct error *failure;
};

/* A value in the store. The ids are those that sysfs had throughout the reading, if there is one.
 */
struct shared_kallsyms {
	struct kallsyms parsed;
	struct error *failure; /* why `parsed` is of no use, or NULL */
	struct module_ids ids;
};

struct kernel_snapshot {
	struct system *system;
	enum snapshot_kind kind;
	const char *root;
	bool is_vouched_for;
	bool is_cached;		  /* saved at some time that need not be the recording's */
	bool has_sysfs;		  /* the root has the build-ids of the kernel and its modules */
	struct timespec taken;	  /* if it is cached */
	struct build_id build_id; /* the kernel's, or that of its one module */
	const char *release;
	enum arch arch;
	size_t object_count; /* in the catalog, before anything was read */

	struct snapshot_file kallsyms_file, modules_file, kcore_file, ids_file;
	const struct shared_kallsyms *kallsyms;
	struct module_list modules;
	struct kcore kcore;
	struct module_ids ids; /* from `ids_file` */
};

/* These yield NULL for a file that is absent or unreadable; its `failure` says why. */
MUST_CHECK struct error *snapshot_kallsyms(struct kernel_snapshot *snapshot,
					   const struct kallsyms **kallsyms);
MUST_CHECK struct error *snapshot_modules(struct kernel_snapshot *snapshot,
					  const struct module_list **modules);
MUST_CHECK struct error *snapshot_kcore(struct kernel_snapshot *snapshot,
					const struct kcore **kcore);

/* NULL if the snapshot does not say which build of the module it has. */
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
