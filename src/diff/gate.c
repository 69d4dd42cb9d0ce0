#include "diff/gate.h"

#include <math.h>

#include "diff/rows.h"

#define LEAST_PERCENT_OF_TOTAL 1

struct error *gate_parse(const char *text, struct regression_gate *gate)
{
	char *end;

	if (!text)
		return NULL;
	*gate = (struct regression_gate){ true, strtod(text, &end) };
	if (end == text || !isfinite(gate->percent) || (*end && !streq(end, "%")))
		return error_new(ERROR_USAGE,
				 "--fail-above takes a percentage such as 10%%, not '%s'", text);
	if (signbit(gate->percent))
		return error_new(ERROR_USAGE,
				 "--fail-above takes a slowdown, so '%s' may not be negative",
				 text);
	if (!*end)
		return error_new(ERROR_USAGE, "--fail-above: '%s' needs a percent sign, as in 10%%",
				 text);
	return NULL;
}

static bool matters_on(const struct compared_event *table, const struct compared_entry *entry,
		       size_t side)
{
	return percent_of(entry->sides[side].cost.weight.period,
			  table->total->sides[side].cost.weight.period) > LEAST_PERCENT_OF_TOTAL;
}

bool gate_stops(const struct regression_gate *gate, const struct compared_event *table,
		const struct compared_entry *entry, size_t side)
{
	if (table->unlike || entry->is_doubtful)
		return false;
	return gate->is_set && change_percent(entry->sides[side].change.low) > gate->percent &&
	       (matters_on(table, entry, 0) || matters_on(table, entry, side));
}

/* One side of one event, as it is being checked. */
struct gate_subject {
	const struct histogram_comparison *comparison;
	const struct compared_event *table;
	size_t side;
};

static void put_change_of(struct text *out, const struct gate_subject *subject,
			  const struct compared_entry *entry)
{
	const struct histogram_comparison *comparison = subject->comparison;
	struct cost_change change = entry->sides[subject->side].change;

	if (comparison->side_count > 2) {
		text_put_safe(out, comparison->sides[subject->side].paths[0]);
		text_puts(out, ": ");
	}
	text_printf(out, "%s of%s", subject->table->event->name,
		    entry->keys_size ? "" : " the total");
	for (size_t at = 0; at < entry->keys_size; at += strlen(entry->keys + at) + 1)
		text_printf(out, " %s", entry->keys + at);
	text_puts(out, ": ");
	change_put_ratio(out, change);
	text_puts(out, " (");
	change_put_interval(out, change);
	if (side_noise_source(subject->table, subject->side) == NOISE_OF_SAMPLING)
		text_puts(out, ", by sampling noise alone");
	text_puts(out, ")");
}

static void check_entry(const struct regression_gate *gate, const struct gate_subject *subject,
			const struct compared_entry *entry, struct text *findings)
{
	if (!gate_stops(gate, subject->table, entry, subject->side))
		return;
	text_printf(findings, "over %g%% slower: ", gate->percent);
	put_change_of(findings, subject, entry);
	text_put_char(findings, '\n');
}

static struct error *check_side(const struct regression_gate *gate,
				const struct gate_subject *subject, struct text *findings,
				struct text *totals)
{
	const struct diff_style by_change = { .order = subject->side, .shows_changes = true };
	AUTO(vec_free) struct diff_rows rows = { 0 };

	put_change_of(totals, subject, subject->table->total);
	text_put_char(totals, '\n');
	check_entry(gate, subject, subject->table->total, findings);
	TRY(diff_rows_sort(&rows, subject->table, &by_change));
	vec_for_each(row, &rows.list)
		check_entry(gate, subject, row->entry, findings);
	return text_error(findings) ?: text_error(totals);
}

struct error *gate_check(const struct regression_gate *gate, struct judgement *judgement,
			 const struct notifier *notifier, struct text *findings)
{
	const struct histogram_comparison *comparison = judgement->comparison;
	AUTO(text_free) struct text totals = { 0 };

	if (!gate->is_set)
		return NULL;
	vec_for_each(table, &judgement->tables)
		for (size_t side = 1; side < comparison->side_count; side++)
			if (side_is_compared(*table, side))
				TRY(check_side(gate,
					       &(struct gate_subject){ comparison, *table, side },
					       findings, &totals));
	if (findings->size)
		return NULL;
	if (judgement->doubt.size)
		return error_new(ERROR_BAD_INPUT, "--fail-above has no verdict: %s",
				 text_string(&judgement->doubt));
	notify(notifier, NOTICE_NOTE, "nothing is over %g%% slower with confidence", gate->percent);
	for (struct slice rest = slice_of(text_string(&totals)); rest.size;) {
		struct slice line = slice_cut(&rest, '\n');

		notify(notifier, NOTICE_NOTE, "%.*s", SLICE_ARGS(line));
	}
	return NULL;
}
