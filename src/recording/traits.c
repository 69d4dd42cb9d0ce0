#include "recording/traits.h"

struct recording_traits recording_traits_of(const struct recording_info *info)
{
	struct recording_traits traits = { .has_only_tracepoints = true };

	vec_for_each(event, &info->events) {
		const struct perf_event_attr *attr = &(*event)->attr;
		bool has_branches = attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
		bool has_copies = attr->sample_type & PERF_SAMPLE_STACK_USER;

		traits.has_stacks |= has_copies || attr->sample_type & PERF_SAMPLE_CALLCHAIN;
		traits.has_stack_copies |= has_copies;
		traits.has_groups |= (*event)->leader != *event;
		traits.has_branches |= has_branches;
		traits.is_about_branches |=
			has_branches && !has_copies &&
			!(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
		traits.has_only_tracepoints &= attr->type == PERF_TYPE_TRACEPOINT;
	}
	return traits;
}

struct recording_traits recording_traits_join(struct recording_traits a, struct recording_traits b)
{
	return (struct recording_traits){
		.has_stacks = a.has_stacks || b.has_stacks,
		.has_stack_copies = a.has_stack_copies || b.has_stack_copies,
		.has_groups = a.has_groups || b.has_groups,
		.has_branches = a.has_branches && b.has_branches,
		.has_branches_in_part = a.has_branches_in_part || b.has_branches_in_part ||
					a.has_branches != b.has_branches,
		.is_about_branches = a.is_about_branches && b.is_about_branches,
		.has_only_tracepoints = a.has_only_tracepoints && b.has_only_tracepoints,
	};
}
