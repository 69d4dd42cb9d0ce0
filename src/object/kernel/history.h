/*
 * All that came and went in the host's kernel during the recording. A snapshot with no build-ids
 * shows one moment, and only this can tell whether a sample's code was still the same by then.
 */
#pragma once

#include "object/catalog.h"
#include "object/names.h"

enum kernel_change_kind {
	CHANGE_MODULE_LOADED,
	CHANGE_CODE_ADDED, /* a BPF program or trampoline */
	CHANGE_REMOVED,	   /* either */
};

struct kernel_change {
	enum kernel_change_kind kind;
	uint64_t time;
	struct mapping mapping;
	const char *name;
	struct build_id build_id;
};

/* A zeroed one has not been read. */
struct kernel_history {
	struct once once;
	VEC(struct kernel_change) changes; /* by time */
	struct arena arena;
};

void kernel_history_free(struct kernel_history *history);

/* How the recording's loads of one module compare with one of them. */
struct module_history {
	bool is_only_build; /* all loads are known to be of its build */
	bool is_last_build; /* the one that was there at the end is */
};

/* These read the whole recording when first asked. In a pipe they see no change. */
MUST_CHECK struct error *history_of_module(const struct object *module,
					   struct module_history *history);
MUST_CHECK struct error *history_has_removal_at(struct system *system, struct runtime_addr start,
						bool *has_removal);
/* Whether anything was added to the range or removed from it, after the start. */
MUST_CHECK struct error *history_has_change_in(struct system *system, struct mapping range,
					       bool *has_change);
