/* The threads and CPUs that a `struct capture_target` stands for at this moment. */
#pragma once

#include "capture/number_set.h"
#include "capture/options.h"

enum {
	ANY_THREAD = -1
};

enum target_kind {
	TARGET_COMMAND, /* it has not begun, so the kernel will tell all about it */
	TARGET_THREADS,
	TARGET_CPUS,
};

struct resolved_target {
	enum target_kind kind;
	struct number_set threads; /* for TARGET_CPUS, ANY_THREAD alone */
	struct number_set cpus, online_cpus;
};

/* Free the result either way. */
MUST_CHECK struct error *target_resolve(const struct capture_target *wanted,
					struct resolved_target *target);
void resolved_target_free(struct resolved_target *target);

/* Adds the threads of a process. */
MUST_CHECK struct error *process_threads(int32_t pid, struct number_set *threads);
