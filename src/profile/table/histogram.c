/*
 * An entry is a pair of key sets: one from the row (thread, CPU, ...) and one from a frame (object,
 * symbol, line). The second is worked out once for each function or frame, and remembers its last
 * entry, so most frames of most stacks cost two loads and an addition.
 */
#include "profile/table/histogram.h"

#include "profile/function_matcher.h"
#include "profile/table/entry_order.h"
#include "profile/table/key_set.h"

enum {
	PREFETCH_STEP = 3,
	PREFETCH_AHEAD = 5 * PREFETCH_STEP,
};

/* What is remembered about a function, or a frame if the keys tell a function's frames apart. */
struct site {
	const struct key_set *keys; /* NULL until it is first seen */
	struct entry *last_entry;
	uint32_t last_context;
	bool is_hidden;
};

/* The row's half of an entry's identity. */
struct context {
	uint32_t id; /* dense, from 1 */
	const struct key_set *keys;
	struct event_table *table;
};

struct event_place {
	size_t table, member;
};

struct builder {
	struct histogram *histogram;
	const struct histogram_options *options;
	struct key_sets row_keys, frame_keys;
	bool sites_are_frames;

	VEC(struct event_place) places; /* by event index */
	VEC(struct site) sites;
	struct function_matcher parents;
	struct table contexts, entries;
	struct arena scratch;

	/* The row being added. */
	struct subject subject;
	const struct context *context;
	size_t member;
	uint32_t row_number; /* from 1 */
	bool has_counted;    /* for any entry */
};

static void builder_free(struct builder *builder)
{
	key_sets_free(&builder->row_keys);
	key_sets_free(&builder->frame_keys);
	vec_free(&builder->places);
	vec_free(&builder->sites);
	function_matcher_free(&builder->parents);
	table_free(&builder->contexts);
	table_free(&builder->entries);
	arena_free(&builder->scratch);
}

static void split_keys(struct builder *builder)
{
	const struct field_list *order = &builder->options->order;

	for (size_t i = 0; i < order->count; i++) {
		enum field field = order->items[i];
		struct key_sets *sets =
			field_is_of_frame(field) ? &builder->frame_keys : &builder->row_keys;

		if (field_is_metric(field))
			continue;
		builder->histogram->slots[field] = (uint8_t)sets->keys.count;
		builder->sites_are_frames |= field_infos[field].kind == KIND_FRAME;
		field_list_add(&sets->keys, field);
	}
	builder->histogram->frame_key_count = builder->frame_keys.keys.count;
}

static struct error *make_tables(struct builder *builder, const struct recording_info *info)
{
	struct histogram *histogram = builder->histogram;
	enum event_grouping grouping = builder->options->grouping;

	for (size_t i = 0; i < info->events.count; i++) {
		const struct event *event = info->events.items[i];
		size_t leader = grouping == GROUP_ALL	 ? 0
				: grouping == GROUP_NONE ? i
							 : event->leader->index;
		struct event_place place = { histogram->tables.count };

		if (leader < i)
			place.table = builder->places.items[leader].table;
		else
			TRY(vec_resize(&histogram->tables, place.table + 1));

		struct event_table *table = &histogram->tables.items[place.table];

		place.member = table->events.count;
		TRY(vec_push(&table->events, (struct table_event){ event }));
		TRY(vec_push(&builder->places, place));
	}
	return NULL;
}

static const struct function *find_parent(struct builder *builder, const struct profile_row *row)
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
	const struct zoom *zoom = &options->zoom;

	return (!options->filter || filter_accepts_function(options->filter, function)) &&
	       !(mode_is_kernel(function->mode) ? zoom->no_kernel : zoom->no_user) &&
	       (!zoom->object || is_in_object(function, zoom->object)) &&
	       (!zoom->symbol || strstr(function->name, zoom->symbol));
}

