/*
 * Gathers what `perfsym why` shows: how much each object was sampled, how its stacks ended, and the
 * problems that follow. The verdicts belong to the objects (object/verdict.h); none is reached
 * here.
 */
#pragma once

#include "base/text.h"
#include "object/jit/runtimes.h"
#include "object/verdict.h"
#include "profile/profile.h"

/* A sampled function, and the display names of the functions that were folded into its code. */
struct folded_finding {
	const struct function *function;
	const char **others;
	size_t other_count;
};

/* Both strings are printable, and live as long as the findings. */
struct why_advice {
	const char *cause;
	const char *fix; /* NULL if the user can do nothing */
};

/* What the samples say about one object. Every count is a number of samples. */
struct object_finding {
	struct object *object;		       /* NULL for addresses that no map held */
	uint64_t samples, unnamed;	       /* samples whose ip is in the object */
	uint64_t in_stacks, unnamed_in_stacks; /* samples with any frame in it */
	uint64_t stack_ends[STACK_END_COUNT];  /* stacks that end in it, by cause */
	uint64_t unnamed_callers; /* samples with an unnamed caller in it, libc's start-up aside */
	struct why_advice names;  /* zero if no frame in it lacks a name */

	const struct language_runtime *interpreter; /* the one that this file holds, or NULL */
	/* Samples in the interpreter that lack the function it ran, and those of them with no log.
	 */
	uint64_t interpreted, unlogged;
	bool was_told_to_log; /* the recorded command line has the interpreter's setting */
	bool has_known_flags; /* for JIT code: that command line started its runtime */
	/* Stacks that may skip a Java method, and those where one compiled method called another.
	 */
	uint64_t with_gap, with_method_call;
	struct object *jit; /* the JIT object of a program that ran this object, or NULL */

	VEC(struct folded_finding) folded; /* in the order of their first samples */

	const struct frame *example; /* any frame in the object, to ask for lines and code */
	bool kernel_had_no_map;
	uint64_t of_outsiders; /* of the unmapped `in_stacks`; see OUTSIDERS_COMM */
	/* so that a row is counted only once */
	const struct profile_row *last_row, *last_unnamed_row, *last_caller_row;
};

enum why_problem_kind {
	PROBLEM_NAMES,	     /* samples have no name */
	PROBLEM_CALLERS,     /* callers have no name */
	PROBLEM_INTERPRETED, /* an interpreter has names, but the functions that it ran do not */
	PROBLEM_GAPS,	     /* stacks that look whole may skip callers */
	PROBLEM_STACKS,	     /* stacks are cut short */
};

/* One cause with its fix, and the objects that it applies to. */
struct why_problem {
	enum why_problem_kind kind;
	uint64_t samples;
	struct why_advice advice;
	const struct object_finding *finding; /* the heaviest of the objects */
	size_t other_objects;
};

struct why_findings {
	const char *recording;
	const char *command_line; /* the recorder's, joined by spaces; untrusted */
	bool has_kernel_map, has_lost_records;
	uint64_t samples, unnamed;
	uint64_t unwound; /* samples whose stack perfsym unwound */
	uint64_t stacks; /* `unwound`, and the kernel's call chains too if any of those is broken */
	uint64_t stack_ends[STACK_END_COUNT];
	struct object_finding unseen_caller; /* has the broken chains that show no culprit */
	uint32_t stack_copy_size;
	VEC(struct object_finding) objects; /* heaviest first */
	VEC(struct why_problem) problems;   /* heaviest first */
	struct table jit_objects;	    /* by pid */
	struct arena arena;
};

/*
 * A `pattern` keeps only the objects with that name or, if there are none, those whose name
 * contains it. Each kept object is asked for lines and code too, so that every source has a
 * verdict. The profile must not merge threads. The findings borrow from its session. Free them even
 * after a failure.
 */
MUST_CHECK struct error *why_findings_gather(const struct profile *profile, const char *pattern,
					     struct why_findings *findings);
void why_findings_free(struct why_findings *findings);

const char *finding_name(const struct object_finding *finding);

/* Returns the name of one bit of enum need, or NULL for a bit past the last. */
const char *need_name(enum need need);
