#include "diff/rows.h"

#include <math.h>

double diff_result(const struct diff_style *style, const struct compared_event *table,
		   const struct compared_entry *entry, size_t side)
{
	double before = (double)compared_period(table, entry, 0);
	double after = (double)compared_period(table, entry, side);

	if (!entry_is_compared(table, entry, side))
		return NAN;
	switch (style->method) {
	case DIFF_RATIO:
		return before > 0 ? after / before : NAN;
	case DIFF_WEIGHTED:
		return after * (double)style->weights[1] - before * (double)style->weights[0];
	case DIFF_DELTA_ABS:
	case DIFF_DELTA:
		break;
	}
	return compared_percent(table, entry, side) - compared_percent(table, entry, 0);
}

static struct diff_row rank_entry(const struct diff_style *style,
				  const struct compared_event *table,
				  const struct compared_entry *entry)
{
	size_t side = style->order;
	struct diff_row row = { entry, .rank = -INFINITY };

	if (!side) {
		row.rank = compared_percent(table, entry, 0);
	} else if (!entry_is_compared(table, entry, side)) {
		return row;
	} else if (style->shows_changes) {
		row.is_beyond_noise = change_verdict_of(entry->sides[side].change) != CHANGE_NOISE;
		row.rank = fabs((double)compared_period(table, entry, side) -
				(double)compared_period(table, entry, 0));
	} else {
		double result = diff_result(style, table, entry, side);

		row.rank = fmax(row.rank, style->method == DIFF_DELTA_ABS ? fabs(result) : result);
	}
	return row;
}

static int compare_rows(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;

	return COMPARE(b->is_beyond_noise, a->is_beyond_noise)
		       ?: COMPARE(b->rank, a->rank)
		       ?: memcmp(a->entry->keys, b->entry->keys,
				 MIN(a->entry->keys_size, b->entry->keys_size));
}

struct error *diff_rows_sort(struct diff_rows *rows, const struct compared_event *table,
			     const struct diff_style *style)
{
	rows->list.count = 0;
	vec_for_each(entry, &table->entries)
		if (!style->baseline_only || entry_is_on_side(*entry, 0))
			TRY(vec_push(&rows->list, rank_entry(style, table, *entry)));
	vec_sort(&rows->list, compare_rows);
	return NULL;
}
