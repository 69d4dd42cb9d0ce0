/* Whether a vmlinux and a kallsyms describe the same kernel, symbol by symbol. */
#pragma once

#include "object/catalog.h"

enum difference_kind {
	/* These would give an address a wrong name, or none. */
	DIFFERENCE_MOVED,
	DIFFERENCE_ONLY_IN_VMLINUX,
	DIFFERENCE_ONLY_IN_KALLSYMS,
	/* These would not. */
	DIFFERENCE_LEFT_OUT, /* in vmlinux, and of a kind that a kallsyms may lack */
	DIFFERENCE_EXTRA,    /* in kallsyms: an alias or a variable that vmlinux lacks */
	DIFFERENCE_END,	     /* the next symbol is over a page from the function's end */
	DIFFERENCE_KINDS,
	DIFFERENCE_FIRST_HARMLESS = DIFFERENCE_LEFT_OUT,
};

/* Strings in these structs are printable, and addresses are the kallsyms's. */
struct difference {
	const char *name;
	uint64_t in_vmlinux, in_kallsyms; /* 0: absent. For DIFFERENCE_END, the two ends. */
};

/* A code section of vmlinux, or a module's code. */
struct compared_map {
	const char *name;
	uint64_t start, size;
	size_t in_vmlinux, in_kallsyms; /* symbols */
	bool is_module;
};

struct kallsyms_check {
	const char *vmlinux_path, *kallsyms_path;
	struct build_id vmlinux_id, kallsyms_id; /* the second is the root's, if it has one */
	uint64_t slide;
	size_t matched;
	VEC(struct compared_map) maps;
	VEC(struct difference) differences[DIFFERENCE_KINDS];
	struct arena arena;
};

/* Fails if there is nothing to compare. Free the result either way. */
MUST_CHECK struct error *check_kallsyms(const struct search_options *options,
					const struct notifier *notifier,
					struct kallsyms_check *check);
void kallsyms_check_free(struct kallsyms_check *check);

/* Harmful differences, counting one for build-ids that differ. */
size_t kallsyms_check_mismatches(const struct kallsyms_check *check);
