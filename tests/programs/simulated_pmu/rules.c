/*
 * When Linux refuses a hardware event, and with which errno: kernel/events/core.c, arch/x86/events
 * and drivers/perf/arm_pmu*.c, as of 6.12. The order of the checks is the kernel's.
 */
#include <errno.h>
#include <string.h>

#include "simulator.h"

enum {
	X86_EVENT_AND_UMASK = 0xffff,
	INTEL_MEM_LOADS = 0x01cd,
	INTEL_MEM_LOADS_AUX = 0x8203,
	INTEL_SLOTS = 0x0400,
	AMD_CYCLES = 0x76,
	AMD_MICRO_OPS = 0xc1,
};

#define BRANCH(name) PERF_SAMPLE_BRANCH_##name
#define for_each_in_group(each, event) \
	for (const struct simulated_event *each = (event)->leader; each; each = each->next_member)

static bool is(const struct simulated_pmu *pmu, const char *driver)
{
	return strncmp(pmu->driver, driver, strlen(driver)) == 0;
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static uint64_t branches(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK ? attr->branch_sample_type : 0;
}

static bool excludes_any(const struct perf_event_attr *attr)
{
	return attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
	       attr->exclude_idle || attr->exclude_host || attr->exclude_guest;
}

static bool serves(const struct simulated_pmu *pmu, int cpu)
{
	return cpu < 0 || pmu->cpus[cpu] == '1';
}

static bool has_code(const struct simulated_event *event, uint64_t code)
{
	return event->pmu && !is_generic(&event->attr) &&
	       (event->attr.config & X86_EVENT_AND_UMASK) == code;
}

/* No core here has a counter of stalls in the back end, or of prefetches into the iTLB. */
static int map_generic(const struct perf_event_attr *attr)
{
	uint32_t config = (uint32_t)attr->config;

	if (attr->type == PERF_TYPE_HARDWARE)
		return config >= PERF_COUNT_HW_MAX			? EINVAL
		       : config == PERF_COUNT_HW_STALLED_CYCLES_BACKEND ? ENOENT
									: 0;
	if (attr->type == PERF_TYPE_HW_CACHE &&
	    (config & 0xffff) == (PERF_COUNT_HW_CACHE_ITLB | PERF_COUNT_HW_CACHE_OP_PREFETCH << 8))
		return EINVAL;
	return 0;
}

static int fit_group(const struct simulated_event *event)
{
	unsigned used = 1;

	for_each_in_group(each, event) used += each != event && each->pmu == event->pmu;
	return used > event->pmu->counters ? EINVAL : 0;
}

static int init_x86(const struct simulated_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->precise_ip > event->pmu->precision)
		return EOPNOTSUPP;
	if (attr->precise_ip && !attr->sample_period)
		return EINVAL;
	if (attr->sample_regs_user & XMM_REGISTERS ||
	    (attr->sample_regs_intr & XMM_REGISTERS && !attr->precise_ip))
		return EINVAL;
	return map_generic(attr);
}

static int check_branch_counters(const struct simulated_event *event)
{
	if (!is(event->pmu, "intel-big-server") ||
	    !(branches(&event->leader->attr) & ~(BRANCH(PLM_ALL) | SAMPLE_BRANCH_COUNTERS)))
		return EINVAL;
	return branches(&event->attr) & BRANCH(CALL_STACK) ? EINVAL : 0;
}

static int check_big_core(const struct simulated_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	bool is_topdown_metric = !is_generic(attr) && (attr->config & 0xf8ff) == 0x8000;

	if (is_topdown_metric && (attr->sample_period || !has_code(event->leader, INTEL_SLOTS) ||
				  event->leader->attr.sample_period))
		return EINVAL;
	if (!has_code(event, INTEL_MEM_LOADS) || !(attr->sample_type & PERF_SAMPLE_DATA_SRC))
		return 0;
	for_each_in_group(each, event) if (has_code(each, INTEL_MEM_LOADS_AUX)) return 0;
	return ENODATA;
}

static int init_intel(const struct simulated_event *event)
{
	int refusal = init_x86(event);

	if (!refusal && branches(&event->attr) & SAMPLE_BRANCH_COUNTERS)
		refusal = check_branch_counters(event);
	if (!refusal && is(event->pmu, "intel-big"))
		refusal = check_big_core(event);
	return refusal ?: fit_group(event);
}

static int init_ibs(const struct simulated_event *event)
{
	if (branches(&event->attr) || event->attr.sample_regs_intr & XMM_REGISTERS)
		return EOPNOTSUPP;
	if (fit_group(event) || !event->attr.sample_period)
		return EINVAL;
	return excludes_any(&event->attr) ? EINVAL : 0;
}

