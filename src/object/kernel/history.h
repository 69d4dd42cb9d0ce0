/*
 * The modules and generated code that came and went in the host's kernel during the recording. A
 * snapshot without build-ids shows one moment, and only this history can tell whether a sample's
 * code was still the same by then.
 */
#pragma once

#include "base/intervals.h"
#include "object/catalog.h"
#include "object/names.h"

/* A zeroed history has not been read yet. */
struct kernel_history {
	struct once once;
	struct table modules;	  /* by name */
	struct table places;	  /* by address */
	struct table tenancies;	  /* by both: the addresses that each module has had */
	struct intervals changed; /* where generated code came, or anything left, while recording */
	struct arena arena;
};

void kernel_history_free(struct kernel_history *history);

/* How one load of a module compares with all its loads in the recording. */
struct module_history {
	bool is_only_build; /* all loads are known to be of this load's build */
	bool is_last_build; /* the module that was loaded at the end is of this build */
};

/* The history_*() queries read the whole recording once. On a pipe they see no change. */
MUST_CHECK struct error *history_of_module(const struct object *module,
					   struct module_history *history);
MUST_CHECK struct error *history_has_removal_at(struct system *system, struct runtime_addr start,
						bool *has_removal);
/* Whether generated code came to the range, or anything left it, after the recording began. */
MUST_CHECK struct error *history_has_change_in(struct system *system, struct mapping range,
					       bool *has_change);
