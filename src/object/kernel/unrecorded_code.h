/*
 * BPF programs and trampolines that the recording has no record of, since they are older than it.
 * The kallsyms that was stored with it, or that the user named, lists them.
 */
#pragma once

#include "object/kernel/generated_code.h"
#include "object/object.h"

/* A zeroed one has not been read. */
struct unrecorded_code {
	struct once once;
	struct generated_code listed;
};

/* Whether there is a kallsyms to ask. It reads nothing. */
bool unrecorded_code_is_possible(const struct object *object);

/* `object` is the kernel, or a module whose map runs over the code. Sets `symbol` if any. */
MUST_CHECK struct error *unrecorded_code_at(struct object *object, struct file_offset offset,
					    struct symbol *symbol);
