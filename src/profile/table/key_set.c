#include "profile/table/key_set.h"

static uint64_t hash_value(uint64_t hash, const struct key_value *value, const struct sort_key *key)
{
	/* A function has one name, which may be long. */
	if (key->shows == KEY_SHOWS_SYMBOL)
		return hash_pointer(hash, value->function);
	return hash_add(hash_pointer(hash, value->function),
			hash_string(value->text) + (uint64_t)value->rank);
}

static bool values_equal(const struct key_value *a, const struct key_value *b, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (a[i].function != b[i].function || a[i].rank != b[i].rank ||
		    (a[i].text != b[i].text && !streq(a[i].text, b[i].text)))
			return false;
	}
	return true;
}

static const struct key_set *find_set(const struct key_sets *sets, uint64_t hash,
				      const struct key_value *values)
{
	const struct key_set *set;

	table_for_each_match(set, &sets->by_values, hash)
		if (values_equal(set->values, values, sets->keys.count))
			break;
	return set;
}

static struct error *add_set(struct key_sets *sets, uint64_t hash, const struct key_value *values,
			     const struct key_set **added)
{
	size_t count = sets->keys.count;
	struct key_set *set =
		TRY_ALLOC(arena_alloc(sets->arena, sizeof(*set) + count * sizeof(*values)));

	set->hash = hash;
	set->id = (uint32_t)sets->by_values.count;
	for (size_t i = 0; i < count; i++) {
		set->values[i] = values[i];
		if (values[i].text == sets->scratch[i].data)
			set->values[i].text = TRY_ALLOC(arena_strdup(sets->arena, values[i].text));
	}
	*added = set;
	return table_add(&sets->by_values, hash, set);
}

struct error *key_sets_intern(struct key_sets *sets, const struct key_subject *subject,
			      const struct key_set **set)
{
	struct key_value values[KEY_LIST_CAPACITY];
	struct key_query query = { .style = &sets->style };
	size_t count = sets->keys.count, next_label = 0;
	uint64_t hash = 0;

	for (size_t i = 0; i < count; i++) {
		const struct sort_key *key = sets->keys.items[i];

		if (key->source == KEY_OF_SAMPLE) {
			struct row_label label = subject->row->context->labels->items[next_label++];

			values[i] = (struct key_value){ .text = label.text, .rank = label.rank };
		} else {
			query.key = key;
			query.subject = key_subject_for(key, *subject);
			query.scratch = &sets->scratch[i];
			query.scratch->size = 0;
			values[i] = key->value(&query);
			if (query.scratch->failed)
				return error_no_memory();
		}
		hash = hash_value(hash, &values[i], key);
	}
	*set = find_set(sets, hash, values);
	return *set ? NULL : add_set(sets, hash, values, set);
}

struct error *key_sets_adopt(struct key_sets *sets, const struct key_value *values,
			     const struct key_set **set)
{
	struct key_set *other = (void *)((uintptr_t)values - offsetof(struct key_set, values));

	if ((*set = find_set(sets, other->hash, values)))
		return NULL;
	other->id = (uint32_t)sets->by_values.count;
	*set = other;
	return table_add(&sets->by_values, other->hash, other);
}

void key_sets_free(struct key_sets *sets)
{
	table_free(&sets->by_values);
	for (size_t i = 0; i < sets->keys.count; i++)
		text_free(&sets->scratch[i]);
}
