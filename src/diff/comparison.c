#include "diff/comparison.h"

static struct error *put_key(struct stack_labels *labels, const struct histogram *histogram,
			     const struct histogram_entry *entry, const struct sort_key *key,
			     struct text *text)
{
	const struct key_value *value = entry_value(entry, histogram_slot(histogram, key));
	const char *name = value->text;

	if (key->shows == KEY_SHOWS_SYMBOL || key->shows == KEY_SHOWS_OBJECT) {
		const struct stack_label *label;

		TRY(label_for_function(labels, entry->first.frame->function, &label));
		name = key->shows == KEY_SHOWS_SYMBOL ? label->name : label->object;
	}
	if (value->function)
		text_printf(text, "[%c] ", mode_letter(value->function->mode));
	text_put(text, name, strlen(name) + 1);
	return text_error(text);
}

/* Matches the entries of one recording's histogram with those of the comparison. */
struct entry_matcher {
	struct histogram_comparison *comparison;
	const struct histogram *histogram;
	struct stack_labels by_function, by_dso; /* they differ only for stripped functions */
	struct text keys;
};

static void matcher_free(struct entry_matcher *matcher)
{
	labels_free(&matcher->by_function);
	labels_free(&matcher->by_dso);
	text_free(&matcher->keys);
}

static struct error *find_entry(struct entry_matcher *matcher, struct stack_labels *labels,
				const struct histogram_entry *source, struct compared_event *table,
				struct compared_entry **entry)
{
	struct histogram_comparison *comparison = matcher->comparison;
	struct text *keys = &matcher->keys;

	keys->size = 0;
	for (size_t i = 0; i < comparison->keys.count; i++)
		TRY(put_key(labels, matcher->histogram, source, comparison->keys.items[i], keys));

	size_t size = sizeof(**entry) + comparison->recording_count * sizeof(struct weight);
	uint64_t hash = hash_bytes(keys->data, keys->size);

	table_for_each_match(*entry, &table->entries_by_keys, hash)
		if ((*entry)->keys_size == keys->size &&
		    memcmp((*entry)->keys, text_string(keys), keys->size) == 0)
			return NULL;
	*entry = TRY_ALLOC(arena_alloc(&comparison->arena, size));
	(*entry)->keys = TRY_ALLOC(arena_copy(&comparison->arena, keys->data, keys->size));
	(*entry)->keys_size = keys->size;
	return table_add(&table->entries_by_keys, hash, *entry);
}

/* NULL if memory runs out. */
static struct compared_event *find_table(struct histogram_comparison *comparison,
					 const struct merged_event *event)
{
	struct compared_event **table = &comparison->tables.items[event->index];
	size_t size = sizeof(**table) + comparison->recording_count * sizeof(struct weight);

	if (!*table && (*table = arena_alloc(&comparison->arena, size)))
		(*table)->event = event;
	return *table;
}

static struct error *list_entry(struct compared_event *table, struct compared_entry *entry)
{
	if (entry->is_listed)
		return NULL;
	entry->is_listed = true;
	return vec_push(&table->entries, entry);
}

static struct error *add_entry(struct entry_matcher *matcher, struct compared_event *table,
			       const struct histogram_entry *source)
{
	struct histogram_comparison *comparison = matcher->comparison;
	const struct function *function = source->first.frame->function;
	struct compared_entry *entry;

	TRY(find_entry(matcher, &matcher->by_function, source, table, &entry));
	weight_add(&entry->weights[comparison->added], source->counts[0].self);
	if (!entry->is_listed && !function->is_named && function->symbol.size) {
		entry->stripped_dso =
			TRY_ALLOC(arena_strdup(&comparison->arena, function->object->short_name));
		TRY(find_entry(matcher, &matcher->by_dso, source, table, &entry->of_whole_dso));
	}
	return list_entry(table, entry);
}

static struct error *add_table(struct entry_matcher *matcher, const struct event_table *source,
			       struct merged_event *event)
{
	struct histogram_comparison *comparison = matcher->comparison;
	const struct table_event *counted = source->events.items;
	struct compared_event *table;

	weight_add(&event->total, counted->total);
	TRY(vec_resize(&comparison->tables, comparison->events.list.count));
	table = TRY_ALLOC(find_table(comparison, event));
	weight_add(&table->totals[comparison->added], counted->total);
	vec_for_each(entry, &source->entries)
		TRY(add_entry(matcher, table, *entry));
	return NULL;
}

/* Joins the stripped functions of each dso that has turned out to have several builds. */
static struct error *join_stripped(const struct histogram_comparison *comparison,
				   struct compared_event *table)
{
	size_t count = table->entries.count;

	/* The list is refilled in place, and never overtakes the entry that is being read. */
	vec_for_each(entry, &table->entries)
		(*entry)->is_listed = false;
	table->entries.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct compared_entry *entry = table->entries.items[i], *shown = entry;

		if (entry->stripped_dso &&
		    unnamed_builds_differ(&comparison->unnamed_builds, entry->stripped_dso))
			shown = entry->of_whole_dso;
		for (size_t each = 0; shown != entry && each < comparison->recording_count; each++)
			weight_add(&shown->weights[each], entry->weights[each]);
		TRY(list_entry(table, shown));
	}
	return NULL;
}

struct error *comparison_add(struct histogram_comparison *comparison, const struct profile *profile,
			     const struct histogram_options *options)
{
	AUTO(histogram_destroyp) struct histogram *histogram = NULL;
	AUTO(matcher_free)
	struct entry_matcher matcher = {
		.comparison = comparison,
		.by_function = { MATCH_SYMBOL, .unnamed_builds = &comparison->unnamed_builds },
		.by_dso = { MATCH_SYMBOL },
	};
	struct merged_event *const *events = NULL;

	comparison->keys = options->order;
	TRY(histogram_build(profile, options, &histogram));
	matcher.histogram = histogram;
	vec_for_each(table, &histogram->tables) {
		const struct table_event *counted = table->events.items;

		if (!counted->total.samples)
			continue;
		if (!events)
			TRY(event_set_add(&comparison->events, session_info(profile->session),
					  &events));
		TRY(add_table(&matcher, table, events[counted->event->index]));
	}
	TRY(unnamed_builds_add(&comparison->unnamed_builds, profile->session));
	comparison->added++;
	vec_for_each(table, &comparison->tables)
		if (*table && comparison->added == comparison->recording_count)
			TRY(join_stripped(comparison, *table));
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
	unnamed_builds_free(&comparison->unnamed_builds);
	event_set_free(&comparison->events);
	arena_free(&comparison->arena);
}
