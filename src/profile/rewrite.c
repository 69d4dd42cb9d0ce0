#include "profile/rewrite.h"

#include <assert.h>
#include <math.h>

#include "profile/function_matcher.h"

static bool is_resolved(const struct frame *frame)
{
	return frame->physical->function->is_named;
}

static bool has_resolved_code(const struct profile_row *row)
{
	const struct row_stack *stack = row->stack;

	return is_resolved(stack->leaf) &&
	       (!stack->branch_target || is_resolved(stack->branch_target));
}

static void drop_unresolved_frames(const struct profile *profile, struct row_stack *stack)
{
	uint32_t kept = 0;

	for (size_t step = 0; step < stack->depth; step++)
		if (is_resolved(stack_frame(profile, stack, step)))
			stack->frame_ids[kept++] = stack->frame_ids[step];
	stack->depth = kept;
}

struct error *profile_hide_unresolved(struct profile *profile)
{
	stack_set_for_each(stack, &profile->store.stacks)
		drop_unresolved_frames(profile, *stack);
	profile_keep_rows(profile, has_resolved_code);
	return profile_add_up(profile);
}

/* Cuts a stack at the outermost function that matches. */
static void cut_off_callees(const struct profile *profile, struct function_matcher *matcher,
			    struct row_stack *stack)
{
	for (uint32_t step = stack->depth; step-- > 0;) {
		if (function_matches(matcher, stack_frame(profile, stack, step)->function)) {
			stack->leaf = stack_frame(profile, stack, step);
			stack->depth = (uint32_t)(stack->depth - step);
			memmove(stack->frame_ids, stack->frame_ids + step,
				stack->depth * sizeof(*stack->frame_ids));
			return;
		}
	}
}

struct error *profile_ignore_callees(struct profile *profile, const regex_t *functions)
{
	AUTO(function_matcher_free) struct function_matcher matcher = { 0 };

	TRY(function_matcher_init(&matcher, profile, functions));
	stack_set_for_each(stack, &profile->store.stacks)
		cut_off_callees(profile, &matcher, *stack);
	return NULL;
}

/*
 * Returns seven eighths of a weight. Most rows hold a sample or two, so rounding each down would
 * lose them at once. The remainder is carried to the next row instead, so that every eighth sample
 * is dropped, with its share of the period.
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

/* Reduces each sum by the share of samples that were dropped, so that the means do not change. */
static void fade_measures(const uint64_t *sums, size_t count, double share_gone, uint64_t *faded)
{
	for (size_t i = 0; i < count; i++)
		faded[i] = sums[i] - (uint64_t)round((double)sums[i] * share_gone);
}

struct error *profile_add_faded(struct profile *profile, const struct profile *earlier)
{
	AUTO(vec_free) VEC(struct row_stack *) copies = { 0 }; /* by stack id in `earlier` */
	AUTO(vec_free) typeof(profile->rows) later = profile->rows;
	AUTO(vec_free) typeof(profile->measures) later_measures = profile->measures;
	AUTO(vec_free) VEC(uint64_t) sums = { 0 };
	uint64_t carry = 0;

	assert(profile->session == earlier->session);
	assert(profile->measure_count == earlier->measure_count);
	profile->measures = (typeof(profile->measures)){ 0 };
	profile->rows = (typeof(profile->rows)){ 0 };
	TRY(vec_resize(&sums, profile->measure_count));
	TRY(vec_resize(&copies, stack_set_id_limit(&earlier->store.stacks)));
	vec_for_each(row, &earlier->rows) {
		struct profile_row faded = { fade(row->weight, &carry) };
		struct row_stack **copy = &copies.items[row->stack->id];

		if (!faded.weight.samples)
			continue;
		if (!*copy)
			TRY(stack_set_copy(&profile->store.stacks, &profile->store.arena,
					   row->stack, copy));
		faded.stack = *copy;
		TRY(row_store_copy_context(&profile->store, row->context, &faded.context));
		fade_measures(profile_row_measures(earlier, row), sums.count,
			      1 - (double)faded.weight.samples / (double)row->weight.samples,
			      sums.items);
		TRY(profile_add_row(profile, faded, sums.items));
	}
	vec_for_each(row, &later)
		TRY(vec_push(&profile->rows, *row));
	vec_for_each(sum, &later_measures)
		TRY(vec_push(&profile->measures, *sum));
	return profile_add_up(profile);
}
