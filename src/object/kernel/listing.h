/*
 * A listing is what one snapshot's kallsyms says about one object, the kernel or a module: its
 * symbols, its address and its build. This file finds and judges listings.
 */
#pragma once

#include "object/kernel/evidence.h"

/* A zeroed struct stands for no listing. */
struct kernel_listing {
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
 * Fills in the listing from the snapshot's readable files, and objects if they contradict the
 * recording.
 */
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

/* The search for the best kallsyms or System.map that may be used for an object. */
struct kernel_listing_search {
	struct once once;
	struct kernel_listing accepted, forced;
};

/* Runs the search once, and yields its listing or NULL. A forced one needs EFFORT_LAST_RESORT. */
MUST_CHECK struct error *kernel_listing_find(struct object *object,
					     struct kernel_listing_search *search,
					     enum search_effort effort,
					     const struct kernel_listing **listing);

void kernel_listing_note_use(struct object *object, const struct kernel_listing *listing);
