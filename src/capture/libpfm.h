/*
 * Wraps libpfm4, which has the CPU vendors' tables of events. It is loaded when first needed, since
 * relocating those tables would slow every start. It has global state, so only one thread may use
 * it. Its header defines a perf_event_attr of its own, which is why nothing else includes that.
 */
#pragma once

#include "base/error.h"
#include "base/scan.h"
#include "base/vec.h"

/* The events of one PMU of this CPU model. All of libpfm's strings are static. */
struct libpfm_table {
	const char *name, *description; /* "skx", "Intel Skylake X" */
	bool is_of_core;
	int first_event;
};

/* A zeroed struct is not loaded, and has no tables. */
struct libpfm {
	struct libpfm_calls *calls;
	VEC(struct libpfm_table) tables;
};

/* Succeeds, and leaves `calls` NULL, if the library is not installed. */
MUST_CHECK struct error *libpfm_load(struct libpfm *libpfm);
void libpfm_free(struct libpfm *libpfm);

struct libpfm_encoding {
	uint32_t type; /* of the kernel's PMU; PERF_TYPE_RAW also if libpfm did not find that */
	uint64_t config, config1, config2;
	const char *modes;    /* as perf's modifiers; empty unless the attributes narrow them */
	const char *machines; /* G or GH; empty unless the attributes ask for guests */
};

/* Encodes EVENT[:ATTRIBUTE...]. Fails with ERROR_NOT_FOUND if the table lacks a part of that. */
MUST_CHECK struct error *libpfm_encode(const struct libpfm *libpfm,
				       const struct libpfm_table *table, const char *event,
				       struct libpfm_encoding *encoding);

/* Whether `word`, in any case, is a unit mask of the event or a modifier that sets its config. */
bool libpfm_has_attribute(const struct libpfm *libpfm, const struct libpfm_table *table,
			  struct slice event, struct slice word);

/* An event with one of its unit masks. If it has none, those members are NULL. */
struct libpfm_event {
	const char *name, *description;
	const char *unit_mask, *mask_description;
};

struct libpfm_events {
	VEC(struct libpfm_event) list;
};

/* Stops once `events` has `most`. */
MUST_CHECK struct error *libpfm_list(const struct libpfm *libpfm, const struct libpfm_table *table,
				     size_t most, struct libpfm_events *events);