bool histogram_admits(const struct histogram_options *options, const struct profile_row *row)
{
	const struct thread_name *thread = row->context->thread;
	const struct zoom *zoom = &options->zoom;

	if (options->filter &&
	    !filter_accepts_thread(options->filter, thread, row->context->cpu, 0))
		return false;
	return (!zoom->thread || (zoom->thread->tid == thread->tid &&
				  streq(zoom->thread->comm, thread->life->comm))) &&
	       (!zoom->comm || streq(zoom->comm, thread->comm));
}

static struct error *enter_context(struct builder *builder, struct event_table *table)
{
	const struct key_set *keys;
	struct context *context;

	TRY(key_sets_intern(&builder->row_keys, &builder->subject, &keys));

	uint64_t key = (uint64_t)(table - builder->histogram->tables.items) << 32 | keys->id;

	if (!(context = table_get(&builder->contexts, key))) {
		context = TRY_ALLOC(arena_new(&builder->scratch, struct context));
		*context = (struct context){ (uint32_t)builder->contexts.count + 1, keys, table };
		TRY(table_add(&builder->contexts, key, context));
	}
	builder->context = context;
	return NULL;
}

static struct error *find_entry(struct builder *builder, const struct key_set *frame_keys,
				struct entry **found)
{
	const struct context *context = builder->context;
	uint64_t key = (uint64_t)context->id << 32 | frame_keys->id;

	if ((*found = table_get(&builder->entries, key)))
		return NULL;

	size_t size = sizeof(**found) + context->table->events.count * sizeof(struct entry_counts);
	struct entry *entry = TRY_ALLOC(arena_alloc(&builder->histogram->arena, size));

	entry->first = builder->subject;
	entry->row_values = context->keys->values;
	entry->frame_values = frame_keys->values;
	entry->number = (uint32_t)builder->entries.count;
	*found = entry;
	TRY(vec_push(&context->table->entries, entry));
	return table_add(&builder->entries, key, entry);
}

/* Yields NULL for a frame that is filtered or zoomed away. */
static struct error *entry_of(struct builder *builder, const struct frame *frame, bool is_leaf,
			      struct entry **entry)
{
	size_t index =
		builder->sites_are_frames ? 2 * (size_t)frame->id + is_leaf : frame->function->id;
	struct site *site = &builder->sites.items[index];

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

static struct error *add_occurrence(struct builder *builder, struct occurrences *list, size_t step)
{
	bool is_full = (list->count & (list->count - 1)) == 0;

	if (is_full) {
		struct occurrence *items =
			TRY_ALLOC(arena_array(&builder->histogram->arena,
					      MAX(2 * (size_t)list->count, 1), sizeof(*items)));

		if (list->count)
			memcpy(items, list->items, list->count * sizeof(*items));
		list->items = items;
	}
	list->items[list->count++] = (struct occurrence){ builder->row_number - 1, (uint32_t)step };
	list->longest = MAX(list->longest, (uint32_t)(builder->subject.row->stack->depth - step));
	return NULL;
}

/* A row counts once for an entry, however often it recurses through it. */
static struct error *count_once(struct builder *builder, struct entry *entry, size_t step)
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

static struct error *count_row(struct builder *builder, const struct profile_row *row)
{
	struct entry *entry;

	TRY(entry_of(builder, row->stack->leaf, true, &entry));
	if (entry) {
		struct entry_counts *counts = &entry->counts[builder->member];

		weight_add(&counts->self, row->weight);
		counts->self_period_by_mode[row->stack->leaf->function->mode] += row->weight.period;
		TRY(count_once(builder, entry, 0));
	}
	for (size_t step = 0; builder->options->children && step < row->stack->depth; step++) {
		TRY(entry_of(builder, chain_frame(row, step, builder->options->callers_first),
			     false, &entry));
		if (entry)
			TRY(count_once(builder, entry, step));
	}
	return NULL;
}

static struct error *add_row(struct builder *builder, const struct profile_row *row)
{
	const struct histogram_options *options = builder->options;
	struct event_place place = builder->places.items[row->context->event->index];
	struct event_table *table = &builder->histogram->tables.items[place.table];
	const struct function *parent = options->parent ? find_parent(builder, row) : NULL;
	struct weight *total = &table->events.items[place.member].total;

