#include "tasks/live/interval.h"

static struct error *begin(struct interval *interval, const struct profile *moment)
{
	struct profile *profile = interval->profile = TRY_ALLOC(calloc(1, sizeof(*profile)));

	profile->session = moment->session;
	TRY(vec_resize(&profile->totals, moment->totals.count));
	return vec_resize(&profile->arenas, 1);
}

static struct error *add_row(struct interval *interval, const struct profile_row *more)
{
	/* All from the event on says which row it is. */
	size_t size = sizeof(*more) + more->depth * sizeof(*more->stack);
	size_t identity_size = size - offsetof(struct profile_row, event);
	uint64_t hash = hash_bytes(&more->event, identity_size);
	struct profile *profile = interval->profile;
	struct profile_row *row;

	weight_add(&profile->totals.items[more->event->index], more->weight);
	table_for_each_match(row, &interval->rows, hash) {
		if (row->depth == more->depth &&
		    memcmp(&row->event, &more->event, identity_size) == 0) {
			weight_add(&row->weight, more->weight);
			return NULL;
		}
	}
	row = TRY_ALLOC(arena_copy(profile->arenas.items, more, size));
	TRY(vec_push(&profile->rows, row));
	return table_add(&interval->rows, hash, row);
}

struct error *interval_add(struct interval *interval, const struct profile *moment)
{
	if (!interval->profile)
		TRY(begin(interval, moment));
	vec_for_each(row, &moment->rows)
		TRY(add_row(interval, *row));
	return NULL;
}

struct profile *interval_end(struct interval *interval)
{
	table_free(&interval->rows);
	return TAKE(interval->profile);
}

void interval_free(struct interval *interval)
{
	profile_destroy(interval_end(interval));
}
