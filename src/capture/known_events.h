/* Gathers the events that -e takes on this machine, for `list` and for "did you mean". */
#pragma once

#include "base/notifier.h"
#include "capture/tracefs.h"
#include "capture/vendor_events.h"

/* In the order of a listing. */
enum known_kind {
	KNOWN_HARDWARE,
	KNOWN_SOFTWARE,
	KNOWN_TOOL,
	KNOWN_CACHE,
	KNOWN_IN_SYSFS,
	KNOWN_TO_VENDOR,
	/* These three are forms to fill in, such as rNNN, and not names. */
	KNOWN_RAW,
	KNOWN_BREAKPOINT,
	KNOWN_PROBE,
	KNOWN_TRACEPOINT,
	KNOWN_SDT,
};

#define KNOWN_BIT(kind) (1U << (kind))
#define KNOWN_FORMS (KNOWN_BIT(KNOWN_RAW) | KNOWN_BIT(KNOWN_BREAKPOINT) | KNOWN_BIT(KNOWN_PROBE))
#define KNOWN_NAMES (~KNOWN_FORMS)

/* Any string but the name may be NULL. They come from the machine, and may hold any bytes. */
struct known_event {
	enum known_kind kind;
	const char *name, *alias;
	const char *pmu, *topic;
	const char *description, *long_description;
	const char *encoding;	/* "cpu/event=0x3c/" */
	const char *scale_unit; /* "6.103515625e-05MiB" */
};

struct known_query {
	unsigned kinds;	     /* KNOWN_BIT()s */
	const char *pattern; /* a shell pattern for a name, alias or topic in any case; or NULL */
	const char *pmu;     /* as for pmu_matches(); or NULL */
	bool includes_unusable; /* also events that the kernel has no counter for */
	bool includes_each_box; /* uncore_imc_0 and uncore_imc_1 rather than uncore_imc */
	bool needs_only_names;	/* so the vendor's events are not tried, which is slow */
	bool includes_fields;	/* as the long description of a tracepoint */
};

/* Set `root` and `notifier`, and zero the other members. */
struct known_events {
	const char *root; /* of sysfs and tracefs, as for file_open() */
	const struct notifier *notifier;
	VEC(struct known_event) list;

	struct pmus pmus;
	struct vendor_events vendor;
	struct arena arena;
};

/* Appends what the query asks for. If tracefs cannot be read, a warning says so. */
MUST_CHECK struct error *known_events_gather(struct known_events *known,
					     const struct known_query *query);
void known_events_free(struct known_events *known);
