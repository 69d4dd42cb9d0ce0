/*
 * A target is something to look addresses and names up in, at one moment: a kernel, a live process,
 * an ELF file or the end of a recording. It owns a session, which holds its objects.
 *
 * Whatever the options of a target_open_*() function point at must outlive the target.
 */
#pragma once

#include "base/scan.h"
#include "lookup/lookup.h"
#include "session/session.h"

struct lookup_target;

/* Opens the running kernel, or that of the options' root or kallsyms, with its modules. */
MUST_CHECK struct error *target_open_kernel(const struct session_options *options,
					    struct lookup_target **target);
/* Opens a process of this machine as it is now, and the kernel. */
MUST_CHECK struct error *target_open_process(int32_t pid, const struct session_options *options,
					     struct lookup_target **target);
/* Opens a program, library, vmlinux or module. The path is under the options' root, if any. */
MUST_CHECK struct error *target_open_file(const char *path, const struct session_options *options,
					  struct lookup_target **target);
/* Opens the options' vmlinux as a file, and takes nothing from the running kernel. */
MUST_CHECK struct error *target_open_kernel_build(const struct session_options *options,
						  struct lookup_target **target);
/*
 * Reads all of `source`, which must outlive the target. The target has the kernel as it was at the
 * end, and one process as it was last seen. A `pid` of 0 picks the process with the most samples.
 */
MUST_CHECK struct error *target_open_recording(struct record_source *source, int32_t pid,
					       const struct session_options *options,
					       struct lookup_target **target);
void target_close(struct lookup_target *target);
DEFINE_AUTO(target_close, struct lookup_target)

/* Adds a module to a target from target_open_kernel_build(). Other targets ignore the call. */
MUST_CHECK struct error *target_add_module(struct lookup_target *target, struct slice name);

struct session *target_session(const struct lookup_target *target);
const struct lookup_scope *target_scope(const struct lookup_target *target);
