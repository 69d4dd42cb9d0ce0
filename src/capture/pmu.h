/* Reads the PMUs that sysfs describes: their named events, and the bits that each term sets. */
#pragma once

#include <linux/perf_event.h>

#include "base/arena.h"
#include "base/file.h"
#include "capture/number_set.h"
#include "capture/settings.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

struct pmu {
	const char *root; /* as for file_open() */
	const char *name;
	uint32_t type;
	struct kernel_setting cpus; /* the CPUs that its events are opened on; empty for all */
	bool is_kind_of_core; /* it serves the cores of one design, which may be all there are */
	bool is_offline;      /* all its CPUs are offline */
};

struct pmus {
	VEC(struct pmu) list;
};

static inline bool pmu_is_of_cores(const struct pmu *pmu)
{
	return pmu->type == PERF_TYPE_RAW || pmu->is_kind_of_core;
}

/* Returns false if there is no such PMU. `root` and `name` must outlive `pmu`. */
bool pmu_find(const char *root, const char *name, struct pmu *pmu);

/* Lists every PMU, sorted by type. Their names are allocated in `arena`. */
MUST_CHECK struct error *pmu_find_all(const char *root, struct arena *arena, struct pmus *pmus);

/*
 * Whether `pattern` stands for the PMU. It is a shell pattern, and may leave out "uncore_" and the
 * number of a box: uncore_imc_0 is also uncore_imc, imc and imc*.
 */
bool pmu_matches(const struct pmu *pmu, const char *pattern);
/* The name that the PMU shares with the other boxes of its kind: uncore_imc for uncore_imc_0. */
struct slice pmu_family(const struct pmu *pmu);

static inline bool pmus_are_boxes_of_one_kind(const struct pmu *a, const struct pmu *b)
{
	return !pmu_is_of_cores(a) && slices_equal(pmu_family(a), pmu_family(b));
}

/* Lists the files of the PMU's `events` or `format`. It may have neither. */
MUST_CHECK struct error *pmu_list(const struct pmu *pmu, const char *folder,
				  struct directory *files);

/* Reads the terms that a named event, in any case, stands for. Returns false if the PMU lacks it.
 */
bool pmu_event_terms(const struct pmu *pmu, struct slice event, struct kernel_setting *terms);

/* How to read the count of a named event. */
struct event_measure {
	double scale;	     /* a count times this is in `unit`; 0 if the event has no scale */
	char unit[32];	     /* safe to print; empty for a plain count */
	bool is_per_package; /* every CPU of a package reads the same counter */
	bool is_snapshot;    /* a reading is a level, not a total that grows */
};

struct event_measure pmu_event_measure(const struct pmu *pmu, struct slice event);

/* Sets the bits of config, config1 or config2 that the term stands for. */
MUST_CHECK struct error *pmu_set_term(const struct pmu *pmu, struct slice term, uint64_t value,
				      struct perf_event_attr *attr);

bool pmu_has_term(const struct pmu *pmu, struct slice term);

/* The bits of one word of the config that a term sets. */
struct term_format {
	unsigned word; /* 0 for config, 1 for config1... */
	uint64_t bits;
};

MUST_CHECK struct error *pmu_term_format(const struct pmu *pmu, struct slice term,
					 struct term_format *format);

/* The reverse of pmu_set_term(): spells the config of `attr` as "event=0xd1,umask=0x20". */
MUST_CHECK struct error *pmu_spell_terms(const struct pmu *pmu, const struct perf_event_attr *attr,
					 struct kernel_setting *terms);
