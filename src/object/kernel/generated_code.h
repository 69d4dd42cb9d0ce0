/* Finds the BPF programs, trampolines and kprobe pages that a kallsyms lists. */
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

/* Whether a kallsyms group is a pseudo-module of generated code, such as "bpf". */
bool kallsyms_group_is_generated(const struct kallsyms_group *group);

/*
 * Lists the generated functions. A kallsyms does not say where one ends, and unlisted code such as
 * a seccomp filter may follow. So sizes are measured in `kcore`; if that is NULL, each function
 * gets only the size that it is sure to have.
 */
MUST_CHECK struct error *generated_code_list(const struct kallsyms *kallsyms,
					     const struct kcore *kcore,
					     struct generated_code *code);

/* Returns the function that holds the address, or NULL. */
const struct generated_function *generated_code_find(const struct generated_code *code,
						     struct runtime_addr address);
