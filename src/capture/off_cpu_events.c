#include "capture/off_cpu_events.h"

#include <unistd.h>

#include "capture/open_failure.h"
#include "recording/sched_events.h"

enum {
	WAKER_STACK_SIZE = 2048 /* enough to unwind out of the C library */
};

static bool may_open(const struct capture_plan *plan, const struct event_request *request)
{
	struct perf_event_attr attr = request->attr;

	attr.disabled = true;
	attr.sample_type = attr.type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0;
	/* Closing a tracepoint waits for every CPU, so the privileged do not try one first. */
	return perf_permissions_read().is_privileged ||
	       perf_event_can_open(&attr, capture_plan_is_of_cpus(plan, request) ? ANY_THREAD : 0,
				   plan->target.online_cpus.list.items[0]);
}

/* Yields NULL if the kernel lacks the event, or would not let this user have it. */
static struct error *try_to_add(struct capture_plan *plan, const char *name, bool is_system_wide,
				struct event_request **added)
{
	struct event_list *events = &plan->events;
	size_t requests = events->requests.count, tracepoints = events->tracepoints.list.count;

	TRY(error_tolerate(event_list_parse(events, name)));
	*added = events->requests.count > requests ? vec_last(&events->requests) : NULL;
	if (*added) {
		(*added)->attr.sample_period = 1;
		(*added)->chose_modes = (*added)->is_implied = true;
		(*added)->is_system_wide = is_system_wide;
		if (may_open(plan, *added))
			return NULL;
	}
	events->requests.count = requests;
	events->tracepoints.list.count = tracepoints;
	*added = NULL;
	return NULL;
}

struct error *off_cpu_events_add(struct capture_plan *plan)
{
	struct event_request mark = event_request_dummy(OFF_CPU_MARK_EVENT), *added;

	mark.attr.config1 = OFF_CPU_MARK_CONFIG;
	mark.attr.context_switch = true;
	mark.attr.sample_type = PERF_SAMPLE_RAW;
	TRY(vec_push(&plan->events.requests, mark));
	plan->off_cpu = OFF_CPU_TIMES;
	TRY(try_to_add(plan, "sched:sched_switch", false, &added));
	if (!added) {
		TRY(try_to_add(plan, "context-switches", false, &added));
		plan->off_cpu = added ? OFF_CPU_STACKS : OFF_CPU_TIMES;
		return NULL;
	}
	/* An event of a thread sees whom it wakes, but not who wakes it. */
	TRY(try_to_add(plan, "sched:sched_waking", true, &added));
	plan->off_cpu = added ? OFF_CPU_WAKERS : OFF_CPU_STATES;
	if (added)
		added->most_stack = WAKER_STACK_SIZE;
	return NULL;
}

void off_cpu_events_explain(const struct capture_plan *plan, const struct notifier *notifier)
{
	static const char *const lacks[] = {
		[OFF_CPU_TIMES] =
			"waits will have no stacks; for those, run: sudo sysctl "
			"kernel.perf_event_paranoid=1; for states and wakers too, run as root",
		[OFF_CPU_STACKS] =
			"waits will have no wakers, and may be sleeping or uninterruptible; "
			"that takes the scheduler's tracepoints, and so root",
		[OFF_CPU_STATES] = "waits will have no wakers; that takes the tracepoint "
				   "sched:sched_waking on every CPU, and so root",
	};

	if (plan->off_cpu && plan->off_cpu < OFF_CPU_WAKERS)
		notify(notifier, NOTICE_NOTE, "%s", lacks[plan->off_cpu]);
}
