/*
 * A profile grouped by keys and sorted: the tables of `report` and `top`.
 *
 * Call graphs are not built here. Each entry only remembers where it occurs in the profile's
 * stacks, and call_tree.h makes a tree of that for the few entries that show one.
 */
#pragma once

#include <pthread.h>
#include <regex.h>

#include "profile/profile.h"
#include "profile/table/key_list.h"
#include "profile/table/occurrences.h"

/* Which events share a table. */
enum event_grouping {
	GROUP_AS_RECORDED,
	GROUP_NONE,
	GROUP_ALL,
};

/* A zoom hides entries, and leaves the numbers of the others alone. A zeroed one hides nothing. */
struct histogram_zoom {
	const char *comm;
	const struct thread_name *thread; /* by its tid and its last name */
	const char *object;		  /* a short name */
	const char *symbol;		  /* part of a name */
	bool no_kernel, no_user;
};

/* Everything that the options point at must outlive the histogram. */
struct histogram_options {
	/*
	 * All of these keys sort the entries, and those that are no metrics make them. The labels
	 * and the measures among them must be those that the profile was counted with, in that
	 * order.
	 */
	struct key_list order;
	struct key_style style;
	enum event_grouping grouping;
	bool children; /* a sample also counts for its callers */
	bool chains;   /* keep what call trees need */
	bool callers_first;

	/* If set, a sample counts for the neighbours of this function and not for its own code. */
	const char *neighbours_of;

	const regex_t *parent; /* for KEY_NEEDS_PARENT */
	bool needs_parent;     /* drop the rows in which no caller matches `parent` */

	/*
	 * The filter's threads choose samples. Its objects and symbols choose entries, which keep
	 * their callees. Samples that count for no entry are still in the totals, unless
	 * `is_relative`.
	 */
	const struct filter *filter;
	bool is_relative;
	struct histogram_zoom zoom;
};

/* One line of a table: the samples that agree on all its keys. */
struct histogram_entry {
	struct key_subject first; /* the first row and frame that it counted */
	const struct key_value *row_values, *frame_values;
	struct chain_occurrences occurrences;
	uint32_t last_row;	      /* the last row that counted for it, from 1 */
	uint32_t number;	      /* in order of appearance */
	struct entry_counts counts[]; /* by event of its table; the measures follow */
};

struct table_event {
	const struct event *event;
	struct weight total;  /* what 100% is */
	struct weight passed; /* of the samples that count for an entry, or hold `neighbours_of` */
};

/* The table of one event, or of a group whose first event supplies the call chains. */
struct event_table {
	VEC(struct table_event) events;
	VEC(struct histogram_entry *) entries; /* sorted */
	size_t measure_count;
};

/* Where an event's counts are. */
struct event_position {
	size_t table, member;
};

struct histogram {
	const struct profile *profile;
	struct histogram_options options;
	VEC(struct event_table) tables;	      /* in the order of the events, empty ones included */
	VEC(struct event_position) positions; /* by event index */
	struct key_list row_keys, frame_keys; /* in the order of an entry's values */
	struct key_list measures;
	pthread_mutex_t *large_tree_lock; /* see call_tree_build() */
	struct arena arena;
};

/* The histogram borrows from the profile. */
MUST_CHECK struct error *histogram_build(const struct profile *profile,
					 const struct histogram_options *options,
					 struct histogram **histogram);
void histogram_destroy(struct histogram *histogram);
DEFINE_AUTO(histogram_destroy, struct histogram)

/* Whether a row passed the stack filter, and its thread passes the filter and the zoom. */
bool histogram_admits(const struct histogram_options *options, const struct profile_row *row);

/* Where an entry keeps the value of a key, or the sum of a measure. */
struct key_slot {
	const struct sort_key *key;
	size_t index;
};

/* The key must be one of the histogram's. */
struct key_slot histogram_slot(const struct histogram *histogram, const struct sort_key *key);

static inline const struct key_value *entry_value(const struct histogram_entry *entry,
						  struct key_slot slot)
{
	return &(key_is_of_frame(slot.key) ? entry->frame_values : entry->row_values)[slot.index];
}

static inline size_t entry_size(const struct event_table *table)
{
	return sizeof(struct histogram_entry) +
	       table->events.count *
		       (sizeof(struct entry_counts) + table->measure_count * sizeof(uint64_t));
}

/* Returns the sums of the measures of an entry's own samples, for one event of its table. */
static inline uint64_t *entry_measures(const struct event_table *table,
				       const struct histogram_entry *entry, size_t member)
{
	return (uint64_t *)&entry->counts[table->events.count] + member * table->measure_count;
}

/* Returns the count or the sum that a metric sorts by, for one event of the entry's table. */
static inline uint64_t entry_metric(const struct event_table *table,
				    const struct histogram_entry *entry, size_t member,
				    struct key_slot metric)
{
	return metric.key->count ? metric.key->count(&entry->counts[member])
				 : entry_measures(table, entry, member)[metric.index];
}

/* Adds the counts and measures of another entry of the table. */
MUST_CHECK struct error *entry_add(const struct event_table *table, struct histogram_entry *sum,
				   const struct histogram_entry *more, struct arena *arena);

/* Returns the number that a metric shows, if that is a percentage or a mean. */
double entry_ratio(const struct event_table *table, const struct histogram_entry *entry,
		   size_t member, struct key_slot metric);

/* Whether a table has a column for the key, which may belong to another table's event. */
bool event_table_has_key(const struct event_table *table, const struct sort_key *key);

/* Returns the sum of the totals of all the events of a table. */
struct weight table_total(const struct event_table *table);

/* Returns the id of frame number `step` of a stack, counted from either end. */
static inline const uint32_t *chain_frame_id(const struct row_stack *stack, size_t step,
					     bool callers_first)
{
	return &stack->frame_ids[callers_first ? stack->depth - 1 - step : step];
}

static inline const struct frame *histogram_frame(const struct histogram *histogram, uint32_t id)
{
	return histogram->profile->frames.list.items[id];
}
