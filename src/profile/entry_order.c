#include "profile/entry_order.h"

struct ordering {
	const struct histogram *histogram;
	size_t event_count;
};

int compare_keys(const struct key_value *a, const struct key_value *b)
{
	return COMPARE(a->rank, b->rank) ?: a->text == b->text ? 0 : strcmp(a->text, b->text);
}

static int compare_metrics(const struct ordering *ordering, const struct entry *a,
			   const struct entry *b, enum field metric)
{
	for (size_t i = 0; i < ordering->event_count; i++) {
		uint64_t of_a = entry_metric(&a->counts[i], metric);
		uint64_t of_b = entry_metric(&b->counts[i], metric);

		if (of_a != of_b)
			return COMPARE(of_b, of_a);
	}
	if (metric != FIELD_CHILDREN)
		return 0;
	/* Of two with the same samples, the caller comes first. */
	return ordering->histogram->options.callers_first
		       ? COMPARE(b->longest_chain, a->longest_chain)
		       : COMPARE(a->longest_chain, b->longest_chain);
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	const struct histogram *histogram = ordering->histogram;
	const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;

	for (size_t i = 0; i < histogram->options.order.count; i++) {
		enum field field = histogram->options.order.items[i];
		int order = field_is_metric(field) ? compare_metrics(ordering, a, b, field)
						   : compare_keys(entry_value(histogram, a, field),
								  entry_value(histogram, b, field));

		if (order)
			return order;
	}
	return COMPARE(a->number, b->number);
}

void sort_entries(const struct histogram *histogram, size_t event_count, void *items, size_t count,
		  size_t item_size)
{
	if (count > 1)
		qsort_r(items, count, item_size, compare_entries,
			&(struct ordering){ histogram, event_count });
}
