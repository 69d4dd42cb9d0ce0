/*
 * Words the cause of missing names or of a cut stack, and a fix. A fix is given only if it can
 * work for this recording, this object and the flags in use, and if it was not already applied.
 */
#pragma once

#include "output/why/findings.h"

/*
 * Sets the finding's `names`. Where the whole recording allows a better remedy than the search for
 * sources could give, this also replaces the remedy in the object's verdict.
 */
MUST_CHECK struct error *advise_on_names(struct why_findings *findings,
					 struct object_finding *finding);

/* Returns the cause and fix for the stacks that ended in `culprit`, after advise_on_names(). */
struct why_advice advise_on_stacks(const struct why_findings *findings,
				   const struct object_finding *culprit, enum stack_end end);

/* Returns the advice for JIT code whose stacks may skip callers. It has no fix if they do not. */
struct why_advice advise_on_gaps(const struct why_findings *findings,
				 const struct object_finding *jit);

/* Gives the advice for an interpreter whose samples lack the functions that it was running. */
MUST_CHECK struct error *advise_on_interpreter(struct why_findings *findings,
					       const struct object_finding *interpreter,
					       struct why_advice *advice);

/* Whether a JIT log is in use for the object, which may be NULL, or for one of its ancestors. */
bool jit_has_log(struct object *object);

/* Whether the recorded command line has made the setting. */
bool setting_was_made(const struct why_findings *findings, struct runtime_setting setting);

/* Returns an explanation for an object that has no sources to try, or NULL for any other. */
const char *finding_note(const struct object_finding *finding);

/* How a cause of the end of a stack is named: `key` in JSON, and `phrase` in text. */
struct stack_end_words {
	const char *key, *phrase;
};

struct stack_end_words stack_end_words(enum stack_end end);
