/* What was there before sampling began, as records. */
#pragma once

#include "capture/synthesize.h"
#include "capture/target.h"
#include "object/kernel/generated_code.h"
#include "object/kernel/layout.h"
#include "record/live/bpf_programs.h"

/* The names of the target's threads, and the maps of their processes. */
MUST_CHECK struct error *snapshot_threads(const struct synthesizer *to,
					  const struct resolved_target *target,
					  const struct notifier *notifier);

/* The maps of the host's kernel and modules. */
void snapshot_kernel(const struct synthesizer *to, const struct kernel_layout *layout);
void snapshot_module(const struct synthesizer *to, const struct loaded_module *module);
void snapshot_module_gone(const struct synthesizer *to, const char *name, struct runtime_addr start,
			  uint64_t size);
/* The init code of the module at `module`. A size of 0 ends it. */
void snapshot_init_code(const struct synthesizer *to, struct runtime_addr module,
			struct runtime_addr start, uint64_t size);

/* The maps of the kernels and modules of the guests that the options describe. */
MUST_CHECK struct error *snapshot_guests(const struct synthesizer *to,
					 const struct capture_options *options);

/* Names a BPF function or trampoline, and yields its size, which `programs` may know better. */
uint32_t snapshot_generated_function(const struct synthesizer *to,
				     const struct generated_function *function,
				     const struct bpf_programs *programs);
/* Names them all, if this user may list BPF programs and any is loaded. */
MUST_CHECK struct error *snapshot_bpf(const struct synthesizer *to);
