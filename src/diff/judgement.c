#include "diff/judgement.h"

#include <float.h>
#include <inttypes.h>

#define TOLERATED_LOSS 0.01 /* of a total */
#define TOLERATED_MERGED_PERCENT 50

static PRINTF_LIKE(3, 4) struct error *add_doubt(struct judgement *judgement,
						 const struct notifier *notifier,
						 const char *format, ...)
{
	AUTO(text_free) struct text text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&text, format, arguments);
	va_end(arguments);
	notify(notifier, NOTICE_WARNING, "%s", text_string(&text));
	if (!judgement->doubt.size)
		text_puts(&judgement->doubt, text_string(&text));
	return text_error(&text) ?: text_error(&judgement->doubt);
}

static struct error *consider_table(struct judgement *judgement, struct compared_event *table,
				    const struct notifier *notifier)
{
	for (size_t side = 1; side < judgement->comparison->side_count; side++)
		if (side_is_compared(table, side))
			return vec_push(&judgement->tables, table);
	return add_doubt(
		judgement, notifier, "cannot compare %s: %s samples of it", table->event->name,
		table->sides[0].whole.samples ? "only the baseline has" : "the baseline has no");
}

struct error *judgement_init(struct judgement *judgement,
			     const struct histogram_comparison *comparison,
			     const struct notifier *notifier)
{
	const struct merged_event *chosen = NULL;

	judgement->comparison = comparison;
	if (comparison->events.wanted)
		TRY(event_set_choose(&comparison->events, comparison->events.wanted, &chosen));
	vec_for_each(table, &comparison->tables)
		if (*table && (*table)->event->total.samples &&
		    (!chosen || (*table)->event == chosen))
			TRY(consider_table(judgement, *table, notifier));
	if (!judgement->tables.count)
		return error_new(ERROR_NOT_FOUND, "no event has samples on both sides");
	return NULL;
}

void judgement_free(struct judgement *judgement)
{
	vec_free(&judgement->tables);
	text_free(&judgement->doubt);
}

static struct error *check_runs(struct judgement *judgement, const struct compared_event *table,
				const struct notifier *notifier)
{
	const struct histogram_comparison *comparison = judgement->comparison;

	if (table->first_empty < comparison->added)
		TRY(add_doubt(judgement, notifier,
			      "%s has no samples of %s, or none pass the filters",
			      comparison_path(comparison, table->first_empty), table->event->name));
	if (table->unlike)
		TRY(add_doubt(judgement, notifier,
			      "%s counts %s in other CPU modes than the baseline does",
			      table->unlike, table->event->name));
	for (size_t side = 0; side < comparison->side_count; side++) {
		const struct run_group *runs = &table->sides[side].runs;
		double total = (double)table->total->sides[side].cost.weight.period;

		if (runs->sampled.samples && run_group_lost_period(runs) > TOLERATED_LOSS * total)
			TRY(add_doubt(judgement, notifier,
				      "%s%s lost %" PRIu64 " samples, which may be over %g%% of %s",
				      comparison->sides[side].paths[0],
				      runs->count > 1 ? " and its repeats" : "", runs->lost,
				      100 * TOLERATED_LOSS, table->event->name));
	}
	return NULL;
}

static struct error *check_names(struct judgement *judgement, const struct notifier *notifier)
{
	const struct histogram_comparison *comparison = judgement->comparison;
	const struct naming_check *naming = &comparison->naming;
	double merged = naming_merged_percent(naming, &comparison->unnamed_builds);

	vec_for_each(dso, &naming->dsos)
		if (naming_is_uneven(*dso))
			TRY(add_doubt(
				judgement, notifier,
				"%s has symbols in %s but not in %s, so its functions look new or gone",
				(*dso)->short_name, (*dso)->named.path, (*dso)->unnamed.path));
	vec_for_each(table, &judgement->tables)
		vec_for_each(entry, &(*table)->entries)
			(*entry)->is_doubtful =
				(*entry)->dso && naming_is_uneven(naming_of(naming, (*entry)->dso));
	if (merged <= TOLERATED_MERGED_PERCENT)
		return NULL;
	return add_doubt(
		judgement, notifier,
		"%.0f%% of the samples have no symbol, so their functions cannot be compared; "
		"-s dso compares whole objects",
		merged);
}

static void estimate_entry(const struct compared_event *table, struct compared_entry *entry,
			   size_t side, double risk)
{
	entry->sides[side].change =
		change_estimate(&table->sides[0].runs, &entry->sides[0].cost,
				&table->sides[side].runs, &entry->sides[side].cost, risk);
}

/* Both sides count alike, so that a row does not earn a narrow interval by rising by chance. */
static double prominence_of(const struct compared_event *table, const struct compared_entry *entry,
			    size_t side)
{
	return compared_percent(table, entry, 0) + compared_percent(table, entry, side);
}

static void estimate_side(const struct compared_event *table, size_t side, double risk)
{
	double sum = DBL_MIN; /* all periods may be zero */

	vec_for_each(entry, &table->entries)
		sum += prominence_of(table, *entry, side);
	estimate_entry(table, table->total, side, risk_for_total(risk));
	vec_for_each(entry, &table->entries)
		estimate_entry(table, *entry, side,
			       risk_for_part(risk, prominence_of(table, *entry, side) / sum));
}

struct error *judgement_estimate(struct judgement *judgement, const struct notifier *notifier)
{
	size_t side_count = judgement->comparison->side_count;
	double risk = CHANGE_RISK / (double)(judgement->tables.count * (side_count - 1));

	TRY(check_names(judgement, notifier));
	vec_for_each(table, &judgement->tables) {
		TRY(check_runs(judgement, *table, notifier));
		for (size_t side = 1; side < side_count; side++)
			if (side_is_compared(*table, side))
				estimate_side(*table, side, risk);
	}
	return NULL;
}