static const struct simulated_pmu *pmu_of_driver(const struct simulated_machine *machine,
						 const char *driver)
{
	for (size_t i = 0; i < machine->pmu_count; i++)
		if (is(&machine->pmus[i], driver))
			return &machine->pmus[i];
	return NULL;
}

/* A precise event is passed on to IBS, which has only cycles and micro-operations. */
static int init_amd(const struct simulated_machine *machine, struct simulated_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->precise_ip > 2)
		return EOPNOTSUPP;
	if (attr->precise_ip) {
		bool has_it = attr->type == PERF_TYPE_RAW
				      ? attr->config == AMD_CYCLES || attr->config == AMD_MICRO_OPS
				      : attr->type == PERF_TYPE_HARDWARE && !attr->config;

		event->pmu = pmu_of_driver(machine, "ibs-op");
		return has_it ? init_ibs(event) : ENOENT;
	}
	if (attr->sample_regs_intr & XMM_REGISTERS)
		return EINVAL;
	if (branches(attr) & (BRANCH(ABORT_TX) | BRANCH(IN_TX) | BRANCH(NO_TX) |
			      BRANCH(CALL_STACK) | BRANCH(NO_FLAGS) | BRANCH(NO_CYCLES)))
		return EOPNOTSUPP;
	return init_x86(event) ?: fit_group(event);
}

/* The driver never looks at precise_ip. */
static int init_arm(const struct simulated_event *event)
{
	if (branches(&event->attr) || event->attr.sample_regs_intr & XMM_REGISTERS)
		return EOPNOTSUPP;
	return map_generic(&event->attr)
		       ?: event->attr.exclude_idle ? EOPNOTSUPP
						   : fit_group(event);
}

static int init_uncore(const struct simulated_event *event)
{
	if (event->attr.sample_period || event->cpu < 0 || event->thread != -1 ||
	    excludes_any(&event->attr))
		return EINVAL;
	return fit_group(event);
}

static int init_on(const struct simulated_machine *machine, const struct simulated_pmu *pmu,
		   struct simulated_event *event)
{
	event->pmu = pmu;
	if (is(pmu, "uncore"))
		return init_uncore(event);
	if (!serves(pmu, event->cpu))
		return ENOENT;
	return is(pmu, "intel") ? init_intel(event)
	       : is(pmu, "amd") ? init_amd(machine, event)
	       : is(pmu, "ibs") ? init_ibs(event)
				: init_arm(event);
}

/* An event that names no PMU goes to the one of type RAW, or else to the first that takes it. */
static int init_event(const struct simulated_machine *machine, struct simulated_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	uint32_t named = is_generic(attr) ? (uint32_t)(attr->config >> PERF_PMU_TYPE_SHIFT) : 0;
	uint32_t type = is_generic(attr) ? named ?: PERF_TYPE_RAW : attr->type;
	int refusal = ENOENT;

	for (size_t i = 0; i < machine->pmu_count; i++) {
		const struct simulated_pmu *pmu = &machine->pmus[i];

		if (pmu->type != type)
			continue;
		if (named && !is(pmu, "intel") &&
		    !(is(pmu, "arm") && machine->linux_version >= 606))
			return ENOENT;
		return init_on(machine, pmu, event);
	}
	if (type != PERF_TYPE_RAW)
		return named ? ENOENT : 0;
	for (size_t i = 0; i < machine->pmu_count && refusal == ENOENT; i++)
		if (is(&machine->pmus[i], "arm"))
			refusal = init_on(machine, &machine->pmus[i], event);
	return refusal;
}

static int check_attr(const struct simulated_machine *machine, const struct perf_event_attr *attr)
{
	unsigned version = machine->linux_version;

	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK && !(branches(attr) & ~BRANCH(PLM_ALL)))
		return EINVAL;
	if ((version < 507 && branches(attr) & BRANCH(HW_INDEX)) ||
	    (version < 608 && branches(attr) & SAMPLE_BRANCH_COUNTERS) ||
	    (version < 512 && attr->sample_type & PERF_SAMPLE_WEIGHT_STRUCT))
		return EINVAL;
	return attr->inherit && attr->sample_type & PERF_SAMPLE_READ &&
			       (version < 612 || !(attr->sample_type & PERF_SAMPLE_TID))
		       ? EINVAL
		       : 0;
}

int kernel_admit(const struct simulated_machine *machine, struct simulated_event *event)
{
	if (event->cpu >= (int)strlen(machine->online))
		return EINVAL;

	int refusal = check_attr(machine, &event->attr) ?: init_event(machine, event);

	if (refusal)
		return refusal;
	if (event->thread == -1 && event->cpu >= 0 && machine->online[event->cpu] != '1')
		return ENODEV;
	for_each_in_group(each, event) if (each->cpu != event->cpu ||
					   (each->pmu && event->pmu &&
					    each->pmu != event->pmu)) return EINVAL;
	return 0;
}
