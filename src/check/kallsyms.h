/* Checks whether a vmlinux and a kallsyms describe the same kernel, symbol by symbol. */
#pragma once

#include "object/catalog.h"

enum difference_kind {
	/* Harmful differences, which would give an address a wrong name or none. */
	DIFFERENCE_MOVED,
	DIFFERENCE_ONLY_IN_VMLINUX,
	DIFFERENCE_ONLY_IN_KALLSYMS,
	/* Harmless differences, which change no address's name. */
	DIFFERENCE_LEFT_OUT, /* in vmlinux, and of a kind that a kallsyms may lack */
	DIFFERENCE_EXTRA,    /* in kallsyms: an alias or a variable that vmlinux lacks */
	DIFFERENCE_END,	     /* the next symbol is over a page from the function's end */
	DIFFERENCE_KINDS,
	DIFFERENCE_FIRST_HARMLESS = DIFFERENCE_LEFT_OUT,
};

/* A symbol on which the two files disagree. Addresses are as in the kallsyms, with its slide. */
struct kallsyms_difference {
	const char *name;
	uint64_t in_vmlinux, in_kallsyms; /* 0 if absent; for DIFFERENCE_END, the two ends */
};

/* A code section of vmlinux, or a module's code. */
struct compared_map {
	const char *name;
	uint64_t start, size;
	size_t in_vmlinux, in_kallsyms; /* how many symbols each file has in the map */
	bool is_module;
};

struct kallsyms_check {
	const char *vmlinux_path, *kallsyms_path;
	struct build_id vmlinux_id, kallsyms_id; /* a kallsyms has its root's id, if any */
	uint64_t slide;
	size_t matched;
	VEC(struct compared_map) maps;
	VEC(struct kallsyms_difference) differences[DIFFERENCE_KINDS];
	struct arena arena;
};

/*
 * Fails if there is nothing to compare. Free `check` even after a failure. All its strings are
 * printable.
 */
MUST_CHECK struct error *check_kallsyms(const struct search_options *options,
					const struct notifier *notifier,
					struct kallsyms_check *check);
void kallsyms_check_free(struct kallsyms_check *check);

/* Counts the harmful differences, and one more if the build-ids differ. */
size_t kallsyms_check_mismatches(const struct kallsyms_check *check);
