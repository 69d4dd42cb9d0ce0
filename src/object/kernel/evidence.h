/* Checks that may rule out a source for the kernel or a module, for object_judge() to weigh. */
#pragma once

#include "object/kernel/sources.h"

/* How far a search may go. */
enum search_effort {
	EFFORT_USUAL,
	EFFORT_LAST_RESORT, /* also download, and use what --trust-symbols forces */
};

enum source_standing {
	STANDING_REFUSED,
	STANDING_FORCED, /* found by searching, and let through by --trust-symbols */
	STANDING_ACCEPTED,
};

/* Why a source does not fit. A zeroed struct has no objection, and the first one raised is kept. */
struct source_objection {
	char reason[320];
	const char *remedy;
};

void objection_raise(struct source_objection *objection, const char *remedy, const char *format,
		     ...) PRINTF_LIKE(3, 4);

/* Calls object_judge() with the objection as the contradiction, and notes its remedy. */
MUST_CHECK struct error *kernel_source_judge(struct object *object, struct source_evidence evidence,
					     const struct source_objection *objection,
					     enum source_standing *standing);

/* Returns the object's recorded build-id, or NULL if it has none or a doubtful one. */
const struct build_id *recorded_build_id(const struct object *object);

/* Objects if two kernel releases differ. Either may be NULL, which raises nothing. */
void check_release(const char *recorded, const char *found, struct source_objection *objection);

/*
 * Returns the source's address for the recording's reference symbol. If either lacks it, this
 * objects and returns the recorded address, as if the kernel had not moved.
 */
uint64_t check_reference(const struct object *kernel, const struct kernel_landmarks *marks,
			 struct source_objection *objection);

/* Returns whether the recorded map ends on one of the landmarks, and objects if it ought to. */
bool check_text_length(const struct object *kernel, const struct kernel_landmarks *marks,
		       uint64_t reference, struct source_objection *objection);

/* Whether a module's recorded size is the kernel's figure, and not one that perf made up. */
bool module_size_is_exact(const struct object *module);
