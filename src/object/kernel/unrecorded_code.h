/*
 * Names the BPF programs and trampolines that have no record, since they are older than the
 * recording. The kallsyms that was stored with it, or that the user named, lists them.
 */
#pragma once

#include "object/kernel/generated_code.h"
#include "object/object.h"

/* A zeroed struct has not been read yet. */
struct unrecorded_code {
	struct once once;
	struct generated_code listed;
};

/* Sets `symbol` if such code is there. `object` is the kernel, or a module whose map spans it. */
MUST_CHECK struct error *unrecorded_code_at(struct object *object, struct file_offset offset,
					    struct symbol *symbol);
