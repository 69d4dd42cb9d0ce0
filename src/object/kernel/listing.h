/* A listing is what one snapshot says about one object: the kernel or a module. */
#pragma once

#include "object/kernel/evidence.h"

/* A zeroed one is absent. */
struct kernel_listing {
	struct kernel_snapshot *snapshot;
	const struct kallsyms_group *group; /* NULL if the kallsyms has nothing on it */
	struct segment placement;	    /* from the object's offsets to the snapshot's */
	struct build_id build_id;
	const struct module_id *module_id; /* NULL if the snapshot does not say */
	bool is_in_place;		   /* it lies where the recording says */
	bool is_recorded_build;		   /* by its id, or by the times of its load or its file */
};

/* Compares the snapshot with the recording, whichever of its files can be read. */
MUST_CHECK struct error *kernel_listing_examine(struct object *object,
						struct kernel_snapshot *snapshot,
						struct kernel_listing *listing,
						struct source_objection *objection);

/* Judges one of the listing's files. A module that is in doubt is tested by its code in kcore. */
MUST_CHECK struct error *kernel_listing_judge(struct object *object,
					      const struct kernel_listing *listing,
					      const struct snapshot_file *file,
					      const struct source_objection *objection,
					      enum source_standing *standing);

/* The best kallsyms or System.map that may speak for the object. */
struct kernel_listing_search {
	struct once once;
	struct kernel_listing accepted, forced;
};

/* `listing` is NULL if there is none. */
MUST_CHECK struct error *kernel_listing_find(struct object *object,
					     struct kernel_listing_search *search,
					     enum search_effort effort,
					     const struct kernel_listing **listing);

void kernel_listing_note_use(struct object *object, const struct kernel_listing *listing);
