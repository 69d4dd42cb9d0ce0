/*
 * Looks up the names in probes and breakpoints, in the files that `report` would read for them:
 * programs and their debug files, kallsyms, vmlinux and modules.
 */
#pragma once

#include "capture/options.h"
#include "capture/probe_event.h"
#include "session/session.h"

struct probe_lookup {
	struct probe_finder finder;
	struct session_options session; /* where to search, and whom to tell */
	int32_t pid;			/* the one running process that is measured, or 0 */
	bool unwinds; /* user stacks will be unwound, so return addresses should stay as they are */
	bool wants_calls; /* leave out inlined copies, as a probe on returns does */
};

/* What `session` points at must outlive the lookup. */
struct probe_lookup probe_lookup_for(const struct session_options *session,
				     const struct capture_target *target);

/* Each of these is the probe_finder's operation, for one kind of probe. */
MUST_CHECK struct error *find_user_sites(const struct probe_lookup *lookup,
					 const struct probe_text *text, struct probe *probe);
MUST_CHECK struct error *find_kernel_sites(const struct probe_lookup *lookup,
					   const struct probe_text *text, struct arena *arena,
					   struct probe *probe);
MUST_CHECK struct error *find_watched_variable(const struct probe_lookup *lookup, struct slice text,
					       struct watched_variable *variable);
