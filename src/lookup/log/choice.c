#include "lookup/log/choice.h"

#include "base/hash.h"

static uint64_t refutation_key(const struct logged_build *build, uint64_t scope)
{
	return hash_add(hash_add(0, build->number), scope);
}

const char *refutation_of(const struct refutations *refutations, const struct log_frame *frame,
			  const struct logged_build *build)
{
	const struct table *table = &refutations->by_build_and_scope;

	return table_get(table, refutation_key(build, frame->report))
		       ?: table_get(table, refutation_key(build, frame->boot));
}

/* A module or a program may be replaced between reports. A tracer's stack may be a program's. */
static struct error *refute(struct refutations *refutations, const struct log_frame *frame,
			    const struct logged_build *build, const char *reason)
{
	bool lasts = build == build->kernel && frame->form == FORM_OOPS;

	if (refutation_of(refutations, frame, build))
		return NULL;
	return table_add(&refutations->by_build_and_scope,
			 refutation_key(build, lasts ? frame->boot : frame->report), reason);
}

static struct error *check_state(struct refutations *refutations, const struct cpu_state *state,
				 const struct log_frame *frame, const struct frame_site *site,
				 struct checked_state *checked)
{
	AUTO(vec_free) struct build_list differing = { 0 };
	struct code_comparison comparison;

	vec_for_each(match, &site->matches) {
		if (match->problem)
			continue;
		TRY(code_compare(state, &match->answer.found, &comparison));
		if (comparison.first == comparison.end)
			continue;
		if (comparison.differs)
			TRY(vec_push(&differing.list, match->build));
		if (!checked->match || checked->comparison.differs ||
		    (!comparison.differs &&
		     refutation_of(refutations, frame, checked->match->build)))
			*checked = (struct checked_state){ match, comparison };
	}
	vec_for_each(build, &differing.list) {
		/* It may have another function of the name, which agrees. */
		if (refutation_of(refutations, frame, *build) ||
		    (checked->match->build == *build && !checked->comparison.differs))
			continue;
		TRY(refute(refutations, frame, *build,
			   TRY_ALLOC(arena_printf(
				   &refutations->arena,
				   "%s is another build: its code differs from the log's",
				   build_name(*build)))));
	}
	return NULL;
}

static bool is_placed(const struct frame_site *site)
{
	vec_for_each(match, &site->matches)
		if (match->answer.status != ANSWER_NO_NAME)
			return true;
	return false;
}

/* A program may have a function that the kernel has too, such as strlen. */
static struct error *check_stack_end(struct refutations *refutations,
				     const struct judged_batch *judged, size_t last)
{
	const struct log_frame *frames = judged->batch->frames.items;

	if (is_placed(judged->sites.list.items[last]) || frames[last].query.module.size)
		return NULL;
	for (size_t i = last; i-- && frames[i].report == frames[last].report;)
		vec_for_each(match, &judged->sites.list.items[i]->matches)
			if (frames[i].form == FORM_UNSIZED && !match->problem)
				TRY(refute(
					refutations, &frames[i], match->build,
					"its stack does not begin in the kernel, so it may be a program's"));
	return NULL;
}

struct error *batch_judge(struct refutations *refutations, struct judged_batch *judged)
{
	const struct log_batch *batch = judged->batch;

	for (size_t i = 0; i < batch->frames.count; i++) {
		const struct log_frame *frame = &batch->frames.items[i];

		if ((frame->form == FORM_UNSIZED || frame->form == FORM_NAMELESS) &&
		    (frame == vec_last(&batch->frames) || frame[1].report != frame->report))
			TRY(check_stack_end(refutations, judged, i));
		vec_for_each(match, &judged->sites.list.items[i]->matches)
			if (match->refutes_build)
				TRY(refute(refutations, frame, match->build, match->problem));
	}
	TRY(vec_resize(&judged->states, batch->states.count));
	TRY(vec_resize(&judged->by_frame, batch->frames.count));
	for (size_t i = 0; i < batch->states.count; i++) {
		const struct cpu_state *state = &batch->states.items[i];
		size_t frame = state->frame - 1;

		if (!state->frame || !state->has_code_line)
			continue;
		TRY(check_state(refutations, state, &batch->frames.items[frame],
				judged->sites.list.items[frame], &judged->states.items[i]));
		if (state->code_size && judged->states.items[i].match)
			judged->by_frame.items[frame] = &judged->states.items[i];
	}
	return NULL;
}

/* A header's function may have a copy in many units, and a module many builds. */
static bool lines_agree(const struct source_lines *a, const struct source_lines *b)
{
	for (size_t i = 0; a->levels.count == b->levels.count && i < a->levels.count; i++) {
		const struct source_line *ours = &a->levels.items[i], *theirs = &b->levels.items[i];

		if (ours->line != theirs->line || !strings_agree(ours->file, theirs->file) ||
		    !strings_agree(ours->function, theirs->function))
			return false;
	}
	return a->levels.count == b->levels.count;
}

/* Of namesakes, the one that the code or a call speaks for wins. */
static int rank_of(const struct site_match *match, const struct checked_state *checked)
{
	if (checked && checked->match->build == match->build)
		return checked->match == match ? 0 : -1;
	return match->role == ROLE_AFTER_CALL;
}

struct decoded_frame frame_choose(const struct refutations *refutations,
				  const struct judged_batch *judged, size_t index)
{
	const struct log_frame *frame = &judged->batch->frames.items[index];
	const struct frame_site *site = judged->sites.list.items[index];
	const struct checked_state *checked = judged->by_frame.items[index];
	const struct site_match *best = NULL;
	const char *problem = NULL;
	bool is_tied = false;

	vec_for_each(match, &site->matches) {
		const char *against =
			refutation_of(refutations, frame, match->build) ?: match->problem;

		if (!against && frame->form == FORM_SEGFAULT && match->build->needs_code &&
		    !checked)
			against =
				"no Code: line shows that the installed file is the one that ran; "
				"if it is, pass it with -e";
		problem = problem ?: against;
		if (against || (best && rank_of(match, checked) < rank_of(best, checked)))
			continue;
		if (best && rank_of(match, checked) == rank_of(best, checked)) {
			is_tied |= !lines_agree(&best->lines, &match->lines);
		} else {
			best = match;
			is_tied = false;
		}
	}
	if (site->is_variable || (frame->is_guess && !best))
		return (struct decoded_frame){ frame };
	if (is_tied)
		problem = "several functions or builds fit it, and their lines differ";
	else
		problem = best ? best->lack : problem ?: site->problem;
	return (struct decoded_frame){ frame, problem ? NULL : best, problem };
}

void judged_batch_free(struct judged_batch *judged)
{
	vec_free(&judged->sites.list);
	vec_free(&judged->states);
	vec_free(&judged->by_frame);
}

void refutations_free(struct refutations *refutations)
{
	table_free(&refutations->by_build_and_scope);
	arena_free(&refutations->arena);
}
