#include "profile/table/histogram.h"

#include <assert.h>
#include <inttypes.h>

#include "profile/table/entry_counter.h"
#include "profile/table/entry_order.h"

static bool is_of_row(const struct sort_key *key)
{
	return !key_is_metric(key) && !key_is_of_frame(key);
}

static struct error *make_tables(struct histogram *histogram)
{
	enum event_grouping grouping = histogram->options.grouping;

	for (size_t i = 0; i < histogram->profile->events.count; i++) {
		const struct event *event = histogram->profile->events.items[i];
		size_t leader = grouping == GROUP_ALL	 ? 0
				: grouping == GROUP_NONE ? i
							 : event->leader->index;
		struct event_position place = { histogram->tables.count };

		if (leader < i)
			place.table = histogram->positions.items[leader].table;
		else
			TRY(vec_resize(&histogram->tables, place.table + 1));

		struct event_table *table = &histogram->tables.items[place.table];

		table->measure_count = histogram->measures.count;
		place.member = table->events.count;
		TRY(vec_push(&table->events, (struct table_event){ event }));
		TRY(vec_push(&histogram->positions, place));
	}
	return NULL;
}

bool histogram_admits(const struct histogram_options *options, const struct profile_row *row)
{
	const struct thread_name *thread = row->context->thread;
	const struct histogram_zoom *zoom = &options->zoom;

	if (row->context->is_left_out ||
	    (options->filter && !filter_accepts_thread(options->filter, thread, row->context->cpu)))
		return false;
	return (!zoom->thread || (zoom->thread->tid == thread->tid &&
				  streq(zoom->thread->comm, thread->life->comm))) &&
	       (!zoom->comm || streq(zoom->comm, thread->comm));
}

/* Entries may share their values, so each gets its own. */
static struct error *show_totals(struct histogram *histogram, const struct event_table *table,
				 size_t key)
{
	vec_for_each(each, &table->entries) {
		struct histogram_entry *entry = *each;
		struct key_value *values =
			TRY_ALLOC(arena_copy(&histogram->arena, entry->row_values,
					     histogram->row_keys.count * sizeof(*values)));
		uint64_t total = 0;

		for (size_t member = 0; member < table->events.count; member++)
			total += entry->counts[member].self.samples * -(uint64_t)values[key].rank;
		values[key].text = TRY_ALLOC(arena_printf(&histogram->arena, "%" PRIu64, total));
		entry->row_values = values;
	}
	return NULL;
}

static bool shows_objects(const struct key_list *keys)
{
	return key_list_shows(keys, KEY_SHOWS_OBJECT, KEY_OF_FUNCTION) ||
	       (key_list_shows(keys, KEY_SHOWS_OBJECT, KEY_OF_BRANCH_SOURCE) &&
		key_list_shows(keys, KEY_SHOWS_OBJECT, KEY_OF_BRANCH_TARGET));
}

struct error *histogram_build(const struct profile *profile,
			      const struct histogram_options *options, struct histogram **built)
{
	AUTO(histogram_destroyp)
	struct histogram *histogram = TRY_ALLOC(calloc(1, sizeof(*histogram)));

	histogram->profile = profile;
	histogram->large_tree_lock = TRY_ALLOC(arena_new(&histogram->arena, pthread_mutex_t));
	histogram->options = *options;
	histogram->options.style.builds = &profile->builds;
	histogram->options.style.plain_symbols |= shows_objects(&options->order);
	histogram->row_keys = key_list_select(&options->order, is_of_row);
	histogram->frame_keys = key_list_select(&options->order, key_is_of_frame);
	histogram->measures = key_list_measures(&options->order);
	assert(!profile->rows.count || histogram->measures.count == profile->measure_count);
	TRY(make_tables(histogram));
	TRY(count_entries(histogram));
	vec_for_each(table, &histogram->tables)
		for (size_t i = 0; i < histogram->row_keys.count; i++)
			if (histogram->row_keys.items[i]->shows_total)
				TRY(show_totals(histogram, table, i));
	vec_for_each(table, &histogram->tables)
		TRY(sort_entries(histogram, table, &options->order, table->entries.items,
				 table->entries.count));
	*built = TAKE(histogram);
	return NULL;
}

void histogram_destroy(struct histogram *histogram)
{
	vec_for_each(table, &histogram->tables) {
		vec_free(&table->events);
		vec_free(&table->entries);
	}
	vec_free(&histogram->tables);
	vec_free(&histogram->positions);
	arena_free(&histogram->arena);
	free(histogram);
}

struct key_slot histogram_slot(const struct histogram *histogram, const struct sort_key *key)
{
	const struct key_list *kept = key_is_metric(key)     ? &histogram->measures
				      : key_is_of_frame(key) ? &histogram->frame_keys
							     : &histogram->row_keys;

	return (struct key_slot){ key, key_list_find(kept, key) };
}

struct error *entry_add(const struct event_table *table, struct histogram_entry *sum,
			const struct histogram_entry *more, struct arena *arena)
{
	for (size_t member = 0; member < table->events.count; member++) {
		struct entry_counts *to = &sum->counts[member];
		const struct entry_counts *from = &more->counts[member];

		weight_add(&to->self, from->self);
		to->total_period += from->total_period;
		for (size_t mode = 0; mode < ARRAY_SIZE(to->self_period_by_mode); mode++)
			to->self_period_by_mode[mode] += from->self_period_by_mode[mode];
		TRY(distribution_merge(&to->periods, arena, from->periods));
		measures_add(entry_measures(table, sum, member),
			     entry_measures(table, more, member), table->measure_count);
	}
	return NULL;
}

double entry_ratio(const struct event_table *table, const struct histogram_entry *entry,
		   size_t member, struct key_slot metric)
{
	const struct table_event *counted = &table->events.items[member];
	uint64_t value = entry_metric(table, entry, member, metric);

	if (metric.key->format == METRIC_MEAN)
		return (double)value / (double)MAX(entry->counts[member].self.samples, 1);
	return percent_of(value, metric.key->format == METRIC_SHARE ? counted->passed.period
								    : counted->total.period);
}

bool event_table_has_key(const struct event_table *table, const struct sort_key *key)
{
	vec_for_each(member, &table->events) {
		if (!key->event_name || streq(key->event_name, member->event->name))
			return true;
	}
	return false;
}

struct weight table_total(const struct event_table *table)
{
	struct weight total = { 0 };

	vec_for_each(member, &table->events)
		weight_add(&total, member->total);
	return total;
}