	if (!options->is_relative)
		weight_add(total, row->weight);
	if (!histogram_admits(options, row) || (options->needs_parent && !parent))
		return NULL;
	builder->has_counted = false;
	builder->member = place.member;
	builder->subject = (struct subject){
		.row = row,
		.frame = row->stack->leaf,
		.parent = parent,
	};
	TRY(enter_context(builder, table));
	TRY(count_row(builder, row));
	if (options->is_relative && builder->has_counted)
		weight_add(total, row->weight);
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
static void prefetch_rows(const struct builder *builder, const struct profile_row *rows)
{
	const struct row_stack *farthest = rows[PREFETCH_AHEAD].stack;
	const struct site *sites = builder->sites.items;
	bool children = builder->options->children;
	struct frame_span span;

	prefetch(farthest);
	prefetch((const char *)farthest + CACHE_LINE);
	span = counted_frames(rows[4 * PREFETCH_STEP].stack, children);
	while (span.begin < span.end)
		prefetch(*span.begin++);
	span = counted_frames(rows[3 * PREFETCH_STEP].stack, children);
	while (span.begin < span.end)
		prefetch(&(*span.begin++)->function->id);
	if (builder->sites_are_frames)
		return;
	span = counted_frames(rows[2 * PREFETCH_STEP].stack, children);
	while (span.begin < span.end)
		prefetch(&sites[(*span.begin++)->function->id]);
	span = counted_frames(rows[PREFETCH_STEP].stack, children);
	while (span.begin < span.end) {
		const struct entry *entry = sites[(*span.begin++)->function->id].last_entry;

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
	struct builder builder = {
		.histogram = histogram,
		.options = options,
		.row_keys = { .style = options->style, .arena = &histogram->arena },
		.frame_keys = { .style = options->style, .arena = &histogram->arena },
	};

	if (profile->rows.count >= UINT32_MAX)
		return error_new(ERROR_LIMIT, "too many distinct samples");
	split_keys(&builder);
	TRY(make_tables(&builder, session_info(profile->session)));
	TRY(vec_resize(&builder.sites, builder.sites_are_frames
					       ? 2 * session_frame_count(profile->session)
					       : session_function_count(profile->session)));
	if (options->parent)
		TRY(function_matcher_init(&builder.parents, profile->session, options->parent));
	vec_for_each(row, &profile->rows) {
		if (++builder.row_number + PREFETCH_AHEAD < profile->rows.count)
			prefetch_rows(&builder, row);
		TRY(add_row(&builder, row));
	}
	return NULL;
}

static bool shows_objects(const struct field_list *keys)
{
	return field_list_has(keys, FIELD_DSO) ||
	       (field_list_has(keys, FIELD_DSO_FROM) && field_list_has(keys, FIELD_DSO_TO));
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
	TRY(fill(histogram));
	vec_for_each(table, &histogram->tables)
		TRY(sort_entries(histogram, table->events.count, &options->order,
				 table->entries.items, table->entries.count));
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

uint64_t entry_metric(const struct entry_counts *counts, enum field metric)
{
	switch (metric) {
	case FIELD_CHILDREN:
		return counts->total_period;
	case FIELD_SAMPLES:
		return counts->self.samples;
	case FIELD_OVERHEAD_SYS:
		return counts->self_period_by_mode[MODE_KERNEL];
	case FIELD_OVERHEAD_US:
		return counts->self_period_by_mode[MODE_USER];
	case FIELD_OVERHEAD_GUEST_SYS:
		return counts->self_period_by_mode[MODE_GUEST_KERNEL];
	case FIELD_OVERHEAD_GUEST_US:
		return counts->self_period_by_mode[MODE_GUEST_USER];
	default:
		return counts->self.period;
	}
}

struct weight table_total(const struct event_table *table)
{
	struct weight total = { 0 };

	vec_for_each(member, &table->events)
		weight_add(&total, member->total);
	return total;
}
