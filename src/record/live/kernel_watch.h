/*
 * Records what a capture needs of the kernel besides samples: its map, its modules (module_watch.h)
 * and its generated code (code_watch.h).
 */
#pragma once

#include <poll.h>

#include "record/live/code_watch.h"
#include "record/live/module_watch.h"

/* A zeroed struct is closed, and reports no changes. */
struct kernel_watch {
	const struct notifier *notifier;
	struct kcore kcore; /* closed if this user cannot read it */
	struct module_watch modules;
	struct code_watch code;
};

struct poll_list {
	VEC(struct pollfd) list;
};

/*
 * Synthesizes records for the kernel as it is now, and starts watching. `keeper` may be NULL. Close
 * the watch even after a failure.
 */
MUST_CHECK struct error *kernel_watch_start(struct kernel_watch *watch,
					    const struct capture_plan *plan,
					    struct module_keeper *keeper,
					    const struct notifier *notifier,
					    const struct synthesizer *to);
/* Adds the descriptors that become readable when the kernel announces a change. */
MUST_CHECK struct error *kernel_watch_add_descriptors(const struct kernel_watch *watch,
						      struct poll_list *polled);
/* Synthesizes records, each with its own time, for the changes since the last call. */
MUST_CHECK struct error *kernel_watch_update(struct kernel_watch *watch,
					     const struct synthesizer *to);
/* A cheaper kernel_watch_update() that handles only the changes that the kernel announced. */
MUST_CHECK struct error *kernel_watch_read_events(struct kernel_watch *watch,
						  const struct synthesizer *to);
/* Warns of changes to the kernel's code that could not be recorded. */
void kernel_watch_sum_up(const struct kernel_watch *watch);
void kernel_watch_close(struct kernel_watch *watch);
