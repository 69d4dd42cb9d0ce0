#include "profile/table/entry_order.h"

#include <endian.h>

#include "base/parallel_sort.h"

enum {
	PREFETCH_DISTANCE = 8
};

/* A position has the number of a key in its upper half, and that of one of its words below. */
struct entry_ordering {
	struct word_reader reader;
	const struct histogram *histogram;
	const struct event_table *table;
	const struct key_list *keys;
};

/* The rank, and then the text. */
static uint64_t key_word(const struct key_value *value, size_t part)
{
	uint64_t word = 0;

	if (part == 0)
		return (uint64_t)value->rank ^ (1ULL << 63);

	const char *text = value->text + (part - 1) * sizeof(word);

	memcpy(&word, text, strnlen(text, sizeof(word)));
	return be64toh(word);
}

/* The value in each event. Of two with the same samples as children, the caller comes first. */
static uint64_t metric_word(const struct entry_ordering *ordering,
			    const struct histogram_entry *entry, struct key_slot metric,
			    size_t part)
{
	if (part < ordering->table->events.count)
		return ~entry_metric(ordering->table, entry, part, metric);

	uint32_t length = entry->occurrences.longest;

	return ordering->histogram->options.callers_first ? ~length : length;
}

static bool advance(const struct word_reader *reader, uint64_t *position, uint64_t word)
{
	const struct entry_ordering *ordering = container_of(reader, struct entry_ordering, reader);
	uint64_t number = *position >> 32, part = (uint32_t)*position;
	const struct sort_key *key = ordering->keys->items[number];
	bool is_last = key_is_metric(key)
			       ? part + 1 == ordering->table->events.count + key->includes_callees
			       : part > 0 && (uint8_t)word == '\0';

	*position = is_last ? ++number << 32 : *position + 1;
	return number < ordering->keys->count;
}

static void read_words(const struct word_reader *reader, uint64_t position,
		       struct worded_item *items, size_t count)
{
	const struct entry_ordering *ordering = container_of(reader, struct entry_ordering, reader);
	struct key_slot slot =
		histogram_slot(ordering->histogram, ordering->keys->items[position >> 32]);
	size_t part = (uint32_t)position;

	for (size_t i = 0; i < count; i++) {
		const struct histogram_entry *entry = items[i].item;

		if (i + PREFETCH_DISTANCE < count)
			prefetch(((const struct histogram_entry *)items[i + PREFETCH_DISTANCE].item)
					 ->counts);
		items[i].word = key_is_metric(slot.key) ? metric_word(ordering, entry, slot, part)
							: key_word(entry_value(entry, slot), part);
	}
}

struct error *sort_entries(const struct histogram *histogram, const struct event_table *table,
			   const struct key_list *order, struct histogram_entry **entries,
			   size_t count)
{
	struct entry_ordering ordering = { { read_words, advance }, histogram, table, order };
	AUTO(vec_free) VEC(struct worded_item) ranked = { 0 };

	if (!order->count)
		return NULL;
	TRY(vec_resize(&ranked, count));
	for (size_t i = 0; i < count; i++)
		ranked.items[i].item = entries[i];
	TRY(parallel_sort_by_words(histogram->profile->pool, &ordering.reader, ranked.items,
				   count));
	for (size_t i = 0; i < count; i++)
		entries[i] = (struct histogram_entry *)ranked.items[i].item;
	return NULL;
}
