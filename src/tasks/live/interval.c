#include "tasks/live/interval.h"

static struct bytes identity_of(const struct profile_row *row)
{
	size_t start = offsetof(struct profile_row, depth);

	return (struct bytes){ (const uint8_t *)row + start, sizeof(*row) - start };
}

static struct error *add_row(struct interval *interval, const struct profile_row *more)
{
	struct bytes identity = identity_of(more);
	size_t stack_size = more->depth * sizeof(*more->stack);
	uint64_t hash = hash_add(hash_bytes(identity.data, identity.size),
				 hash_bytes(more->stack, stack_size));
	struct profile *profile = interval->profile;
	struct profile_row *row;

	weight_add(&profile->totals.items[more->event->index], more->weight);
	table_for_each_match(row, &interval->rows, hash) {
		if (memcmp(identity_of(row).data, identity.data, identity.size) == 0 &&
		    memcmp(row->stack, more->stack, stack_size) == 0) {
			weight_add(&row->weight, more->weight);
			return NULL;
		}
	}
	row = &TRY_ALLOC(profile_copy_row(profile, more))->row;
	TRY(vec_push(&profile->rows, row));
	return table_add(&interval->rows, hash, row);
}

struct error *interval_add(struct interval *interval, const struct profile *moment)
{
	if (!interval->profile)
		TRY(profile_create(moment->session, &interval->profile));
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
