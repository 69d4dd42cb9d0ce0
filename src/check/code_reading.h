/*
 * Checks object_read_code() against objdump, at every distinct sampled address. Kernel code gets
 * one pass with its file and one with kcore.
 */
#pragma once

#include "check/objdump.h"
#include "profile/profile.h"

enum {
	DIFFERENCES_KEPT = 5
};

/*
 * One object checked against one source. Each sampled address is either compared or skipped, and
 * the strings are printable.
 */
struct code_reading_pass {
	const char *object;
	const char *source; /* "file", "vmlinux", "module" or "kcore" */
	const char *path;   /* NULL if there is none */
	size_t compared, differing, skipped;
	const char *why_skipped;
	const char *differences[DIFFERENCES_KEPT]; /* the first few, followed by NULL */
};

struct code_reading {
	VEC(struct code_reading_pass) passes;
	size_t compared, differing, skipped;
	struct arena arena;
};

/* `result` must be zeroed. Free it even after a failure. */
MUST_CHECK struct error *check_code_reading(const struct profile *profile, struct objdump *objdump,
					    struct code_reading *result);
void code_reading_free(struct code_reading *result);
