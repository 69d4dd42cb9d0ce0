/* What may speak against a source for the kernel or a module, for object_judge() to weigh. */
#pragma once

#include "object/kernel/sources.h"

/* How far a search may go. */
enum search_effort {
	EFFORT_USUAL,
	EFFORT_LAST_RESORT, /* downloads, and what only --trust-symbols lets through */
};

enum source_standing {
	STANDING_REFUSED,
	STANDING_FORCED, /* found by searching, and let through by --trust-symbols */
	STANDING_ACCEPTED,
};

/* The case against a source. A zeroed one has nothing against it; the first charge stands. */
struct source_objection {
	char reason[320];
	const char *remedy;
};

void objection_raise(struct source_objection *objection, const char *remedy, const char *format,
		     ...) PRINTF_LIKE(3, 4);

/* object_judge(), with the objection as the contradiction. */
MUST_CHECK struct error *kernel_source_judge(struct object *object, struct source_evidence evidence,
					     const struct source_objection *objection,
					     enum source_standing *standing);

/* NULL if the recording has none that counts. */
const struct build_id *recorded_build_id(const struct object *object);

/* Either release may be NULL. */
void check_release(const char *recorded, const char *found, struct source_objection *objection);

/*
 * The source's address for the kernel's reference symbol. If that cannot be had, it objects and
 * assumes that the kernel did not move.
 */
uint64_t check_reference(const struct object *kernel, const struct landmarks *marks,
			 struct source_objection *objection);

/* Whether the recorded map ends on one of the source's landmarks; it objects if it should. */
bool check_text_length(const struct object *kernel, const struct landmarks *marks,
		       uint64_t reference, struct source_objection *objection);

/* Whether a module's recorded size is the kernel's figure, and not one that perf made up. */
bool module_size_is_exact(const struct object *module);
