#include "profile/table/comparison.h"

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

static struct error *find_entry(struct histogram_comparison *comparison,
				struct compared_event *table, struct text *keys,
				struct compared_entry **entry)
{
	size_t size = sizeof(**entry) + comparison->recording_count * sizeof(struct weight);
	uint64_t hash = hash_bytes(keys->data, keys->size);

	table_for_each_match(*entry, &table->entries_by_keys, hash)
		if ((*entry)->keys_size == keys->size &&
		    memcmp((*entry)->keys, text_string(keys), keys->size) == 0)
			return NULL;
	*entry = TRY_ALLOC(arena_alloc(&comparison->arena, size));
	(*entry)->keys = TRY_ALLOC(arena_copy(&comparison->arena, keys->data, keys->size));
	(*entry)->keys_size = keys->size;
	TRY(vec_push(&table->entries, *entry));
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

static struct error *add_table(struct histogram_comparison *comparison, struct stack_labels *labels,
			       const struct histogram *histogram, const struct event_table *source,
			       struct merged_event *event)
{
	const struct table_event *counted = source->events.items;
	AUTO(text_free) struct text keys = { 0 };
	struct compared_event *table;

	weight_add(&event->total, counted->total);
	TRY(vec_resize(&comparison->tables, comparison->events.list.count));
	table = TRY_ALLOC(find_table(comparison, event));
	weight_add(&table->totals[comparison->added], counted->total);
	vec_for_each(entry, &source->entries) {
		struct compared_entry *match;

		keys.size = 0;
		for (size_t i = 0; i < comparison->keys.count; i++)
			TRY(put_key(labels, histogram, *entry, comparison->keys.items[i], &keys));
		TRY(find_entry(comparison, table, &keys, &match));
		weight_add(&match->weights[comparison->added], (*entry)->counts[0].self);
	}
	return NULL;
}

struct error *comparison_add(struct histogram_comparison *comparison, const struct profile *profile,
			     const struct histogram_options *options)
{
	AUTO(histogram_destroyp) struct histogram *histogram = NULL;
	AUTO(labels_free) struct stack_labels labels = { MATCH_SYMBOL };
	struct merged_event *const *events = NULL;

	comparison->keys = options->order;
	TRY(histogram_build(profile, options, &histogram));
	vec_for_each(table, &histogram->tables) {
		const struct table_event *counted = table->events.items;

		if (!counted->total.samples)
			continue;
		if (!events)
			TRY(event_set_add(&comparison->events, session_info(profile->session),
					  &events));
		TRY(add_table(comparison, &labels, histogram, table,
			      events[counted->event->index]));
	}
	comparison->added++;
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
	event_set_free(&comparison->events);
	arena_free(&comparison->arena);
}
