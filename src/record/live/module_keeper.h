/*
 * Keeps modules for when they are gone: see object/kernel/module/kept.h. Copying a file or reading
 * kallsyms takes too long for the thread that drains the samples, so the keeper has its own.
 */
#pragma once

#include "base/notifier.h"
#include "record/cache/kernel_lists.h"
#include "record/live/module_load.h"

struct module_keeper;

struct module_keeper_options {
	const char *cache;  /* the build-id cache, or NULL */
	bool for_kcore_dir; /* also holds all in memory, for a kcore_dir */
	const struct notifier *notifier;
};

MUST_CHECK struct error *module_keeper_open(const struct module_keeper_options *options,
					    struct module_keeper **keeper);
/* Waits for the work to end. */
void module_keeper_close(struct module_keeper *keeper);

/* The kallsyms, and the functions of the modules that are loaded already. Call it first. */
MUST_CHECK struct error *module_keeper_add_lists(struct module_keeper *keeper,
						 const struct kernel_lists *lists);
/* A module that has just loaded. It takes over `file`, which is closed if none was found. */
MUST_CHECK struct error *module_keeper_add_load(struct module_keeper *keeper,
						const struct module_load *load, struct file *file);

/* Waits for the work to end, and adds what the directory's lists do not show. */
MUST_CHECK struct error *module_keeper_add_to_kcore_dir(struct module_keeper *keeper,
							const char *kcore_dir);
