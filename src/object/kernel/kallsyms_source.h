/*
 * A kallsyms source is what one snapshot's kallsyms says about one object, the kernel or a module:
 * its symbols, its address and its build. This file finds and judges such sources.
 */
#pragma once

#include "object/kernel/evidence.h"

/* A zeroed struct stands for no source. */
struct kallsyms_source {
	struct kernel_snapshot *snapshot;
	const struct kallsyms_group *group; /* NULL if the kallsyms has nothing on it */
	/* Converts the object's offsets to the snapshot's addresses. */
	struct segment placement;
	struct build_id build_id;
	const struct module_id *module_id; /* NULL if the snapshot does not say */
	bool is_in_place;		   /* the object is at its recorded address */
	bool is_recorded_build;		   /* proven by its id, or by load or file times */
};

/*
 * Fills in the source from the snapshot's readable files, and objects if they contradict the
 * recording.
 */
MUST_CHECK struct error *kallsyms_source_examine(struct object *object,
						 struct kernel_snapshot *snapshot,
						 struct kallsyms_source *source,
						 struct source_objection *objection);

/* Judges one of the snapshot's files. A module that is in doubt is tested by its code in kcore. */
MUST_CHECK struct error *kallsyms_source_judge(struct object *object,
					       const struct kallsyms_source *source,
					       const struct snapshot_file *file,
					       const struct source_objection *objection,
					       enum source_standing *standing);

/* The search for the best kallsyms or System.map that may be used for an object. */
struct kallsyms_source_search {
	struct once once;
	struct kallsyms_source accepted, forced;
};

/* Runs the search once, and yields its source or NULL. A forced one needs EFFORT_LAST_RESORT. */
MUST_CHECK struct error *kallsyms_source_find(struct object *object,
					      struct kallsyms_source_search *search,
					      enum search_effort effort,
					      const struct kallsyms_source **source);

void kallsyms_source_note_use(struct object *object, const struct kallsyms_source *source);
