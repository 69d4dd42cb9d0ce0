/*
 * Stores modules so that they can be resolved after they are gone: see object/kernel/module/kept.h.
 * Copying a file or reading kallsyms takes too long for the thread that drains the ring buffers, so
 * the keeper has a thread of its own. All functions here are for the recorder's thread.
 */
#pragma once

#include "base/notifier.h"
#include "record/cache/kernel_lists.h"
#include "record/live/module_load.h"

struct module_keeper;

struct module_keeper_options {
	const char *cache;  /* the build-id cache, or NULL */
	bool for_kcore_dir; /* also keeps everything in memory, for a kcore_dir */
	const struct notifier *notifier;
};

MUST_CHECK struct error *module_keeper_open(const struct module_keeper_options *options,
					    struct module_keeper **keeper);
/* Waits for the keeper's thread, and frees the keeper. */
void module_keeper_close(struct module_keeper *keeper);

/*
 * Stores kallsyms, and the function lists of the modules that are loaded already. It runs on the
 * calling thread, so it must precede the first module_keeper_add_load().
 */
MUST_CHECK struct error *module_keeper_add_lists(struct module_keeper *keeper,
						 const struct kernel_lists *lists);
/* Queues a module that has just loaded. It takes over `file`, which may be a closed one. */
MUST_CHECK struct error *module_keeper_add_load(struct module_keeper *keeper,
						const struct module_load *load, struct file *file);

/* Waits for the keeper's thread, and writes the modules that the kcore_dir's lists omit. */
MUST_CHECK struct error *module_keeper_add_to_kcore_dir(struct module_keeper *keeper,
							const char *kcore_dir);
