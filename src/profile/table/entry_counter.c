/*
 * An entry is a pair of key sets: one from the row (thread, CPU, ...) and one from a frame (object,
 * symbol, line). The second is worked out once for each function or frame, and remembers its last
 * entry, so most frames of most stacks cost two loads and an addition.
 */
#include "profile/table/entry_counter.h"

#include "profile/function_matcher.h"
#include "profile/table/key_set.h"
#include "profile/table/neighbours.h"

enum {
	FEWEST_ROWS = 4096, /* that are worth a counter of their own */
	ROWS_AHEAD = 4,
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
	uint32_t table;
	const struct key_set *keys;
};

struct counted_entry {
	struct histogram_entry *entry;
	uint32_t table;
};

/* What all counters share. */
struct entry_count {
	struct histogram *histogram;
	VEC(uint32_t) function_ids; /* by frame id; empty if each frame is a site of its own */
	size_t site_count, share_length;
	struct neighbour_finder aliases;
	VEC(struct entry_counter *) counters;
};

struct entry_counter {
	const struct histogram *histogram;
	const struct histogram_options *options;
	const uint32_t *function_ids;
	struct key_sets row_keys, frame_keys;

	VEC(struct table_event) events;	 /* by event index */
	VEC(struct counted_entry) found; /* in order of appearance */
	VEC(struct histogram_site) sites;
	VEC(const struct histogram_context *) by_row_context;
	struct function_matcher parents;
	struct neighbour_finder neighbours;
	struct table contexts, entries;
	struct arena arena; /* ends up as the histogram's */

	/* The row being added. */
	struct key_subject subject;
	const struct histogram_context *context;
	size_t member;
	uint32_t row_number; /* from 1 */
	bool has_counted;    /* for any entry */
};

static void count_free(struct entry_count *count)
{
	vec_for_each(each, &count->counters) {
		struct entry_counter *counter = *each;

		if (!counter)
			continue;
		key_sets_free(&counter->row_keys);
		key_sets_free(&counter->frame_keys);
		vec_free(&counter->events);
		vec_free(&counter->found);
		vec_free(&counter->sites);
		vec_free(&counter->by_row_context);
		function_matcher_free(&counter->parents);
		neighbour_finder_free(&counter->neighbours);
		table_free(&counter->contexts);
		table_free(&counter->entries);
		arena_absorb(&count->histogram->arena, &counter->arena);
		free(counter);
	}
	vec_free(&count->counters);
	vec_free(&count->function_ids);
	neighbour_finder_free(&count->aliases);
}

