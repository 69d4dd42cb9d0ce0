#include "recording/traits.h"

#include "recording/sched_events.h"

struct recording_traits recording_traits_of(const struct recording_info *info)
{
	struct recording_traits traits = { .has_only_tracepoints = true };

	vec_for_each(event, &info->events) {
		const struct perf_event_attr *attr = &(*event)->attr;
		bool has_branches = attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
		bool has_copies = attr->sample_type & PERF_SAMPLE_STACK_USER;

		traits.has_stacks |= event_has_stacks(*event);
		traits.has_stack_copies |= has_copies;
		traits.has_groups |= (*event)->leader != *event;
		traits.has_cgroups |= (attr->sample_type & PERF_SAMPLE_CGROUP) != 0;
		traits.has_branches |= has_branches;
		traits.is_about_branches |=
			has_branches && !has_copies &&
			!(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
		traits.has_data_addresses |=
			(attr->sample_type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)) != 0;
		traits.has_tracepoints |= attr->type == PERF_TYPE_TRACEPOINT;
		traits.has_only_tracepoints &= attr->type == PERF_TYPE_TRACEPOINT;
	}
	traits.has_waits = recording_off_cpu_mark(info) || recording_perfs_off_cpu(info);
	return traits;
}

static bool asked_for_dwarf(const struct recording_info *info)
{
	vec_for_each(word, &info->command_line)
		if (starts_with(*word, "dwarf") || strstr(*word, "call-graph=dwarf"))
			return true;
	return false;
}

/*
 * perf leaves no mark, but records maps of data only for its unwinder and for data addresses. Older
 * versions add those addresses to every DWARF recording, and there only the command line tells.
 */
bool recording_was_unwound_by_perf(const struct recording_info *info)
{
	uint64_t fields = 0;
	bool has_data_maps = false;

	vec_for_each(event, &info->events) {
		fields |= (*event)->attr.sample_type;
		has_data_maps |= (*event)->attr.mmap_data;
	}
	return has_data_maps && !(fields & PERF_SAMPLE_STACK_USER) &&
	       (!(fields & PERF_SAMPLE_ADDR) || asked_for_dwarf(info));
}

const char *recording_call_graph(const struct recording_info *info)
{
	vec_for_each(event, &info->events) {
		const struct perf_event_attr *attr = &(*event)->attr;

		if (!event_has_stacks(*event))
			continue;
		if (attr->sample_type & PERF_SAMPLE_STACK_USER ||
		    recording_was_unwound_by_perf(info))
			return attr->exclude_callchain_kernel ? "DWARF, without the kernel"
							      : "DWARF";
		if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
		    attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
			return "LBR";
		return attr->exclude_callchain_user	? "only the kernel's callers"
		       : attr->exclude_callchain_kernel ? "frame pointers, without the kernel"
							: "frame pointers";
	}
	return "no callers";
}

struct recording_traits recording_traits_join(struct recording_traits a, struct recording_traits b)
{
	return (struct recording_traits){
		.has_stacks = a.has_stacks || b.has_stacks,
		.has_stack_copies = a.has_stack_copies || b.has_stack_copies,
		.has_groups = a.has_groups || b.has_groups,
		.has_waits = a.has_waits || b.has_waits,
		.has_cgroups = a.has_cgroups || b.has_cgroups,
		.has_branches = a.has_branches && b.has_branches,
		.has_branches_in_part = a.has_branches_in_part || b.has_branches_in_part ||
					a.has_branches != b.has_branches,
		.is_about_branches = a.is_about_branches && b.is_about_branches,
		.has_data_addresses = a.has_data_addresses || b.has_data_addresses,
		.has_tracepoints = a.has_tracepoints || b.has_tracepoints,
		.has_only_tracepoints = a.has_only_tracepoints && b.has_only_tracepoints,
	};
}
