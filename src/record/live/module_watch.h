/*
 * The kernel writes no record when a module comes or goes, so we compare its list of modules with
 * the last one. A load becomes a map and text pokes with its code, and an unload a KSYMBOL record
 * that withdraws the range. For init code, see object/kernel/module/kept.h.
 *
 * The tracepoints module_load and module_free say when to look, and date each change. Without
 * them we look every time, and a changed range belongs to no module between the two looks.
 */
#pragma once

#include "capture/synthesize.h"
#include "object/kernel/module/tree.h"
#include "record/live/listeners.h"
#include "record/live/module_keeper.h"

enum module_change_kind {
	MODULE_LOADED,
	MODULE_FREED,
	MODULE_CHANGE_KINDS
};

struct module_change {
	uint64_t time;
	enum module_change_kind kind;
	char name[MODULE_NAME_SIZE];
	struct file file; /* that was loaded, if it was found */
	bool was_mapped;
};

struct module_loads {
	VEC(struct module_load) list;
};

/* A zeroed one is closed, and sees no change. */
struct module_watch {
	clockid_t clock;
	const struct notifier *notifier;
	const struct kcore *kcore;    /* NULL if this user cannot read it */
	struct module_keeper *keeper; /* or NULL */

	struct module_loads known;
	struct module_tree installed;
	uint64_t last_poll;   /* 0 if there is nothing to watch */
	uint64_t fingerprint; /* of the loaded modules, if there are no listeners */
	bool must_read_again; /* a module was half loaded or half gone */

	struct listeners listeners[MODULE_CHANGE_KINDS]; /* poll them; none if we may not */
	size_t name_offsets[MODULE_CHANGE_KINDS];
	VEC(struct module_change) changes; /* heard of since the last look */
	bool has_warned;
};

/* Set the first four members before. Close the watch either way. */
MUST_CHECK struct error *module_watch_listen(struct module_watch *watch,
					     const struct number_set *cpus);
/* Puts the maps of the modules as they are now. */
MUST_CHECK struct error *module_watch_start(struct module_watch *watch, const char *release,
					    const struct synthesizer *to);
/* Puts records for what has changed since, with their own times. */
MUST_CHECK struct error *module_watch_update(struct module_watch *watch,
					     const struct synthesizer *to);
void module_watch_close(struct module_watch *watch);

static inline bool module_watch_is_listening(const struct module_watch *watch)
{
	return watch->listeners[MODULE_LOADED].list.count;
}