static const struct function *find_parent(struct entry_counter *counter,
					  const struct row_stack *stack)
{
	for (size_t step = 0; step < stack->depth; step++) {
		uint32_t id = *chain_frame_id(stack, step, counter->options->callers_first);
		const struct function *function = histogram_frame(counter->histogram, id)->function;

		if (function_matches(&counter->parents, function))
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

static struct error *enter_context(struct entry_counter *counter, uint32_t table,
				   const struct key_set *keys)
{
	uint64_t key = (uint64_t)table << 32 | keys->id;
	struct histogram_context *context = table_get(&counter->contexts, key);

	if (!context) {
		context = TRY_ALLOC(arena_new(&counter->arena, struct histogram_context));
		*context = (struct histogram_context){ (uint32_t)counter->contexts.count + 1, table,
						       keys };
		TRY(table_add(&counter->contexts, key, context));
	}
	counter->context = context;
	return NULL;
}

/* A row's keys follow from its context, unless they ask about its callers or its branch. */
static struct error *enter_row(struct entry_counter *counter, uint32_t table)
{
	const struct profile_row *row = counter->subject.row;
	const struct histogram_context **known = &counter->by_row_context.items[row->context->id];
	const struct key_set *keys;

	if (likely(counter->context = *known))
		return NULL;
	TRY(key_sets_intern(&counter->row_keys, &counter->subject, &keys));
	TRY(enter_context(counter, table, keys));
	if (!counter->options->parent && !counter->options->neighbours_of &&
	    !row->stack->branch_target)
		*known = counter->context;
	return NULL;
}

static const struct event_table *current_table(const struct entry_counter *counter)
{
	return &counter->histogram->tables.items[counter->context->table];
}

static uint64_t entry_key(const struct entry_counter *counter, const struct key_set *frame_keys)
{
	return (uint64_t)counter->context->id << 32 | frame_keys->id;
}

static struct error *add_entry(struct entry_counter *counter, const struct key_set *frame_keys,
			       struct histogram_entry *entry)
{
	entry->row_values = counter->context->keys->values;
	entry->frame_values = frame_keys->values;
	entry->number = (uint32_t)counter->found.count;
	TRY(vec_push(&counter->found, (struct counted_entry){ entry, counter->context->table }));
	return table_add(&counter->entries, entry_key(counter, frame_keys), entry);
}

/* The slow path of entry_of(). */
static struct error *visit_site(struct entry_counter *counter, struct histogram_site *site,
				uint32_t frame_id, bool is_leaf)
{
	counter->subject.frame = histogram_frame(counter->histogram, frame_id);
	counter->subject.is_leaf = is_leaf;
	site->last_context = counter->context->id;
	if (!site->keys) {
		site->is_hidden =
			!shows_function(counter->options, counter->subject.frame->function);
		TRY(key_sets_intern(&counter->frame_keys, &counter->subject, &site->keys));
	}
	if (site->is_hidden ||
	    (site->last_entry = table_get(&counter->entries, entry_key(counter, site->keys))))
		return NULL;
	site->last_entry =
		TRY_ALLOC(arena_alloc(&counter->arena, entry_size(current_table(counter))));
	site->last_entry->first = counter->subject;
	return add_entry(counter, site->keys, site->last_entry);
}

static ALWAYS_INLINE struct histogram_site *site_of(const struct entry_counter *counter,
						    uint32_t frame_id, bool is_leaf)
{
	return &counter->sites.items[counter->function_ids ? counter->function_ids[frame_id]
							   : 2 * (size_t)frame_id + is_leaf];
}

/* Yields NULL for a frame that is filtered or zoomed away. */
static ALWAYS_INLINE struct error *entry_of(struct entry_counter *counter, uint32_t frame_id,
					    bool is_leaf, struct histogram_entry **entry)
{
	struct histogram_site *site = site_of(counter, frame_id, is_leaf);

	if (unlikely(site->last_context != counter->context->id))
		TRY(visit_site(counter, site, frame_id, is_leaf));
	*entry = site->last_entry;
	return NULL;
}

/* A row counts once for an entry, however often it recurses through it. */
static ALWAYS_INLINE struct error *count_once(struct entry_counter *counter,
					      struct histogram_entry *entry, uint32_t step)
{
	const struct profile_row *row = counter->subject.row;

	if (entry->last_row == counter->row_number)
		return NULL;
	entry->last_row = counter->row_number;
	counter->has_counted = true;
	entry->counts[counter->member].total_period += row->weight.period;
	if (!counter->options->chains || counter->member || !row->stack->depth)
		return NULL;
	return occurrences_add(&entry->occurrences, &counter->arena,
			       (struct chain_occurrence){ counter->row_number - 1, step },
			       row->stack->depth - step);
}

static struct error *count_as_own(struct entry_counter *counter, struct histogram_entry *entry)
{
	const struct profile *profile = counter->histogram->profile;
	const struct profile_row *row = counter->subject.row;
	struct entry_counts *counts = &entry->counts[counter->member];

	weight_add(&counts->self, row->weight);
	counts->self_period_by_mode[row->stack->leaf->function->mode] += row->weight.period;
	if (unlikely(profile->measure_count))
		measures_add(entry_measures(current_table(counter), entry, counter->member),
			     profile_row_measures(profile, row), profile->measure_count);
	if (unlikely(profile->periods.count))
		TRY(distribution_merge(&counts->periods, &counter->arena,
				       profile_row_periods(profile, row)));
	return count_once(counter, entry, 0);
}

static struct error *count_neighbours(struct entry_counter *counter, uint32_t table)
{
	struct histogram_entry *entry;

	TRY(neighbours_find(&counter->neighbours, counter->histogram->profile,
			    counter->subject.row->stack));
	vec_for_each(neighbour, &counter->neighbours.found) {
		counter->has_counted = true;
		counter->subject.relation = neighbour->relation;
		TRY(enter_row(counter, table));
		TRY(entry_of(counter, neighbour->frame->id, false, &entry));
		if (entry && entry->last_row != counter->row_number)
			TRY(count_as_own(counter, entry));
	}
	return NULL;
}

static struct error *count_stack(struct entry_counter *counter, uint32_t table)
{
	const struct row_stack *stack = counter->subject.row->stack;
	bool callers_first = counter->options->callers_first;
	struct histogram_entry *entry;

	TRY(enter_row(counter, table));
	TRY(entry_of(counter, stack->leaf->id, true, &entry));
	if (entry)
		TRY(count_as_own(counter, entry));
	for (uint32_t step = 0; counter->options->children && step < stack->depth; step++) {
		TRY(entry_of(counter, *chain_frame_id(stack, step, callers_first), false, &entry));
		if (entry)
			TRY(count_once(counter, entry, step));
	}
	return NULL;
}

static struct error *count_row(struct entry_counter *counter, const struct profile_row *row)
{
	const struct histogram_options *options = counter->options;
	size_t event = row->context->event->index;
	struct event_position position = counter->histogram->positions.items[event];
	const struct function *parent = options->parent ? find_parent(counter, row->stack) : NULL;

	weight_add(&counter->events.items[event].total, row->weight);
	if (!histogram_admits(options, row) || (options->needs_parent && !parent))
		return NULL;
	counter->has_counted = false;
	counter->member = position.member;
	counter->subject =
		(struct key_subject){ .row = row, .frame = row->stack->leaf, .parent = parent };
	TRY(options->neighbours_of ? count_neighbours(counter, (uint32_t)position.table)
				   : count_stack(counter, (uint32_t)position.table));
	if (counter->has_counted)
		weight_add(&counter->events.items[event].passed, row->weight);
	return NULL;
}

/* A stack leads to its leaf and its sites, and a site to its entry. All are scattered in memory. */
static void prefetch_rows(const struct entry_counter *counter, const struct profile_row *rows)
{
	const struct row_stack *far = rows[2 * ROWS_AHEAD].stack, *near = rows[ROWS_AHEAD].stack;

	prefetch(rows[3 * ROWS_AHEAD].stack);
	prefetch((const char *)rows[3 * ROWS_AHEAD].stack + CACHE_LINE);
	prefetch(far->leaf);
	prefetch(near->leaf->function);
	if (!counter->options->children)
		return;
	for (size_t i = 0; i < far->depth; i++)
		prefetch(site_of(counter, far->frame_ids[i], false));
	for (size_t i = 0; i < near->depth; i++) {
		const struct histogram_entry *entry =
			site_of(counter, near->frame_ids[i], false)->last_entry;

		if (entry)
			prefetch(&entry->last_row);
	}
}

static struct error *create_counter(const struct entry_count *count, struct entry_counter **created)
{
	const struct histogram *histogram = count->histogram;
	const struct histogram_options *options = &histogram->options;
	const struct profile *profile = histogram->profile;
	struct entry_counter *counter = *created = TRY_ALLOC(malloc(sizeof(*counter)));

	*counter = (struct entry_counter){
		.histogram = histogram,
		.options = options,
		.function_ids = count->function_ids.items,
		.row_keys = { histogram->row_keys, options->style, &counter->arena },
		.frame_keys = { histogram->frame_keys, options->style, &counter->arena },
		.neighbours.name = options->neighbours_of,
	};
	TRY(vec_resize(&counter->events, profile->events.count));
	TRY(vec_resize(&counter->sites, count->site_count));
	TRY(vec_resize(&counter->by_row_context, profile->store.contexts.count));
	vec_for_each(answer, &count->aliases.answers)
		TRY(vec_push(&counter->neighbours.answers, *answer));
	return options->parent ? function_matcher_init(&counter->parents, profile, options->parent)
			       : NULL;
}

static struct error *count_share(void *context, size_t share)
{
	const struct entry_count *count = context;
	const struct profile *profile = count->histogram->profile;
	size_t first = share * count->share_length;
	size_t end = MIN(first + count->share_length, profile->rows.count);

	TRY(create_counter(count, &count->counters.items[share]));

	struct entry_counter *counter = count->counters.items[share];

	for (size_t i = first; i < end; i++) {
		if (i + 3 * ROWS_AHEAD < end)
			prefetch_rows(counter, &profile->rows.items[i]);
		counter->row_number = (uint32_t)i + 1;
		TRY(count_row(counter, &profile->rows.items[i]));
	}
	return NULL;
}

static struct error *merge_entry(struct entry_counter *counter, struct counted_entry later)
{
	const struct key_set *row_keys, *frame_keys;

	TRY(key_sets_adopt(&counter->row_keys, later.entry->row_values, &row_keys));
	TRY(key_sets_adopt(&counter->frame_keys, later.entry->frame_values, &frame_keys));
	TRY(enter_context(counter, later.table, row_keys));

	struct histogram_entry *entry =
		table_get(&counter->entries, entry_key(counter, frame_keys));

	if (!entry)
		return add_entry(counter, frame_keys, later.entry);
	occurrences_join(&entry->occurrences, &later.entry->occurrences);
	return entry_add(current_table(counter), entry, later.entry, &counter->arena);
}

static struct error *merge_counters(void *context, size_t earlier, size_t later)
{
	const struct entry_count *count = context;
	struct entry_counter *sum = count->counters.items[earlier];
	const struct entry_counter *more = count->counters.items[later];

	for (size_t i = 0; i < sum->events.count; i++) {
		weight_add(&sum->events.items[i].total, more->events.items[i].total);
		weight_add(&sum->events.items[i].passed, more->events.items[i].passed);
	}
	for (size_t i = 0; i < more->found.count; i++) {
		if (i + 2 * ROWS_AHEAD < more->found.count) {
			prefetch(&more->found.items[i + 2 * ROWS_AHEAD].entry->frame_values);
			prefetch(more->found.items[i + ROWS_AHEAD].entry->frame_values);
		}
		TRY(merge_entry(sum, more->found.items[i]));
	}
	return NULL;
}

static struct error *fill_tables(struct histogram *histogram, const struct entry_counter *all)
{
	if (all->options->neighbours_of && !all->contexts.count)
		return neighbours_not_found(histogram->profile, all->options->neighbours_of);
	for (size_t i = 0; i < all->events.count; i++) {
		struct event_position position = histogram->positions.items[i];
		struct table_event *member =
			&histogram->tables.items[position.table].events.items[position.member];

		member->passed = all->events.items[i].passed;
		member->total =
			all->options->is_relative ? member->passed : all->events.items[i].total;
	}
	vec_for_each(found, &all->found)
		TRY(vec_push(&histogram->tables.items[found->table].entries, found->entry));
	return NULL;
}

static bool differs_within_function(const struct sort_key *key)
{
	return key->source == KEY_OF_FRAME;
}

static struct error *look_up_functions(void *context, size_t first, size_t end)
{
	const struct entry_count *count = context;

	for (size_t id = first; id < end; id++)
		count->function_ids.items[id] =
			histogram_frame(count->histogram, (uint32_t)id)->function->id;
	return NULL;
}

static struct error *number_sites(struct entry_count *count)
{
	const struct profile *profile = count->histogram->profile;

	if (key_list_select(&count->histogram->options.order, differs_within_function).count) {
		count->site_count = 2 * profile->frames.list.count;
		return NULL;
	}
	count->site_count = profile->function_count;
	TRY(vec_resize(&count->function_ids, profile->frames.list.count));
	return pool_for_ranges(profile->pool, count->function_ids.count, FEWEST_ROWS,
			       look_up_functions, count);
}

struct error *count_entries(struct histogram *histogram)
{
	const struct profile *profile = histogram->profile;
	const char *neighbours_of = histogram->options.neighbours_of;
	AUTO(count_free) struct entry_count count = { histogram, .aliases.name = neighbours_of };

	if (profile->rows.count >= UINT32_MAX)
		return error_new(ERROR_LIMIT, "too many distinct samples");
	TRY(number_sites(&count));
	if (neighbours_of && profile->session)
		TRY(neighbours_add_aliases(&count.aliases, profile->session));

	/* Each counter has every site, so it must have rows enough to pay for them. */
	size_t worthwhile = profile->rows.count / MAX((size_t)FEWEST_ROWS, count.site_count / 2);
	size_t shares = MAX(MIN(worthwhile, (size_t)pool_jobs(profile->pool)), (size_t)1);

	count.share_length = (profile->rows.count + shares - 1) / shares;
	TRY(vec_resize(&count.counters, shares));
	TRY(pool_for(profile->pool, shares, count_share, &count));
	TRY(pool_fold(profile->pool, shares, merge_counters, &count));
	return fill_tables(histogram, count.counters.items[0]);
}
