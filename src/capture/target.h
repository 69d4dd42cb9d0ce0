/* Resolves a capture_target to the threads and CPUs that it stands for at this moment. */
#pragma once

#include "capture/number_set.h"
#include "capture/options.h"

enum {
	ANY_THREAD = -1
};

enum target_kind {
	TARGET_COMMAND, /* not yet started, so the kernel will report all its maps */
	TARGET_THREADS,
	TARGET_CPUS,
};

struct resolved_target {
	enum target_kind kind;
	struct number_set threads; /* for TARGET_CPUS, ANY_THREAD alone */
	struct number_set cpus, online_cpus;
	size_t children_left_out; /* those that the processes had, if they were not asked for */
	size_t forbidden; /* processes of the user or among the children that may not be sampled */
};

/* Free `target` even after a failure. */
MUST_CHECK struct error *target_resolve(const struct capture_target *wanted,
					struct resolved_target *target);
void resolved_target_free(struct resolved_target *target);

/* Tells which processes the user may have meant, and does not get. */
void target_explain(const struct resolved_target *target, const struct notifier *notifier);

/* Adds the threads of a process. */
MUST_CHECK struct error *process_threads(int32_t pid, struct number_set *threads);

/* Whether this process's pids are not those of the kernel's tracepoints. */
bool is_in_pid_namespace(void);
