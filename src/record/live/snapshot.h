/*
 * Synthesizes the side-band records for threads, kernels, modules and BPF code: chiefly for what
 * existed before sampling began.
 */
#pragma once

#include "capture/event_clock.h"
#include "capture/synthesize.h"
#include "capture/target.h"
#include "object/kernel/generated_code.h"
#include "object/kernel/layout.h"
#include "record/live/bpf_programs.h"

/*
 * Synthesizes the comms of the target's threads, and the maps of their processes. A process that
 * may have inherited JIT code is preceded by its parent, and its fork has a time by `clock`.
 */
MUST_CHECK struct error *snapshot_threads(const struct synthesizer *to,
					  const struct resolved_target *target,
					  struct event_clock clock,
					  const struct notifier *notifier);

/* Appends a sample of `mark` for each of the target's threads; see recording/sched_events.h. */
MUST_CHECK struct error *snapshot_states(struct text *out, const struct event *mark,
					 const struct resolved_target *target,
					 struct event_clock clock);

/* Synthesizes the maps of the host's kernel and of the modules in `layout`. */
void snapshot_kernel(const struct synthesizer *to, const struct kernel_layout *layout);
void snapshot_module(const struct synthesizer *to, const struct loaded_module *module);
void snapshot_module_gone(const struct synthesizer *to, const char *name, struct runtime_addr start,
			  uint64_t size);
/* Synthesizes the map of the init code of the module at `module`. A size of 0 unmaps it. */
void snapshot_init_code(const struct synthesizer *to, struct runtime_addr module,
			struct runtime_addr start, uint64_t size);

/* Synthesizes the kernel and module maps of the guests that the options describe. */
MUST_CHECK struct error *snapshot_guests(const struct synthesizer *to,
					 const struct capture_options *options);

/*
 * Synthesizes the KSYMBOL record of a BPF function or trampoline. Returns its size, which is taken
 * from `programs` if that has the function.
 */
uint32_t snapshot_generated_function(const struct synthesizer *to,
				     const struct generated_function *function,
				     const struct bpf_programs *programs);
/*
 * Synthesizes KSYMBOL records for all BPF functions and trampolines, if this user may list BPF
 * programs and any is loaded.
 */
MUST_CHECK struct error *snapshot_bpf(const struct synthesizer *to);
