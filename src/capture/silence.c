#include "capture/silence.h"

#include <inttypes.h>

enum {
	MOST_EVENTS_EXPLAINED = 5
};

/* The kernel counts these in its own code, whichever mode the thread was in. */
static bool cannot_fire(const struct perf_event_attr *attr)
{
	return attr->exclude_kernel && attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

void silence_foresee(const struct capture_plan *plan, const struct notifier *notifier)
{
	for (size_t i = 0; i < plan->chosen_count; i++)
		if (cannot_fire(&plan->events.requests.items[i].attr))
			notify(notifier, NOTICE_WARNING,
			       "%s will have no samples: it happens in the kernel, and only user "
			       "mode is sampled; --switch-events and --off-cpu need no such rights",
			       plan->events.requests.items[i].name);
}

static const char *name_of_target(const struct capture_plan *plan, const struct event *event)
{
	if (capture_plan_cgroup_fd(plan, event->leader->index))
		return "the cgroup";
	if (plan->target.kind == TARGET_CPUS)
		return "the sampled CPUs";
	return plan->target.kind == TARGET_COMMAND ? "the command" : "the sampled threads";
}

static void put_reason(struct text *why, const struct capture_plan *plan, const struct event *event,
		       uint64_t count)
{
	const struct event_request *request = &plan->events.requests.items[event->index];
	const struct perf_event_attr *attr = &event->attr;
	const char *target = name_of_target(plan, event);
	uint64_t period =
		attr->freq ? NS_PER_SECOND / MAX(attr->sample_freq, 1) : attr->sample_period;
	const char *mode = attr->exclude_kernel ? "user mode"
			   : attr->exclude_user ? "the kernel"
						: NULL;

	if (cannot_fire(attr))
		text_puts(why, "it happens in the kernel, and only user mode was sampled");
	else if (event_is_clock(event) && !count)
		text_printf(why, "%s did not run%s", target,
			    plan->cgroups.list.count ? "" : "; --off-cpu shows where threads wait");
	else if (event_is_clock(event) && (!mode || count < period))
		text_printf(why, "%s ran for %.3f ms, and a sample is due every %.3f ms", target,
			    in_ms(count), in_ms(period));
	else if (event_is_clock(event))
		text_printf(why, "%s ran for %.3f ms, but was never caught in %s", target,
			    in_ms(count), mode);
	else if (!count)
		text_printf(why, "it never happened in %s%s%s%s", target, mode ? " in " : "",
			    mode ?: "", request->filter ? " with fields that pass --filter" : "");
	else if (!attr->freq && period > 1)
		text_printf(why,
			    "it happened %" PRIu64 " time%s, and a sample is due every %" PRIu64
			    " on one CPU; lower -c",
			    count, count == 1 ? "" : "s", period);
	else
		text_printf(why, "it was counted %" PRIu64 " times, but the kernel took no sample",
			    count);
}

void silence_explain(const struct capture_plan *plan, const struct counter_set *counters,
		     const struct recording_info *info, enum enabled_time enabled,
		     const struct notifier *notifier)
{
	AUTO(text_free) struct text why = { 0 };

	if (enabled == ENABLED_NEVER) {
		notify(notifier, NOTICE_NOTE,
		       "no samples: the recording ended before -D or --control enabled its events");
		return;
	}
	for (size_t i = 0; i < plan->chosen_count; i++) {
		const struct event *event = info->events.items[i];

		if (event_is_software(event, PERF_COUNT_SW_DUMMY) || !event->attr.sample_period)
			continue;
		why.size = 0;
		put_reason(&why, plan, event, counter_set_read(counters, event).count);
		notify(notifier, i < MOST_EVENTS_EXPLAINED ? NOTICE_NOTE : NOTICE_DETAIL,
		       "no samples of %s: %s%s", event->name, text_string(&why),
		       enabled == ENABLED_IN_PART ? " (while it was enabled)" : "");
	}
	if (plan->target.children_left_out)
		notify(notifier, NOTICE_NOTE,
		       "the work may be in its children, which --with-children samples too");
}
