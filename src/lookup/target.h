/*
 * A target is something to look addresses and names up in, at one moment: a kernel, a live process,
 * an ELF file or the end of a recording. It owns a session, which holds its objects.
 */
#pragma once

#include "base/scan.h"
#include "lookup/lookup.h"
#include "session/session.h"

struct target;

/* In all of these, what `options` points at must outlive the target. */

/* The running kernel, or that of the options' root or kallsyms, with its modules. */
MUST_CHECK struct error *target_open_kernel(const struct session_options *options,
					    struct target **target);
/* A process of this machine as it is now, and the kernel. */
MUST_CHECK struct error *target_open_process(int32_t pid, const struct session_options *options,
					     struct target **target);
/* A program, library, vmlinux or module. The path is under the options' root, if there is one. */
MUST_CHECK struct error *target_open_file(const char *path, const struct session_options *options,
					  struct target **target);
/* The options' vmlinux as a file, which owes nothing to the running kernel. */
MUST_CHECK struct error *target_open_kernel_build(const struct session_options *options,
						  struct target **target);
/*
 * Reads all of `source`, which must outlive the target: its kernel at the end, and one process as
 * it was last seen. A `pid` of 0 picks the one with the most samples.
 */
MUST_CHECK struct error *target_open_recording(struct record_source *source, int32_t pid,
					       const struct session_options *options,
					       struct target **target);
void target_close(struct target *target);
DEFINE_AUTO(target_close, struct target)

/* A kernel's build has only the modules that were asked for. Other targets ignore this. */
MUST_CHECK struct error *target_add_module(struct target *target, struct slice name);

struct session *target_session(const struct target *target);
const struct lookup_scope *target_scope(const struct target *target);
