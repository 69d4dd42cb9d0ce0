#include "diff/comparison.h"

#include <math.h>

#include "resolve/build.h"

/* One of the entries of a recording's histogram that make up a compared entry. */
struct entry_source {
	const struct histogram_entry *entry;
	struct entry_source *next;
};

/* Matches the entries of one recording's histogram with those of the comparison. */
struct entry_matcher {
	struct histogram_comparison *comparison;
	const struct histogram *histogram;
	struct stack_labels by_offset, as_one; /* they differ only for stripped functions */
	struct text keys;
	VEC(struct compared_entry *) matched; /* those that have sources */
	VEC(const struct compared_entry *) last_entry_by_row;
	struct arena scratch;
};

static void matcher_free(struct entry_matcher *matcher)
{
	labels_free(&matcher->by_offset);
	labels_free(&matcher->as_one);
	text_free(&matcher->keys);
	vec_free(&matcher->matched);
	vec_free(&matcher->last_entry_by_row);
	arena_free(&matcher->scratch);
}

static struct error *put_key(struct entry_matcher *matcher, struct stack_labels *labels,
			     const struct histogram_entry *entry, size_t index)
{
	const struct sort_key *key = matcher->comparison->keys.items[index];
	const struct key_value *value = entry_value(entry, histogram_slot(matcher->histogram, key));
	const char *name = value->text;

	if (key->shows == KEY_SHOWS_SYMBOL || key->shows == KEY_SHOWS_OBJECT) {
		const struct stack_label *label;

		TRY(label_for_function(labels, entry->first.frame->function, &label));
		name = key->shows == KEY_SHOWS_SYMBOL ? label->name : label->object;
	}
	matcher->comparison->shows_mode[index] = value->function;
	if (value->function)
		text_printf(&matcher->keys, "[%c] ", mode_letter(value->function->mode));
	text_put(&matcher->keys, name, strlen(name) + 1);
	return text_error(&matcher->keys);
}

/* NULL if memory runs out. */
static struct compared_entry *new_entry(struct histogram_comparison *comparison)
{
	return arena_alloc(&comparison->arena,
			   sizeof(struct compared_entry) +
				   comparison->side_count * sizeof(struct entry_side));
}

static struct error *find_entry(struct entry_matcher *matcher, struct compared_event *table,
				const struct histogram_entry *source, enum unnamed_view view,
				struct compared_entry **found)
{
	struct histogram_comparison *comparison = matcher->comparison;
	struct stack_labels *labels =
		view == UNNAMED_AS_ONE ? &matcher->as_one : &matcher->by_offset;
	const struct function *function = source->first.frame->function;
	struct text *keys = &matcher->keys;

	keys->size = 0;
	for (size_t i = 0; i < comparison->keys.count; i++)
		TRY(put_key(matcher, labels, source, i));

	uint64_t hash = hash_bytes(keys->data, keys->size);

	table_for_each_match(*found, &table->entries_by_keys, hash)
		if ((*found)->view == view && (*found)->keys_size == keys->size &&
		    memcmp((*found)->keys, text_string(keys), keys->size) == 0)
			return NULL;

	struct compared_entry *entry = *found = TRY_ALLOC(new_entry(comparison));

	entry->keys = TRY_ALLOC(arena_copy(&comparison->arena, keys->data, keys->size));
	entry->keys_size = keys->size;
	entry->mode = function->mode;
	entry->view = view;
	if (function->object)
		entry->dso =
			TRY_ALLOC(arena_strdup(&comparison->arena, function->object->short_name));
	TRY(vec_push(&table->entries, entry));
	return table_add(&table->entries_by_keys, hash, entry);
}

static struct error *add_source(struct entry_matcher *matcher, struct compared_entry *entry,
				const struct histogram_entry *source)
{
	struct entry_source link = { source, entry->sources };

	entry->sources = TRY_ALLOC(arena_copy(&matcher->scratch, &link, sizeof(link)));
	return link.next ? NULL : vec_push(&matcher->matched, entry);
}

static struct error *match_in_view(struct entry_matcher *matcher, struct compared_event *table,
				   const struct histogram_entry *source, enum unnamed_view view)
{
	struct compared_entry *entry;

	TRY(find_entry(matcher, table, source, view, &entry));
	return add_source(matcher, entry, source);
}

