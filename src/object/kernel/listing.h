/* A listing is what one snapshot says about one object: the kernel or a module. */
#pragma once

#include "object/kernel/evidence.h"

/* A zeroed one is absent. */
struct listing {
	struct snapshot *snapshot;
	const struct kallsyms_group *group; /* NULL if the kallsyms has nothing on it */
	struct segment placement;	    /* from the object's offsets to the snapshot's */
	struct build_id build_id;
	const struct module_id *module_id; /* NULL if the snapshot does not say */
	bool is_in_place;		   /* it lies where the recording says */
	bool is_recorded_build;		   /* by its id, or by the times of its load or its file */
};

/* Compares the snapshot with the recording, whichever of its files can be read. */
MUST_CHECK struct error *listing_examine(struct object *object, struct snapshot *snapshot,
					 struct listing *listing, struct objection *objection);

/* Judges one of the listing's files. A module that is in doubt is tested by its code in kcore. */
MUST_CHECK struct error *listing_judge(struct object *object, const struct listing *listing,
				       const struct snapshot_file *file,
				       const struct objection *objection, enum standing *standing);

/* The best kallsyms or System.map that may speak for the object. */
struct listing_search {
	struct once once;
	struct listing accepted, forced;
};

/* `listing` is NULL if there is none. */
MUST_CHECK struct error *listing_find(struct object *object, struct listing_search *search,
				      enum effort effort, const struct listing **listing);

void listing_note_use(struct object *object, const struct listing *listing);
