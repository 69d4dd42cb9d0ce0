#include "tasks/live/interval.h"

struct error *interval_add(struct interval *interval, const struct profile *moment)
{
	interval->session = moment->session;
	vec_for_each(row, &moment->rows) {
		struct profile_row *draft;

		TRY(tally_draft(&interval->tally, (*row)->depth, &draft));
		memcpy(draft, *row, profile_row_size((*row)->depth));
		tally_accept_draft(&interval->tally);
	}
	return tally_settle(&interval->tally);
}

struct error *interval_end(struct interval *interval, struct profile **result)
{
	AUTO(profile_destroyp) struct profile *profile = TRY_ALLOC(calloc(1, sizeof(*profile)));
	const struct profile_row *row;

	profile->session = interval->session;
	TRY(vec_resize(&profile->totals, session_info(profile->session)->events.count));
	table_for_each(row, &interval->tally.rows) {
		TRY(vec_push(&profile->rows, row));
		weight_add(&profile->totals.items[row->event->index], row->weight);
	}
	TRY(vec_push(&profile->arenas, interval->tally.arena));
	interval->tally.arena = (struct arena){ 0 };
	interval_free(interval);
	*result = TAKE(profile);
	return NULL;
}

void interval_free(struct interval *interval)
{
	tally_free(&interval->tally);
	*interval = (struct interval){ 0 };
}