static struct error *match_entry(struct entry_matcher *matcher, struct compared_event *table,
				 const struct histogram_entry *source)
{
	const struct function *function = source->first.frame->function;

	TRY(add_source(matcher, table->total, source));
	if (function->is_named || function->is_absent || !function->object ||
	    !object_has_builds(function->object) ||
	    !key_list_shows(&matcher->comparison->keys, KEY_SHOWS_SYMBOL, KEY_OF_FUNCTION))
		return match_in_view(matcher, table, source, UNNAMED_NONE);
	TRY(match_in_view(matcher, table, source, UNNAMED_BY_OFFSET));
	return match_in_view(matcher, table, source, UNNAMED_AS_ONE);
}

static double squares_of(const struct distribution *periods)
{
	return periods ? periods->sum_of_squares : 0;
}

/*
 * Adds up an entry's sources as one run. A call chain may pass through several of them, such as two
 * static functions of one name, and counts once.
 */
static struct error *count_run(struct entry_matcher *matcher, struct compared_entry *entry)
{
	const struct profile *profile = matcher->histogram->profile;
	struct weight run = { 0 };
	double squares = 0;

	for (struct entry_source *source = TAKE(entry->sources); source; source = source->next) {
		const struct chain_occurrences *chains = &source->entry->occurrences;
		const struct entry_counts *counts = source->entry->counts;
		AUTO_FREE struct chain_occurrence *unpacked = TRY_ALLOC(occurrences_unpack(chains));
		uint64_t unchained = counts->total_period;

		for (uint32_t i = 0; i < chains->count; i++) {
			const struct profile_row *row = &profile->rows.items[unpacked[i].row];
			const struct compared_entry **last =
				&matcher->last_entry_by_row.items[unpacked[i].row];

			unchained -= row->weight.period;
			if (*last == entry)
				continue;
			*last = entry;
			weight_add(&run, row->weight);
			squares += squares_of(profile_row_periods(profile, row));
		}

		/* Samples without a chain are some of the source's own: mostly all or none. */
		double part = chains->count ? percent_of(unchained, counts->self.period) / 100 : 1;

		run.samples += (uint64_t)ceil(part * (double)counts->self.samples);
		run.period += unchained;
		squares += part * squares_of(counts->periods);
	}
	cost_add_run(&entry->sides[matcher->comparison->side].cost, run, squares);
	return NULL;
}

static struct error *find_table(struct histogram_comparison *comparison,
				const struct merged_event *event, struct compared_event **found)
{
	struct compared_event **table = &comparison->tables.items[event->index];
	size_t size = sizeof(**table) + comparison->side_count * sizeof(struct event_side);

	if (!*table) {
		*table = TRY_ALLOC(arena_alloc(&comparison->arena, size));
		(*table)->event = event;
		(*table)->total = TRY_ALLOC(new_entry(comparison));
	}
	*found = *table;
	return NULL;
}

/* `perf record --all-user` leaves no mark in an event's name. */
static bool counts_same_modes(const struct event *a, const struct event *b)
{
	return a->is_derived || (a->attr.exclude_user == b->attr.exclude_user &&
				 a->attr.exclude_kernel == b->attr.exclude_kernel);
}

/* A recording has several tables of one event if it has several kinds of core. */
static struct error *match_table(struct entry_matcher *matcher, const struct event_table *source,
				 struct merged_event *event)
{
	struct histogram_comparison *comparison = matcher->comparison;
	const struct profile *profile = matcher->histogram->profile;
	const struct table_event *counted = source->events.items;
	struct compared_event *table;

	TRY(find_table(comparison, event, &table));

	struct event_side *side = &table->sides[comparison->side];

	if (table->next_recording <= comparison->added) {
		struct session_totals totals = session_totals(profile->session);

		table->next_recording = comparison->added + 1;
		side->runs.count++;
		side->runs.has_measured_lengths = event_is_of_spans(counted->event);
		side->runs.lost +=
			MAX(totals.lost_samples, totals.lost_records) + totals.malformed_samples;
	}
	if (!table->unlike && !counts_same_modes(counted->event, &event->first))
		table->unlike = comparison_path(comparison, comparison->added);
	if ((counted->passed.samples || side->runs.has_measured_lengths) &&
	    table->first_empty == comparison->added)
		table->first_empty++;
	weight_add(&side->runs.sampled, profile->totals.items[counted->event->index]);
	weight_add(&side->whole, counted->total);
	weight_add(&event->total, counted->total);
	vec_for_each(entry, &source->entries)
		TRY(match_entry(matcher, table, *entry));
	return NULL;
}

