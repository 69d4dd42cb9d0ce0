#include "output/why/problems.h"

#include "output/why/advice.h"

#define MOST_PROBLEMS_SHOWN 4
#define LEAST_PERCENT_SHOWN 1

static int compare_advice(const struct why_problem *a, const struct why_problem *b)
{
	return COMPARE(a->kind, b->kind)
		       ?: strcmp(a->advice.cause, b->advice.cause)
				  ?: strcmp(a->advice.fix ?: "", b->advice.fix ?: "");
}

static int compare_weights(const void *first, const void *second)
{
	const struct why_problem *a = first, *b = second;

	return COMPARE(b->samples, a->samples)
		       ?: COMPARE(a->finding, b->finding) ?: compare_advice(a, b);
}

static int compare_advice_then_weights(const void *first, const void *second)
{
	return compare_advice(first, second) ?: compare_weights(first, second);
}

static struct error *add(struct why_findings *findings, const struct object_finding *finding,
			 enum why_problem_kind kind, uint64_t samples, struct why_advice advice)
{
	struct why_problem problem = { kind, samples, advice, finding };

	return samples ? vec_push(&findings->problems, problem) : NULL;
}

static struct error *add_problems_of(struct why_findings *findings,
				     const struct object_finding *finding)
{
	/* An unnamed JIT frame hides the user's own function, wherever it is in the stack. */
	bool is_jit = finding->object && finding->object->jit;
	struct why_advice advice = { 0 };

	TRY(add(findings, finding, PROBLEM_NAMES,
		is_jit ? finding->unnamed_in_stacks : finding->unnamed, finding->names));
	if (finding->interpreted)
		TRY(advise_on_interpreter(findings, finding, &advice));
	TRY(add(findings, finding, PROBLEM_INTERPRETED, finding->interpreted, advice));
	advice = advise_on_gaps(findings, finding);
	TRY(add(findings, finding, PROBLEM_GAPS, advice.fix ? finding->with_gap : 0, advice));
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		if (stack_was_cut(end))
			TRY(add(findings, finding, PROBLEM_STACKS, finding->stack_ends[end],
				advise_on_stacks(findings, finding, end)));
	return NULL;
}

/* Adds up the problems that have the same advice, under the heaviest object among them. */
static void merge_alike(struct why_findings *findings)
{
	size_t kept = 0;

	vec_sort(&findings->problems, compare_advice_then_weights);
	vec_for_each(problem, &findings->problems) {
		struct why_problem *last = kept ? &findings->problems.items[kept - 1] : NULL;

		if (!last || compare_advice(last, problem) != 0) {
			findings->problems.items[kept++] = *problem;
			continue;
		}
		/* One stack may have unnamed callers in several objects. */
		last->samples = problem->kind == PROBLEM_CALLERS ? last->samples
								 : last->samples + problem->samples;
		last->other_objects++;
	}
	findings->problems.count = kept;
}

static uint64_t total_weight(const struct why_findings *findings)
{
	uint64_t samples = 0;

	vec_for_each(problem, &findings->problems)
		samples += problem->samples;
	return samples;
}

static bool matters(const struct why_findings *findings, uint64_t samples)
{
	return percent_of(samples, findings->samples) >= LEAST_PERCENT_SHOWN;
}

struct error *why_problems_rank(struct why_findings *findings)
{
	vec_for_each(finding, &findings->objects)
		TRY(add_problems_of(findings, finding));
	TRY(add_problems_of(findings, &findings->unseen_caller));
	/* A stripped library that is in every stack would otherwise outweigh every real problem. */
	if (!matters(findings, total_weight(findings)))
		vec_for_each(finding, &findings->objects)
			TRY(add(findings, finding, PROBLEM_CALLERS, finding->unnamed_callers,
				finding->names));
	merge_alike(findings);
	vec_sort(&findings->problems, compare_weights);
	return NULL;
}

size_t why_problems_worth_showing(const struct why_findings *findings)
{
	const struct why_problem *problems = findings->problems.items;
	uint64_t left = total_weight(findings);
	size_t count = 0;

	while (count < MOST_PROBLEMS_SHOWN && matters(findings, left))
		left -= problems[count++].samples;
	return count;
}

const struct object_finding *next_culprit(const struct why_findings *findings, enum stack_end end,
					  const struct object_finding *previous)
{
	const struct object_finding *next = NULL;

	vec_for_each(finding, &findings->objects) {
		uint64_t count = finding->stack_ends[end];
		bool is_later = !previous || count < previous->stack_ends[end] ||
				(count == previous->stack_ends[end] && finding > previous);

		if (is_later && count > (next ? next->stack_ends[end] : 0))
			next = finding;
	}
	if (!next && !previous && findings->unseen_caller.stack_ends[end])
		return &findings->unseen_caller;
	return next;
}
