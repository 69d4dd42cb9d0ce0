/*
 * What a kernel and its modules share: the snapshots that may describe them, and the indexes of
 * module files. Each is read once, when first wanted, and then judged for each object in turn.
 */
#pragma once

#include "object/catalog.h"
#include "object/kernel/kallsyms.h"
#include "object/kernel/kcore.h"
#include "object/kernel/module_list.h"
#include "object/kernel/module_tree.h"

/* In order of preference. */
enum snapshot_kind {
	SNAPSHOT_NAMED,	       /* --kallsyms, and --guestmodules */
	SNAPSHOT_NAMED_KCORE,  /* --kcore, and the files beside it */
	SNAPSHOT_STORED,       /* a recording's kcore_dir */
	SNAPSHOT_ROOT,	       /* the root's /proc */
	SNAPSHOT_CACHED_KCORE, /* the build-id cache's copy of /proc from the recorded boot */
	SNAPSHOT_CACHED,       /* the build-id cache's kallsyms, from any boot of this build */
	SNAPSHOT_BOOT_MAP,     /* System.map in /boot */
	SNAPSHOT_DEBUG_MAP,    /* System.map in /usr/lib/debug/boot */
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

/* A kernel at one moment, as far as the three files of its /proc tell. */
struct snapshot {
	enum snapshot_kind kind;
	const char *root;
	bool is_vouched_for;
	bool is_cached; /* saved at some time that need not be the recording's */
	bool has_sysfs; /* the root has the build-ids of the kernel and its modules */
	struct build_id build_id;
	const char *release;
	enum arch arch;

	struct snapshot_file kallsyms_file, modules_file, kcore_file;
	struct kallsyms kallsyms;
	struct module_list modules;
	struct kcore kcore;
};

struct kernel_sources {
	struct system *system;
	struct object *kernel; /* NULL if its map was not recorded */
	/* The recorded kernel's release, or failing that the root's; may be NULL. */
	const char *release;
	struct snapshot snapshots[SNAPSHOT_COUNT];

	struct once installed_once, built_once;
	struct module_tree installed, built;
	struct arena arena;
};

MUST_CHECK struct error *kernel_sources_of(struct system *system, struct kernel_sources **sources);
void kernel_sources_destroy(struct kernel_sources *sources);

/* These yield NULL for a file that is absent or unreadable; its `failure` says why. */
MUST_CHECK struct error *snapshot_kallsyms(struct snapshot *snapshot,
					   const struct kallsyms **kallsyms);
MUST_CHECK struct error *snapshot_modules(struct snapshot *snapshot,
					  const struct module_list **modules);
MUST_CHECK struct error *snapshot_kcore(struct snapshot *snapshot, const struct kcore **kcore);

/* Adds the file's failure to the object's verdicts. */
MUST_CHECK struct error *snapshot_note_failure(struct object *object,
					       const struct snapshot_file *file);

/* A module's files in /lib/modules, and in --module-dir. */
MUST_CHECK struct error *sources_installed_module(struct kernel_sources *sources, const char *name,
						  const struct module_path **files);
MUST_CHECK struct error *sources_built_module(struct kernel_sources *sources, const char *name,
					      const struct module_path **files);
