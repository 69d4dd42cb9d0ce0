#include "session/filter_outcome.h"

#include "recording/wall_clock.h"
#include "resolve/stack_filter.h"

void filter_outcome_join(struct filter_outcome *outcome, const struct filter_outcome *other)
{
	outcome->unmatched &= other->unmatched;
	outcome->missed_times &= other->missed_times;
}

/* Each form is one that --time takes. The ends are rounded outwards, so that they lose nothing. */
static void put_valid_ranges(struct text *text, const struct filter_outcome *outcome)
{
	uint64_t first = outcome->first, length = outcome->last - MIN(first, outcome->last);
	uint64_t rounded_length = length + 999;

	text_put_seconds(text, first, false);
	text_put_char(text, ',');
	text_put_seconds(text, first + rounded_length, false);
	text_puts(text, " or +0,+");
	text_put_seconds(text, rounded_length, false);
	if (!outcome->first_time_of_day)
		return;
	text_puts(text, " or '");
	put_time_of_day(text, outcome->first_time_of_day, DATE_MICROSECONDS);
	text_put_char(text, ',');
	put_time_of_day(text, outcome->first_time_of_day + rounded_length, DATE_MICROSECONDS);
	text_put_char(text, '\'');
}

struct error *filter_outcome_warn(const struct filter_outcome *outcome, const char *path,
				  const struct notifier *notifier)
{
	AUTO(text_free) struct text ranges = { 0 };

	if (outcome->missed_times) {
		put_valid_ranges(&ranges, outcome);
		notify(notifier, NOTICE_WARNING,
		       "%s: --time holds no sample; its samples lie in %s", path,
		       text_string(&ranges));
		return text_error(&ranges);
	}
	for (enum stack_pattern kind = 0; kind < PATTERN_COUNT; kind++)
		if (has_pattern(outcome->unmatched, kind))
			notify(notifier, NOTICE_WARNING,
			       "%s matches no function, file or object in the chosen samples",
			       stack_pattern_flags[kind]);
	return NULL;
}
