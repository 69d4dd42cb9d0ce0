/*
 * The kernel writes no record when a module comes or goes, so we compare its list of modules with
 * the last one. A load becomes a map, and an unload a KSYMBOL record that withdraws the range.
 *
 * The tracepoints module_load and module_free say when to look, and date each change. Without
 * them we look every time, and a changed range belongs to no module between the two looks.
 */
#pragma once

#include "capture/numbers.h"
#include "capture/ring.h"
#include "capture/synthesize.h"
#include "object/kernel/layout.h"

enum module_change_kind {
	MODULE_LOADED,
	MODULE_FREED,
	MODULE_CHANGE_KINDS
};

struct module_change {
	uint64_t time;
	enum module_change_kind kind;
	char name[64];
};

struct module_listener {
	int fd;
	enum module_change_kind kind;
	struct ring ring;
};

/* A zeroed one is closed, and sees no change. */
struct module_watch {
	const char *root; /* as for file_open() */
	clockid_t clock;
	struct kernel_layout known;
	uint64_t last_look;   /* 0 if there is nothing to watch */
	uint64_t fingerprint; /* of /proc/modules, if there are no listeners */

	VEC(struct module_listener) listeners; /* poll them; none if we may not */
	size_t name_offsets[MODULE_CHANGE_KINDS];
	VEC(struct module_change) changes; /* heard of since the last look */
};

/* Puts the maps of the kernel and its modules as they are now. Close the watch either way. */
MUST_CHECK struct error *module_watch_start(struct module_watch *watch, const struct numbers *cpus,
					    const struct synthesizer *to);
/* Puts records for what has changed since, with their own times. */
MUST_CHECK struct error *module_watch_update(struct module_watch *watch,
					     const struct synthesizer *to);
void module_watch_close(struct module_watch *watch);
