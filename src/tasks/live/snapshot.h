/* What was there before sampling began, as records. */
#pragma once

#include "capture/synthesize.h"
#include "capture/target.h"
#include "object/kernel/layout.h"

/* The names of the target's threads, and the maps of their processes. */
MUST_CHECK struct error *snapshot_threads(const struct synthesizer *to,
					  const struct resolved_target *target,
					  const struct notifier *notifier);

/* The maps of the host's kernel and modules. */
void snapshot_kernel(const struct synthesizer *to, const struct kernel_layout *layout);
void snapshot_module(const struct synthesizer *to, const struct loaded_module *module);

/* The same for the guests that the options describe. */
MUST_CHECK struct error *snapshot_guests(const struct synthesizer *to,
					 const struct capture_options *options);

/* The BPF programs that are loaded, if this user may list them. */
MUST_CHECK struct error *snapshot_bpf(const struct synthesizer *to);
