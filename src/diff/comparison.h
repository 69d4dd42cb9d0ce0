/*
 * The histograms of several recordings, side by side. Entries are matched by what their keys say,
 * never by address, so a rebuild or a different KASLR slide moves nothing. Stripped functions are
 * matched by their offsets, as far as unnamed_builds.h allows.
 *
 * A side's runs are added up as they come, so memory does not grow with their number.
 */
#pragma once

#include "diff/change.h"
#include "diff/naming.h"
#include "diff/sides.h"
#include "profile/event_set.h"
#include "profile/label.h"
#include "profile/table/histogram.h"

struct entry_side {
	struct cost_sums cost;
	struct cost_change change; /* from the baseline; see judgement.h */
};

/*
 * Whether a dso's stripped functions can be told apart is known only after the last recording. So
 * its unnamed code is counted both ways, and one set of entries is dropped at the end.
 */
enum unnamed_view {
	UNNAMED_NONE,
	UNNAMED_BY_OFFSET,
	UNNAMED_AS_ONE,
};

struct compared_entry {
	const char *keys; /* the texts of its keys, one after another, each terminated */
	size_t keys_size;
	enum cpu_mode mode; /* of its function, if a key names that */
	enum unnamed_view view;
	const char *dso;	      /* the short name of its function's, or NULL */
	bool is_doubtful;	      /* it may differ only in which symbols were found */
	struct entry_source *sources; /* only while a recording is being added */
	struct entry_side sides[];
};

struct event_side {
	struct run_group runs; /* those that recorded the event */
	struct weight whole;   /* what 100% is */
};

struct compared_event {
	const struct merged_event *event;
	VEC(struct compared_entry *) entries;
	struct table entries_by_keys;
	struct compared_entry *total; /* of the samples that pass the filters; it has no keys */
	size_t first_empty;	      /* the first recording that has no such sample */
	size_t next_recording;	      /* the one after the last that recorded the event */
	const char *unlike; /* a recording whose event of this name excludes other CPU modes */
	struct event_side sides[];
};

/*
 * Zero a comparison and set its sides, and `events.wanted` to compare one event alone. It copies
 * what it needs, so each session may close once its profile has been added.
 */
struct histogram_comparison {
	const struct compared_side *sides;
	size_t side_count;

	struct key_list keys;
	bool shows_mode[KEY_LIST_CAPACITY];  /* by key: its texts begin as "[k] " does */
	size_t added, side;		     /* the next recording, and its side */
	VEC(struct compared_event *) tables; /* by merged event */
	struct event_set events;
	struct unnamed_builds unnamed_builds;
	struct naming_check naming;	  /* empty unless a key needs symbols */
	struct table runs_by_fingerprint; /* the paths of the current side */
	struct arena arena;
};

/*
 * Adds the next recording. `options` are those of a TABLE_COMPARED plan, and have the same keys for
 * every recording. The tables are complete once the last has been added. To judge changes, the
 * profile must have the distributions of its periods.
 */
MUST_CHECK struct error *comparison_add(struct histogram_comparison *comparison,
					const struct profile *profile,
					const struct histogram_options *options);
void comparison_free(struct histogram_comparison *comparison);

static inline const char *comparison_path(const struct histogram_comparison *comparison,
					  size_t recording)
{
	return comparison->sides[0].paths[recording];
}

static inline const char *next_key_text(const char *text)
{
	return text + strlen(text) + 1;
}

/* Returns the mean of a side's runs, rounded, from a period that is their sum. */
static inline uint64_t period_per_run(const struct compared_event *table, size_t side, uint64_t sum)
{
	size_t runs = table->sides[side].runs.count ?: 1;

	return sum / runs + (2 * (sum % runs) >= runs);
}

static inline uint64_t compared_period(const struct compared_event *table,
				       const struct compared_entry *entry, size_t side)
{
	return period_per_run(table, side, entry->sides[side].cost.weight.period);
}

static inline double compared_percent(const struct compared_event *table,
				      const struct compared_entry *entry, size_t side)
{
	return percent_of(entry->sides[side].cost.weight.period, table->sides[side].whole.period);
}

static inline bool entry_is_on_side(const struct compared_entry *entry, size_t side)
{
	return entry->sides[side].cost.weight.samples;
}

/* A run that recorded waits and had none has measured them: as zero. */
static inline bool side_has_measured(const struct event_side *side)
{
	return side->whole.samples || side->runs.has_measured_lengths;
}

/* Whether a side and the baseline have both measured the event. */
static inline bool side_is_compared(const struct compared_event *table, size_t side)
{
	return side_has_measured(&table->sides[0]) && side_has_measured(&table->sides[side]);
}
