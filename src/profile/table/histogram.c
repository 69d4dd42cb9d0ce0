/*
 * An entry is a pair of key sets: one from the row (thread, CPU, ...) and one from a frame (object,
 * symbol, line). The second is worked out once for each function or frame, and remembers its last
 * entry, so most frames of most stacks cost two loads and an addition.
 */
#include "profile/table/histogram.h"

#include <inttypes.h>

#include <assert.h>

#include "profile/function_matcher.h"
#include "profile/table/entry_order.h"
#include "profile/table/key_set.h"
#include "profile/table/neighbours.h"

enum {
	ROW_PREFETCH_STEP = 3,
	ROW_PREFETCH_AHEAD = 5 * ROW_PREFETCH_STEP,
};

/* What is remembered about a function, or a frame if the keys tell a function's frames apart. */
struct histogram_site {
	const struct key_set *keys; /* NULL until it is first seen */
	struct histogram_entry *last_entry;
	uint32_t last_context;
	bool is_hidden;
};

/* The row's half of an entry's identity. */
struct histogram_context {
	uint32_t id; /* dense, from 1 */
	const struct key_set *keys;
	struct event_table *table;
};

struct event_position {
	size_t table, member;
};

struct histogram_builder {
	struct histogram *histogram;
	const struct histogram_options *options;
	struct key_sets row_keys, frame_keys;
	bool sites_are_frames;

	VEC(struct event_position) places; /* by event index */
	VEC(struct histogram_site) sites;
	struct function_matcher parents;
	struct neighbour_finder neighbours;
	struct table contexts, entries;
	struct arena scratch;

	/* The row being added. */
	struct key_subject subject;
	const struct histogram_context *context;
	size_t member;
	uint32_t row_number; /* from 1 */
	bool has_counted;    /* for any entry */
};

static void builder_free(struct histogram_builder *builder)
{
	key_sets_free(&builder->row_keys);
	key_sets_free(&builder->frame_keys);
	vec_free(&builder->places);
	vec_free(&builder->sites);
	function_matcher_free(&builder->parents);
	neighbour_finder_free(&builder->neighbours);
	table_free(&builder->contexts);
	table_free(&builder->entries);
	arena_free(&builder->scratch);
}

static bool is_of_row(const struct sort_key *key)
{
	return !key_is_metric(key) && !key_is_of_frame(key);
}

static bool differs_within_function(const struct sort_key *key)
{
	return key->source == KEY_OF_FRAME;
}

static struct error *make_tables(struct histogram_builder *builder)
{
	struct histogram *histogram = builder->histogram;
	enum event_grouping grouping = builder->options->grouping;

	for (size_t i = 0; i < histogram->profile->events.count; i++) {
		const struct event *event = histogram->profile->events.items[i];
		size_t leader = grouping == GROUP_ALL	 ? 0
				: grouping == GROUP_NONE ? i
							 : event->leader->index;
		struct event_position place = { histogram->tables.count };

		if (leader < i)
			place.table = builder->places.items[leader].table;
		else
			TRY(vec_resize(&histogram->tables, place.table + 1));

		struct event_table *table = &histogram->tables.items[place.table];

		table->measure_count = histogram->measures.count;
		place.member = table->events.count;
		TRY(vec_push(&table->events, (struct table_event){ event }));
		TRY(vec_push(&builder->places, place));
	}
	return NULL;
}

static const struct function *find_parent(struct histogram_builder *builder,
					  const struct profile_row *row)
{
	for (size_t step = 0; step < row->stack->depth; step++) {
		const struct function *function =
			chain_frame(row, step, builder->options->callers_first)->function;

		if (function_matches(&builder->parents, function))
			return function;
	}
	return NULL;
}

/* In `top`, an object may get a tag after it was zoomed to. */
static bool is_in_object(const struct function *function, const char *name)
{
	return streq(name, function_object_short_name(function)) ||
	       (function->object && streq(name, function->object->short_name));
}

