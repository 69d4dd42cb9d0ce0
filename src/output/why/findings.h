/*
 * What `perfsym why` shows: how much each object was sampled, and how its stacks ended. Verdicts
 * and remedies are the object's own (object/verdict.h); nothing is decided here.
 */
#pragma once

#include "base/text.h"
#include "object/verdict.h"
#include "profile/profile.h"

/* A sampled function, and those that were folded into it. The names are as they are shown. */
struct folded_finding {
	const struct function *function;
	const char **others;
	size_t other_count;
};

/* All counts are of samples. */
struct object_finding {
	struct object *object;		       /* NULL for addresses that no map held */
	uint64_t samples, unnamed;	       /* by their own address */
	uint64_t in_stacks, unnamed_in_stacks; /* by any frame of theirs */
	uint64_t stack_ends[STACK_END_COUNT];  /* by their last frame */

	VEC(struct folded_finding) folded; /* in the order of their first samples */

	const struct frame *example;
	bool kernel_had_no_map;
	const struct profile_row *last_row, *last_unnamed_row; /* so that a row counts once */
};

struct why_findings {
	const char *recording;
	bool has_kernel_map;
	uint64_t samples, unnamed;
	uint64_t unwound; /* samples whose stack has a reason to end */
	uint64_t stack_ends[STACK_END_COUNT];
	uint32_t stack_copy_size;
	VEC(struct object_finding) objects; /* heaviest first */
	struct arena arena;
};

/*
 * With a `pattern`, keeps the objects of that name, or else those whose name holds it. Each is
 * asked for lines and code too, so that every source has been tried. Free the findings either way.
 */
MUST_CHECK struct error *why_findings_gather(const struct profile *profile, const char *pattern,
					     struct why_findings *findings);
void why_findings_free(struct why_findings *findings);

const char *finding_name(const struct object_finding *finding);
/* What explains an object that has no sources to try, or NULL. */
const char *finding_note(const struct object_finding *finding);

struct stack_end_words {
	const char *key, *phrase;
};

struct stack_end_words stack_end_words(enum stack_end end);
/* Appends nothing if there is nothing to fix. */
void put_stack_end_fix(struct text *text, const struct why_findings *findings, enum stack_end end);

/* For one bit of enum need; NULL past the last. */
const char *need_name(enum need need);