static struct error *add_histogram(struct histogram_comparison *comparison,
				   const struct histogram *histogram)
{
	const struct profile *profile = histogram->profile;
	AUTO(matcher_free)
	struct entry_matcher matcher = {
		.comparison = comparison,
		.histogram = histogram,
		.by_offset = { MATCH_SYMBOL, .unnamed_builds = &comparison->unnamed_builds },
		.as_one = { MATCH_SYMBOL },
	};
	struct merged_event *const *events;

	TRY(event_set_add(&comparison->events, session_info(profile->session), &events));
	TRY(vec_resize(&comparison->tables, comparison->events.list.count));
	if (histogram->options.chains)
		TRY(vec_resize(&matcher.last_entry_by_row, profile->rows.count));
	vec_for_each(table, &histogram->tables)
		TRY(match_table(&matcher, table, events[table->events.items->event->index]));
	vec_for_each(entry, &matcher.matched)
		TRY(count_run(&matcher, *entry));
	return unnamed_builds_add(&comparison->unnamed_builds, profile->session);
}

/* A copy or an archive of a run would pass for a repeat that agrees perfectly. */
static struct error *refuse_copy(struct histogram_comparison *comparison,
				 const struct profile *profile)
{
	const struct recording_info *info = session_info(profile->session);
	const char *path = comparison_path(comparison, comparison->added), *earlier;
	uint64_t fingerprint =
		hash_bytes(profile->totals.items, profile->totals.count * sizeof(struct weight));

	if (!info->last_sample_time)
		return NULL;
	fingerprint =
		hash_add(hash_add(fingerprint, info->first_sample_time), info->last_sample_time);
	if ((earlier = table_get(&comparison->runs_by_fingerprint, fingerprint)))
		return error_new(ERROR_USAGE, "%s and %s are the same run, which is no repeat",
				 earlier, path);
	return table_add(&comparison->runs_by_fingerprint, fingerprint, (void *)path);
}

static void settle_unnamed(const struct histogram_comparison *comparison,
			   struct compared_event *table)
{
	size_t kept = 0;

	vec_for_each(each, &table->entries) {
		struct compared_entry *entry = *each;

		if (entry->view == UNNAMED_NONE ||
		    (entry->view == UNNAMED_AS_ONE) ==
			    unnamed_builds_differ(&comparison->unnamed_builds, entry->dso))
			table->entries.items[kept++] = entry;
	}
	table->entries.count = kept;
}

static void advance(struct histogram_comparison *comparison)
{
	const struct compared_side *side = &comparison->sides[comparison->side];

	if (comparison->sides[0].paths + ++comparison->added < side->paths + side->count)
		return;
	table_free(&comparison->runs_by_fingerprint);
	if (++comparison->side < comparison->side_count)
		return;
	vec_for_each(table, &comparison->tables)
		if (*table)
			settle_unnamed(comparison, *table);
}

static bool needs_symbols(const struct sort_key *key)
{
	return key_is_of_frame(key) && key->shows != KEY_SHOWS_OBJECT;
}

struct error *comparison_add(struct histogram_comparison *comparison, const struct profile *profile,
			     const struct histogram_options *options)
{
	AUTO(histogram_destroyp) struct histogram *histogram = NULL;
	struct histogram_options with_chains = *options;

	with_chains.chains = options->children;
	comparison->keys = options->order;
	TRY(refuse_copy(comparison, profile));
	TRY(histogram_build(profile, &with_chains, &histogram));
	TRY(add_histogram(comparison, histogram));
	if (key_list_select(&comparison->keys, needs_symbols).count)
		TRY(naming_check_add(&comparison->naming, histogram,
				     comparison_path(comparison, comparison->added)));
	advance(comparison);
	return NULL;
}

void comparison_free(struct histogram_comparison *comparison)
{
	vec_for_each(table, &comparison->tables) {
		if (*table) {
			vec_free(&(*table)->entries);
			table_free(&(*table)->entries_by_keys);
		}
	}
	vec_free(&comparison->tables);
	table_free(&comparison->runs_by_fingerprint);
	naming_check_free(&comparison->naming);
	unnamed_builds_free(&comparison->unnamed_builds);
	event_set_free(&comparison->events);
	arena_free(&comparison->arena);
}
