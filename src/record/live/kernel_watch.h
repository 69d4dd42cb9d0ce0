/* What a capture learns of the kernel besides its samples: its map, modules and code. */
#pragma once

#include <poll.h>

#include "record/live/code_watch.h"
#include "record/live/module_watch.h"

/* A zeroed one is closed, and sees no change. */
struct kernel_watch {
	const struct notifier *notifier;
	struct kcore kcore; /* closed if this user cannot read it */
	struct module_watch modules;
	struct code_watch code;
};

struct poll_list {
	VEC(struct pollfd) list;
};

/* Puts what is there now. `keeper` may be NULL. Close the watch either way. */
MUST_CHECK struct error *kernel_watch_start(struct kernel_watch *watch,
					    const struct capture_plan *plan,
					    struct module_keeper *keeper,
					    const struct notifier *notifier,
					    const struct synthesizer *to);
/* Adds the descriptors that are readable when there is news. */
MUST_CHECK struct error *kernel_watch_add_descriptors(const struct kernel_watch *watch,
						      struct poll_list *polled);
/* Puts records for what has changed since, with their own times. */
MUST_CHECK struct error *kernel_watch_update(struct kernel_watch *watch,
					     const struct synthesizer *to);
/* The part of an update that the kernel has announced, which costs little if there is none. */
MUST_CHECK struct error *kernel_watch_read_events(struct kernel_watch *watch,
						  const struct synthesizer *to);
/* Tells the user what could not be had. */
void kernel_watch_sum_up(const struct kernel_watch *watch);
void kernel_watch_close(struct kernel_watch *watch);
