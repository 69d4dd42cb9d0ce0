/*
 * Gathers what `perfsym why` shows: how much each object was sampled, and how its stacks ended. The
 * verdicts and remedies belong to the objects (object/verdict.h); none is reached here.
 */
#pragma once

#include "base/text.h"
#include "object/verdict.h"
#include "profile/profile.h"

/* A sampled function, and the display names of the functions that were folded into its code. */
struct folded_finding {
	const struct function *function;
	const char **others;
	size_t other_count;
};

/* What the samples say about one object. Every count is a number of samples. */
struct object_finding {
	struct object *object;		       /* NULL for addresses that no map held */
	uint64_t samples, unnamed;	       /* samples whose ip is in the object */
	uint64_t in_stacks, unnamed_in_stacks; /* samples with any frame in it */
	uint64_t stack_ends[STACK_END_COUNT];  /* stacks that end in it, by cause */

	VEC(struct folded_finding) folded; /* in the order of their first samples */

	const struct frame *example; /* any frame in the object, to ask for lines and code */
	bool kernel_had_no_map;
	/* so that a row is counted only once */
	const struct profile_row *last_row, *last_unnamed_row;
};

struct why_findings {
	const char *recording;
	bool has_kernel_map;
	uint64_t samples, unnamed;
	uint64_t unwound; /* samples whose stack perfsym unwound */
	uint64_t stack_ends[STACK_END_COUNT];
	uint32_t stack_copy_size;
	VEC(struct object_finding) objects; /* heaviest first */
	struct arena arena;
};

/*
 * A `pattern` keeps only the objects with that name or, if there are none, those whose name
 * contains it. Each kept object is asked for lines and code too, so that every source has a
 * verdict. The findings borrow from the profile's session. Free them even after a failure.
 */
MUST_CHECK struct error *why_findings_gather(const struct profile *profile, const char *pattern,
					     struct why_findings *findings);
void why_findings_free(struct why_findings *findings);

const char *finding_name(const struct object_finding *finding);
/* Returns an explanation for an object that has no sources to try, or NULL for any other. */
const char *finding_note(const struct object_finding *finding);

/* How a cause of the end of a stack is named: `key` in JSON, and `phrase` in text. */
struct stack_end_words {
	const char *key, *phrase;
};

struct stack_end_words stack_end_words(enum stack_end end);
/* Appends advice for stacks that ended in this way. Appends nothing if they need no fix. */
void put_stack_end_fix(struct text *text, const struct why_findings *findings, enum stack_end end);

/* Returns the name of one bit of enum need, or NULL for a bit past the last. */
const char *need_name(enum need need);