static bool shows_function(const struct histogram_options *options, const struct function *function)
{
	const struct histogram_zoom *zoom = &options->zoom;

	return (!options->filter || filter_accepts_function(options->filter, function)) &&
	       !(mode_is_kernel(function->mode) ? zoom->no_kernel : zoom->no_user) &&
	       (!zoom->object || is_in_object(function, zoom->object)) &&
	       (!zoom->symbol || strstr(function->name, zoom->symbol));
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

static struct error *enter_context(struct histogram_builder *builder, struct event_table *table)
{
	const struct key_set *keys;
	struct histogram_context *context;

	TRY(key_sets_intern(&builder->row_keys, &builder->subject, &keys));

	uint64_t key = (uint64_t)(table - builder->histogram->tables.items) << 32 | keys->id;

	if (!(context = table_get(&builder->contexts, key))) {
		context = TRY_ALLOC(arena_new(&builder->scratch, struct histogram_context));
		*context = (struct histogram_context){ (uint32_t)builder->contexts.count + 1, keys,
						       table };
		TRY(table_add(&builder->contexts, key, context));
	}
	builder->context = context;
	return NULL;
}

static struct error *find_entry(struct histogram_builder *builder, const struct key_set *frame_keys,
				struct histogram_entry **found)
{
	const struct histogram_context *context = builder->context;
	uint64_t key = (uint64_t)context->id << 32 | frame_keys->id;

	if ((*found = table_get(&builder->entries, key)))
		return NULL;

	struct histogram_entry *entry =
		TRY_ALLOC(arena_alloc(&builder->histogram->arena, entry_size(context->table)));

	entry->first = builder->subject;
	entry->row_values = context->keys->values;
	entry->frame_values = frame_keys->values;
	entry->number = (uint32_t)builder->entries.count;
	*found = entry;
	TRY(vec_push(&context->table->entries, entry));
	return table_add(&builder->entries, key, entry);
}

/* Yields NULL for a frame that is filtered or zoomed away. */
static struct error *entry_of(struct histogram_builder *builder, const struct frame *frame,
			      bool is_leaf, struct histogram_entry **entry)
{
	size_t index =
		builder->sites_are_frames ? 2 * (size_t)frame->id + is_leaf : frame->function->id;
	struct histogram_site *site = &builder->sites.items[index];

	if (site->last_context != builder->context->id) {
		builder->subject.frame = frame;
		builder->subject.is_leaf = is_leaf;
		if (!site->keys) {
			site->is_hidden = !shows_function(builder->options, frame->function);
			TRY(key_sets_intern(&builder->frame_keys, &builder->subject, &site->keys));
		}
		if (!site->is_hidden)
			TRY(find_entry(builder, site->keys, &site->last_entry));
		site->last_context = builder->context->id;
	}
	*entry = site->last_entry;
	return NULL;
}

static struct error *add_occurrence(struct histogram_builder *builder,
				    struct chain_occurrences *list, size_t step)
{
	bool is_full = (list->count & (list->count - 1)) == 0;

	if (is_full) {
		struct chain_occurrence *items =
			TRY_ALLOC(arena_array(&builder->histogram->arena,
					      MAX(2 * (size_t)list->count, 1), sizeof(*items)));

		if (list->count)
			memcpy(items, list->items, list->count * sizeof(*items));
		list->items = items;
	}
	list->items[list->count++] =
		(struct chain_occurrence){ builder->row_number - 1, (uint32_t)step };
	list->longest = MAX(list->longest, (uint32_t)(builder->subject.row->stack->depth - step));
	return NULL;
}

/* A row counts once for an entry, however often it recurses through it. */
static struct error *count_once(struct histogram_builder *builder, struct histogram_entry *entry,
				size_t step)
{
	const struct profile_row *row = builder->subject.row;

	if (entry->last_row == builder->row_number)
		return NULL;
	entry->last_row = builder->row_number;
	builder->has_counted = true;
	entry->counts[builder->member].total_period += row->weight.period;
	if (!builder->options->chains || builder->member || !row->stack->depth)
		return NULL;
	return add_occurrence(builder, &entry->occurrences, step);
}

static struct error *count_as_own(struct histogram_builder *builder, struct histogram_entry *entry)
{
	const struct profile *profile = builder->histogram->profile;
	const struct event_table *table = builder->context->table;
	const struct profile_row *row = builder->subject.row;
	struct entry_counts *counts = &entry->counts[builder->member];

	weight_add(&counts->self, row->weight);
	counts->self_period_by_mode[row->stack->leaf->function->mode] += row->weight.period;
	if (unlikely(table->measure_count))
		measures_add(entry_measures(table, entry, builder->member),
			     profile_row_measures(profile, row), table->measure_count);
	if (unlikely(profile->periods.count))
		TRY(distribution_merge(&counts->periods, &builder->histogram->arena,
				       profile_row_periods(profile, row)));
	return count_once(builder, entry, 0);
}

static struct error *count_neighbours(struct histogram_builder *builder, struct event_table *table)
{
	struct histogram_entry *entry;

	TRY(neighbours_find(&builder->neighbours, builder->subject.row->stack));
	vec_for_each(neighbour, &builder->neighbours.found) {
		builder->has_counted = true;
		builder->subject.relation = neighbour->relation;
		TRY(enter_context(builder, table));
		TRY(entry_of(builder, neighbour->frame, false, &entry));
		if (entry && entry->last_row != builder->row_number)
			TRY(count_as_own(builder, entry));
	}
	return NULL;
}

static struct error *count_row(struct histogram_builder *builder, struct event_table *table)
{
	const struct profile_row *row = builder->subject.row;
	struct histogram_entry *entry;

	TRY(enter_context(builder, table));
	TRY(entry_of(builder, row->stack->leaf, true, &entry));
	if (entry)
		TRY(count_as_own(builder, entry));
	for (size_t step = 0; builder->options->children && step < row->stack->depth; step++) {
		TRY(entry_of(builder, chain_frame(row, step, builder->options->callers_first),
			     false, &entry));
		if (entry)
			TRY(count_once(builder, entry, step));
	}
	return NULL;
}

static struct error *add_row(struct histogram_builder *builder, const struct profile_row *row)
{
	const struct histogram_options *options = builder->options;
	struct event_position place = builder->places.items[row->context->event->index];
	struct event_table *table = &builder->histogram->tables.items[place.table];
	const struct function *parent = options->parent ? find_parent(builder, row) : NULL;
	struct table_event *counted = &table->events.items[place.member];

	if (!options->is_relative)
		weight_add(&counted->total, row->weight);
	if (!histogram_admits(options, row) || (options->needs_parent && !parent))
		return NULL;
	builder->has_counted = false;
	builder->member = place.member;
	builder->subject = (struct key_subject){
		.row = row,
		.frame = row->stack->leaf,
		.parent = parent,
	};
	TRY(options->neighbours_of ? count_neighbours(builder, table) : count_row(builder, table));
	if (builder->has_counted)
		weight_add(&counted->passed, row->weight);
	if (options->is_relative)
		counted->total = counted->passed;
	return NULL;
}

struct frame_span {
	const struct frame *const *begin, *const *end;
};

/* A stack's frames if callers count and it has any, else its leaf. */
static ALWAYS_INLINE struct frame_span counted_frames(const struct row_stack *stack, bool children)
{
	if (children && stack->depth)
		return (struct frame_span){ stack->frames, stack->frames + stack->depth };
	return (struct frame_span){ &stack->leaf, &stack->leaf + 1 };
}

/*
 * A stack leads to its frames, a frame to its function, that to its site, and the site to its
 * entry. These are scattered in memory, so each link is fetched a few rows before the next is
 * needed.
 */
static void prefetch_rows(const struct histogram_builder *builder, const struct profile_row *rows)
{
	const struct row_stack *farthest = rows[ROW_PREFETCH_AHEAD].stack;
	const struct histogram_site *sites = builder->sites.items;
	bool children = builder->options->children;
	struct frame_span span;

	prefetch(farthest);
	prefetch((const char *)farthest + CACHE_LINE);
	span = counted_frames(rows[4 * ROW_PREFETCH_STEP].stack, children);
	while (span.begin < span.end)
		prefetch(*span.begin++);
	span = counted_frames(rows[3 * ROW_PREFETCH_STEP].stack, children);
	while (span.begin < span.end)
		prefetch(&(*span.begin++)->function->id);
	if (builder->sites_are_frames)
		return;
	span = counted_frames(rows[2 * ROW_PREFETCH_STEP].stack, children);
	while (span.begin < span.end)
		prefetch(&sites[(*span.begin++)->function->id]);
	span = counted_frames(rows[ROW_PREFETCH_STEP].stack, children);
	while (span.begin < span.end) {
		const struct histogram_entry *entry =
			sites[(*span.begin++)->function->id].last_entry;

		if (entry) {
			prefetch(&entry->occurrences);
			prefetch(&entry->counts[0].self_period_by_mode[MODE_USER]);
		}
	}
}

static struct error *fill(struct histogram *histogram)
{
	const struct histogram_options *options = &histogram->options;
	const struct profile *profile = histogram->profile;
	AUTO(builder_free)
	struct histogram_builder builder = {
		.histogram = histogram,
		.options = options,
		.row_keys = { histogram->row_keys, options->style, &histogram->arena },
		.frame_keys = { histogram->frame_keys, options->style, &histogram->arena },
		.neighbours.name = options->neighbours_of,
		.sites_are_frames = key_list_select(&options->order, differs_within_function).count,
	};

	if (profile->rows.count >= UINT32_MAX)
		return error_new(ERROR_LIMIT, "too many distinct samples");
	TRY(make_tables(&builder));
	TRY(vec_resize(&builder.sites, builder.sites_are_frames ? 2 * profile->frame_count
								: profile->function_count));
	if (options->parent)
		TRY(function_matcher_init(&builder.parents, profile, options->parent));
	if (options->neighbours_of && profile->session)
		TRY(neighbours_add_aliases(&builder.neighbours, profile->session));
	vec_for_each(row, &profile->rows) {
		if (++builder.row_number + ROW_PREFETCH_AHEAD < profile->rows.count)
			prefetch_rows(&builder, row);
		TRY(add_row(&builder, row));
	}
	if (options->neighbours_of && !builder.contexts.count)
		return neighbours_not_found(profile, options->neighbours_of);
	return NULL;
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
	histogram->options = *options;
	histogram->options.style.builds = &profile->builds;
	histogram->options.style.plain_symbols |= shows_objects(&options->order);
	histogram->row_keys = key_list_select(&options->order, is_of_row);
	histogram->frame_keys = key_list_select(&options->order, key_is_of_frame);
	histogram->measures = key_list_measures(&options->order);
	assert(!profile->rows.count || histogram->measures.count == profile->measure_count);
	TRY(fill(histogram));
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
