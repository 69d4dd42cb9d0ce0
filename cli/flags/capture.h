/* Parses the flags that say what to sample, which `record` and `top` share. */
#pragma once

#include "capture/options.h"
#include "cli/flags/sample.h"

struct capture_flags {
	struct capture_options options; /* the flags that need no further parsing */
	struct flag_steps events; /* -e, and the --filter, --exclude-perf and -G that follow it */
	struct sample_flags sample;
	const char *ring_size, *clock;

	const char *preset;  /* the verb's own tracepoints */
	bool needs_all_cpus; /* what they pair with happens in other threads */
};

#define SCHED_CAPTURE                                                                                                                     \
	{                                                                                                                                 \
		.preset =                                                                                                                 \
			"sched:sched_switch,sched:sched_stat_runtime,sched:sched_waking,sched:sched_wakeup_new,sched:sched_migrate_task", \
		.needs_all_cpus = true                                                                                                    \
	}
#define LOCK_CAPTURE                                                   \
	{                                                              \
		.preset = "lock:contention_begin,lock:contention_end", \
		.sample.frame_pointers = true                          \
	}
#define SYSCALL_CAPTURE                                                  \
	{                                                                \
		.preset = "raw_syscalls:sys_enter,raw_syscalls:sys_exit" \
	}
#define BLOCK_CAPTURE                                                     \
	{                                                                 \
		.preset = "block:block_rq_issue,block:block_rq_complete", \
		.sample.frame_pointers = true, .needs_all_cpus = true     \
	}

/*
 * Fills `options`, which borrows the strings of `given`. With no command, -p or -t, the target is
 * the whole machine. The caller frees the options even after a failure.
 */
MUST_CHECK struct error *capture_flags_parse(const struct capture_flags *given, bool has_command,
					     struct capture_options *options);
void capture_options_free(struct capture_options *options);

/* Raises RLIMIT_NOFILE to its hard limit: each event takes a descriptor per CPU and thread. */
void raise_descriptor_limit(void);
