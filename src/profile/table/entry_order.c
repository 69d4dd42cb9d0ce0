/*
 * Most entries of a big table tie on every metric, and comparing them pair by pair is slow for the
 * cache. So each is read as a string of 64-bit words instead: the entries are sorted by their first
 * word, and those that tie by their next.
 */
#include "profile/table/entry_order.h"

#include <endian.h>

#include "base/sort.h"

enum {
	FEW = 24,
	PREFETCH_DISTANCE = 8,
};

struct ranked_entry {
	uint64_t word;
	struct histogram_entry *entry;
};

struct entry_ordering {
	const struct histogram *histogram;
	const struct event_table *table;
	const struct key_list *keys;
};

/* Word number `part` of key number `key`. */
struct word_position {
	size_t key, part;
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

/* For entries that all have `word` at this position. */
static struct word_position next_position(const struct entry_ordering *ordering,
					  struct word_position at, uint64_t word)
{
	const struct sort_key *key = ordering->keys->items[at.key];
	bool is_last = key_is_metric(key) ? at.part + 1 == ordering->table->events.count +
								   key->includes_callees
					  : at.part > 0 && (uint8_t)word == '\0';

	return is_last ? (struct word_position){ at.key + 1 }
		       : (struct word_position){ at.key, at.part + 1 };
}

static void read_words(const struct entry_ordering *ordering, struct word_position at,
		       struct ranked_entry *items, size_t count)
{
	struct key_slot slot = histogram_slot(ordering->histogram, ordering->keys->items[at.key]);

	for (size_t i = 0; i < count; i++) {
		const struct histogram_entry *entry = items[i].entry;

		if (i + PREFETCH_DISTANCE < count)
			prefetch(items[i + PREFETCH_DISTANCE].entry->counts);
		items[i].word = key_is_metric(slot.key)
					? metric_word(ordering, entry, slot, at.part)
					: key_word(entry_value(entry, slot), at.part);
	}
}

static struct error *sort_words(struct ranked_entry *items, size_t count)
{
	if (count > FEW)
		return sort_by_key(items, count, sizeof(*items));
	for (size_t i = 1; i < count; i++) {
		struct ranked_entry item = items[i];
		size_t place = i;

		for (; place && items[place - 1].word > item.word; place--)
			items[place] = items[place - 1];
		items[place] = item;
	}
	return NULL;
}

static struct error *sort_from(const struct entry_ordering *ordering, struct word_position at,
			       struct ranked_entry *items, size_t count)
{
	for (;; at = next_position(ordering, at, items->word)) {
		if (count < 2 || at.key == ordering->keys->count)
			return NULL;
		read_words(ordering, at, items, count);
		TRY(sort_words(items, count));
		if (items->word != items[count - 1].word)
			break;
	}
	for (size_t start = 0, end = 0; start < count; start = end) {
		uint64_t word = items[start].word;

		while (end < count && items[end].word == word)
			end++;
		TRY(sort_from(ordering, next_position(ordering, at, word), items + start,
			      end - start));
	}
	return NULL;
}

struct error *sort_entries(const struct histogram *histogram, const struct event_table *table,
			   const struct key_list *order, struct histogram_entry **entries,
			   size_t count)
{
	AUTO(vec_free) VEC(struct ranked_entry) ranked = { 0 };

	TRY(vec_resize(&ranked, count));
	for (size_t i = 0; i < count; i++)
		ranked.items[i].entry = entries[i];
	TRY(sort_from(&(struct entry_ordering){ histogram, table, order },
		      (struct word_position){ 0 }, ranked.items, count));
	for (size_t i = 0; i < count; i++)
		entries[i] = ranked.items[i].entry;
	return NULL;
}
