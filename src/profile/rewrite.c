#include "profile/rewrite.h"

#include "profile/function_matcher.h"

static bool is_resolved(const struct frame *frame)
{
	return frame->physical->function->is_named;
}

struct error *profile_hide_unresolved(struct profile *profile)
{
	size_t kept = 0;

	for (size_t i = 0; i < profile->rows.count; i++) {
		const struct profile_row *row = profile->rows.items[i];

		if (!is_resolved(row->leaf) ||
		    (row->branch_target && !is_resolved(row->branch_target))) {
			profile->totals.items[row->event->index].samples -= row->weight.samples;
			profile->totals.items[row->event->index].period -= row->weight.period;
			continue;
		}

		struct row_copy *copy = TRY_ALLOC(profile_copy_row(profile, row));

		copy->row.depth = 0;
		for (size_t step = 0; step < row->depth; step++) {
			if (is_resolved(row->stack[step]))
				copy->stack[copy->row.depth++] = row->stack[step];
		}
		profile->rows.items[kept++] = &copy->row;
	}
	profile->rows.count = kept;
	return NULL;
}

/* The outermost match, or the row's depth. */
static size_t find_match(struct function_matcher *matcher, const struct profile_row *row)
{
	for (size_t step = row->depth; step-- > 0;) {
		if (function_matches(matcher, row->stack[step]->function))
			return step;
	}
	return row->depth;
}

struct error *profile_ignore_callees(struct profile *profile, const regex_t *functions)
{
	AUTO(function_matcher_free) struct function_matcher matcher = { 0 };

	TRY(function_matcher_init(&matcher, profile->session, functions));
	vec_for_each(slot, &profile->rows) {
		const struct profile_row *row = *slot;
		size_t match = find_match(&matcher, row);

		if (match == row->depth)
			continue;

		struct profile_row *copy =
			TRY_ALLOC(arena_copy(&profile->arena, row, sizeof(*row)));

		copy->leaf = row->stack[match];
		copy->stack += match;
		copy->depth -= (uint32_t)match;
		copy->stack_id = 0;
		*slot = copy;
	}
	return NULL;
}

/*
 * Most rows hold a sample or two, so rounding each down would lose them at once. What is left over
 * is carried to the next row instead: every eighth sample goes, and takes its period along.
 */
static struct weight fade(struct weight weight, uint64_t *carry)
{
	uint64_t eighths = weight.samples * 7 + *carry;
	struct weight faded = { eighths / 8 };

	*carry = eighths % 8;
	if (faded.samples)
		faded.period = weight.period -
			       weight.period / weight.samples * (weight.samples - faded.samples);
	return faded;
}

struct error *profile_add_faded(struct profile *profile, const struct profile *earlier)
{
	AUTO(vec_free) VEC(const struct profile_row *) rows = { 0 };
	uint64_t carry = 0;

	vec_for_each(row, &earlier->rows) {
		struct weight weight = fade((*row)->weight, &carry);

		if (!weight.samples)
			continue;

		struct profile_row *copy = &TRY_ALLOC(profile_copy_row(profile, *row))->row;

		copy->weight = weight;
		weight_add(&profile->totals.items[copy->event->index], weight);
		TRY(vec_push(&rows, copy));
	}
	vec_for_each(row, &profile->rows)
		TRY(vec_push(&rows, *row));
	vec_free(&profile->rows);
	profile->rows.count = rows.count;
	profile->rows.capacity = rows.capacity;
	profile->rows.items = TAKE(rows.items);
	return NULL;
}
