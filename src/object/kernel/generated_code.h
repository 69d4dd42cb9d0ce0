/* The BPF programs, trampolines and pages of kprobes that a kallsyms lists. */
#pragma once

#include "format/kernel/kallsyms.h"
#include "format/kernel/kcore.h"

struct generated_function {
	struct runtime_addr start;
	uint64_t size;
	const char *name; /* lives as long as the kallsyms */
	bool is_bpf;
};

struct generated_code {
	VEC(struct generated_function) functions; /* by address */
};

/* Whether a group of this name is such code, and no module. */
bool kallsyms_group_is_generated(const struct kallsyms_group *group);

/*
 * A kallsyms does not say where a function ends, and code that it does not list may follow, such as
 * a seccomp filter. So sizes come from the bytes in `kcore`, or without one are the least sure.
 */
MUST_CHECK struct error *generated_code_list(const struct kallsyms *kallsyms,
					     const struct kcore *kcore,
					     struct generated_code *code);

/* NULL if none holds the address. */
const struct generated_function *generated_code_find(const struct generated_code *code,
						     struct runtime_addr address);
