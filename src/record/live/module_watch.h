/*
 * Records the loads and unloads of modules. The kernel writes no record for them, so the watch
 * compares /proc/modules with its previous contents. A load becomes a map and text pokes with its
 * code, and an unload becomes a KSYMBOL record that withdraws the range. For init code, see
 * object/kernel/module/kept.h.
 *
 * The tracepoints module_load and module_free say when to compare, and date each change. Without
 * them the watch polls at every update, and a changed range belongs to no module between two polls.
 */
#pragma once

#include "capture/event_clock.h"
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

/* A zeroed struct is closed, and reports no changes. */
struct module_watch {
	struct event_clock clock;
	const struct notifier *notifier;
	const struct kcore *kcore;    /* NULL if this user cannot read it */
	struct module_keeper *keeper; /* or NULL */

	struct module_loads known;
	struct module_tree installed;
	uint64_t last_poll;   /* 0 if there is nothing to watch */
	uint64_t fingerprint; /* of the loaded modules, if there are no listeners */
	bool must_read_again; /* a module was half loaded or half gone */

	struct listeners listeners[MODULE_CHANGE_KINDS]; /* empty if tracepoints are forbidden */
	size_t name_offsets[MODULE_CHANGE_KINDS];
	VEC(struct module_change) changes; /* announced since the last poll */
	bool has_warned;
};

/*
 * Starts listening to the tracepoints, if this user may. Set `clock`, `notifier` and `keeper`
 * first. Close the watch even after a failure.
 */
MUST_CHECK struct error *module_watch_listen(struct module_watch *watch,
					     const struct number_set *cpus);
/* Synthesizes the maps of the modules that are loaded now. */
MUST_CHECK struct error *module_watch_start(struct module_watch *watch, const char *release,
					    const struct synthesizer *to);
/* Synthesizes records, each with its own time, for the changes since the last call. */
MUST_CHECK struct error *module_watch_update(struct module_watch *watch,
					     const struct synthesizer *to);
void module_watch_close(struct module_watch *watch);

static inline bool module_watch_is_listening(const struct module_watch *watch)
{
	return watch->listeners[MODULE_LOADED].list.count;
}
