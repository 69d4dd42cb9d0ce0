/*
 * The events that a CPU's vendor names, from libpfm's tables for this CPU model. A name has any
 * case, and is in perf's spelling or in libpfm's:
 *
 *   mem_load_retired.l3_miss   MEM_LOAD_RETIRED:L3_MISS   skx::UOPS_ISSUED:ANY:c=1:i
 *
 * It stands for terms of a PMU, as a name in sysfs does.
 */
#pragma once

#include "base/text.h"
#include "capture/libpfm.h"
#include "capture/pmu.h"

/* A table, and the PMU that counts its events. */
struct vendor_pmu {
	struct pmu pmu;
	const struct libpfm_table *table;
};

/* A zeroed struct is not loaded. */
struct vendor_events {
	bool is_loaded;
	/* The kernel has no PMU for the cores, so a made-up `cpu` has their table. */
	bool lacks_counters;
	struct libpfm libpfm;
	VEC(struct vendor_pmu) pmus;
};

/* Does nothing the second time. `pmus` are all of this machine's, whose names must outlive this. */
MUST_CHECK struct error *vendor_events_load(struct vendor_events *vendor, const struct pmus *pmus);
void vendor_events_free(struct vendor_events *vendor);

/*
 * Returns the part of `text` that would be a vendor's name, before any /terms/ and perf's
 * modifiers. Colons part libpfm's attributes too, so only the tables can tell where it ends.
 */
struct slice vendor_name_in(const struct vendor_events *vendor, struct slice text);

/* What a name stands for. Only libpfm's attributes, such as u=1, give it modifiers. */
struct vendor_event {
	struct kernel_setting terms; /* empty if the PMU has no such event */
	char modifiers[sizeof("uGH")];
};

MUST_CHECK struct error *vendor_event_find(const struct vendor_events *vendor,
					   const struct pmu *pmu, struct slice name,
					   struct vendor_event *event);

/* Appends an event's name in perf's spelling. */
void vendor_put_name(struct text *text, const struct libpfm_event *event);
