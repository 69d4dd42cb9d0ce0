#include "stat/plan.h"

#include <errno.h>

#include "capture/event_filter.h"
#include "capture/negotiate.h"
#include "capture/open_failure.h"
#include "stat/cgroup_search.h"

/* perf's default events, and those that each -d adds. */
static const char usual_events[] = "context-switches,cpu-migrations,page-faults,cycles,"
				   "stalled-cycles-frontend,stalled-cycles-backend,instructions,"
				   "branches,branch-misses";
static const char *const detailed_events[] = {
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	("L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,"
	 "iTLB-load-misses"),
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

/* Few CPUs have these, so by default they are shown only where they count. */
static bool is_optional(const struct stat_plan *plan, const struct event_request *request)
{
	uint32_t config = (uint32_t)request->attr.config;

	return !plan->options.capture.event_count && request->attr.type == PERF_TYPE_HARDWARE &&
	       (config == PERF_COUNT_HW_STALLED_CYCLES_FRONTEND ||
		config == PERF_COUNT_HW_STALLED_CYCLES_BACKEND);
}

static bool is_of_kind_of_core(const struct event_request *request)
{
	return request->pmu && request->cpus && !request->is_uncore;
}

/* The next member, if there is one, takes over a group whose leader goes. */
static void remove_request(struct event_list *events, struct event_request *request)
{
	size_t later = (size_t)(vec_last(&events->requests) - request);

	if (later && !request->is_member)
		request[1].is_member = false;
	memmove(request, request + 1, later * sizeof(*request));
	events->requests.count--;
}

static struct error *keep_kind_of_core(struct event_list *events, const char *kind)
{
	AUTO(text_free) struct text prefixed = { 0 };
	struct pmu pmu;

	text_printf(&prefixed, "cpu_%s", kind);
	TRY(text_error(&prefixed));
	if (!pmu_find(events->root, kind, &pmu) &&
	    !pmu_find(events->root, text_string(&prefixed), &pmu))
		return error_new(ERROR_USAGE, "--cputype: there is no PMU '%s' in " PMU_DIRECTORY,
				 kind);
	for (size_t i = events->requests.count; i-- > 0;) {
		struct event_request *request = &events->requests.items[i];

		if (is_of_kind_of_core(request) && !streq(request->pmu, pmu.name))
			remove_request(events, request);
	}
	return NULL;
}

static struct error *parse_events(struct stat_plan *plan)
{
	const struct stat_options *options = &plan->options;
	const struct capture_target *target = &options->capture.target;

	plan->events.is_for_counting = true;
	plan->events.probes.finder = options->capture.probe_finder;
	if (options->counts_nothing)
		return NULL;
	for (size_t i = 0; i < options->capture.event_count; i++)
		TRY(capture_event_parse(&options->capture.events[i], &plan->events));
	if (!options->capture.event_count) {
		TRY(event_list_parse(&plan->events, target->all_cpus || target->cpus
							    ? "cpu-clock"
							    : "task-clock"));
		TRY(event_list_parse(&plan->events, usual_events));
	}
	for (size_t i = 0; i < MIN(options->detail, ARRAY_SIZE(detailed_events)); i++)
		TRY(event_list_parse(&plan->events, detailed_events[i]));
	return options->kind_of_core ? keep_kind_of_core(&plan->events, options->kind_of_core)
				     : NULL;
}

static bool has_only_uncore_events(const struct event_list *events)
{
	bool has_any = false;

	vec_for_each(request, &events->requests) {
		if (!request->is_uncore && !request->tool)
			return false;
		has_any |= request->is_uncore;
	}
	return has_any;
}

static struct error *add_every_thread(struct resolved_target *target)
{
	AUTO(vec_free) struct number_set pids = { 0 };

	target->kind = TARGET_THREADS;
	target->threads.list.count = 0;
	TRY(number_set_add_directory("/proc", &pids));
	vec_for_each(pid, &pids.list)
		TRY(error_tolerate(process_threads(*pid, &target->threads)));
	return NULL;
}

static struct error *resolve_target(struct stat_plan *plan)
{
	const struct stat_options *options = &plan->options;
	struct capture_target *wanted = &plan->options.capture.target;
	bool is_of_threads = capture_target_is_of_threads(wanted);
	bool is_per_thread = options->places == PLACE_THREAD;

	wanted->all_cpus |=
		!is_of_threads && !wanted->cpus && has_only_uncore_events(&plan->events);
	/* The time on other CPUs could not be told from multiplexing. */
	if (wanted->cpus && (is_of_threads || is_per_thread))
		return error_new(ERROR_USAGE, "-C cannot go with -p, -t, -u or --per-thread");
	if ((options->capture.cgroups || options->each_cgroup) && (is_of_threads || is_per_thread))
		return error_new(ERROR_USAGE, "cgroups cannot go with -p, -t, -u or --per-thread");
	if (is_per_thread && !is_of_threads && !wanted->all_cpus)
		return error_new(ERROR_USAGE, "--per-thread needs -p, -t, -u or -a");
	if (options->places > PLACE_THREAD && !wanted->all_cpus && !wanted->cpus)
		return error_new(ERROR_USAGE, "-A, --per-core and their like need -a or -C");
	TRY(target_resolve(wanted, &plan->target));
	return is_per_thread && !is_of_threads ? add_every_thread(&plan->target) : NULL;
}

static struct error *open_cgroups(struct stat_plan *plan)
{
	const struct stat_options *options = &plan->options;

	if (options->each_cgroup)
		return cgroup_list_open_matching(options->each_cgroup, &plan->cgroups);
	if (options->capture.cgroups)
		TRY(cgroup_list_open(options->capture.cgroups, &plan->cgroups));
	return cgroup_list_check(&plan->cgroups, plan->events.named_count);
}

static struct error *find_cpus(const struct stat_plan *plan, const struct event_request *request,
			       struct number_set *cpus)
{
	AUTO(vec_free) struct number_set served = { 0 };

	if (plan->target.kind != TARGET_CPUS && !request->is_uncore)
		return vec_push(&cpus->list, ANY_CPU);
	if (request->tool)
		return vec_push(&cpus->list, plan->target.cpus.list.items[0]);
	if (request->cpus)
		TRY(number_set_parse(request->cpus, "CPUs", &served));
	vec_for_each(cpu, &plan->target.cpus.list)
		if (!request->cpus || number_set_contains(&served, *cpu))
			TRY(vec_push(&cpus->list, *cpu));
	return NULL;
}

static void prepare_request(const struct capture_options *options, struct event_request *request)
{
	struct perf_event_attr *attr = &request->attr;

	attr->sample_period = attr->sample_type = 0;
	attr->freq = false;
	attr->disabled = !request->is_member;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (!request->chose_modes && !request->is_uncore &&
	    (options->all_user || options->all_kernel)) {
		attr->exclude_kernel = options->all_user;
		attr->exclude_user = options->all_kernel;
	}
}

static bool means_unsupported(int errnum)
{
	return errnum == ENOENT || errnum == EINVAL || errnum == EOPNOTSUPP || errnum == ENXIO ||
	       errnum == ENODEV;
}

static struct error *try_event(struct stat_plan *plan, struct event_request *request,
			       struct counted_event *event)
{
	bool is_of_threads = is_any_cpu(&event->cpus);
	/* A target thread may exit at any moment, so the test uses the calling thread. */
	struct event_place place = { is_of_threads ? 0 : ANY_THREAD, event->cpus.list.items[0] };
	struct open_failure failure = { .attr = &request->attr, .thread = place.thread };

	TRY(event_negotiate(&plan->events, request, place, &failure.errnum));
	event->is_supported = !failure.errnum;
	if (event->is_supported)
		return NULL;

	struct perf_permissions permissions = perf_permissions_read();

	failure.name = request->name;
	failure.cause = request->refusal;
	if (!means_unsupported(failure.errnum) || permissions.is_filtered)
		return open_failure_explain(&failure, &permissions);

	/* That a machine lacks an event needs no words; that its group or modes are at fault does.
	 */
	bool has_remedy =
		request->refusal && failure.errnum != ENOENT && !is_optional(plan, request);

	notify(plan->options.capture.notifier, has_remedy ? NOTICE_WARNING : NOTICE_DETAIL,
	       "cannot count %s: %s", request->name, request->refusal ?: strerror(failure.errnum));
	return NULL;
}

static struct error *settle_event(struct stat_plan *plan, struct event_request *request,
				  struct stat_readings *readings, struct counted_event *event)
{
	*event = (struct counted_event){
		.pmu = request->pmu,
		.measure = request->measure,
		.tool = request->tool,
		.is_uncore = request->is_uncore,
		.is_of_kind_of_core = is_of_kind_of_core(request),
		.is_supported = true,
	};
	if (request->is_uncore && plan->options.places == PLACE_THREAD)
		return error_new(ERROR_USAGE, "%s cannot be counted for each thread",
				 request->name);
	if (request->tool)
		event->measure = (struct event_measure){ .unit = "ns" };
	prepare_request(&plan->options.capture, request);
	TRY(find_cpus(plan, request, &event->cpus));
	if (event->cpus.list.count && !request->tool)
		TRY(try_event(plan, request, event));
	event->attr = request->attr;
	event->name = TRY_ALLOC(arena_strdup_safe(&readings->arena, request->name));
	return NULL;
}

static struct error *confine(struct stat_readings *readings, const struct open_cgroup *cgroup,
			     struct counted_event *event, struct planned_event *planned)
{
	if (!cgroup)
		return NULL;
	if (event->is_uncore)
		return error_new(ERROR_USAGE, "%s cannot be counted for a cgroup", event->name);
	event->cgroup = TRY_ALLOC(arena_strdup_safe(&readings->arena, cgroup->name));
	planned->cgroup_fd = cgroup->fd;
	return NULL;
}

static struct error *settle_events(struct stat_plan *plan, struct stat_readings *readings)
{
	size_t count = plan->events.requests.count, kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct event_request *request = &plan->events.requests.items[kept];
		const struct open_cgroup *cgroup =
			plan->options.each_cgroup ? plan->cgroups.list.items
						  : cgroup_of_event(&plan->cgroups, request);

		TRY(vec_push(&readings->events, (struct counted_event){ 0 }));

		struct counted_event *event = vec_last(&readings->events);
		struct planned_event planned = { 0 };

		TRY(settle_event(plan, request, readings, event));
		if (!event->is_supported && is_optional(plan, request)) {
			vec_free(&event->cpus);
			readings->events.count--;
		} else {
			if (event->is_supported && event->cpus.list.count && !event->tool)
				planned.request = request;
			TRY(confine(readings, cgroup, event, &planned));
			TRY(vec_push(&plan->list, planned));
		}
		if (planned.request)
			kept++;
		else
			remove_request(&plan->events, request);
	}
	return NULL;
}

/* A group runs from its leader to its last member, over any events between that were refused. */
static void mark_groups(const struct stat_plan *plan, struct stat_readings *readings)
{
	struct counted_event *events = readings->events.items;
	size_t leader = 0;

	for (size_t i = 0; i < plan->list.count; i++) {
		const struct event_request *request = plan->list.items[i].request;

		events[i].leader = i;
		if (request && !request->is_member)
			leader = i;
		for (size_t j = i; request && events[j].leader != leader; j--)
			events[j].leader = leader;
	}
}

/* The first cgroup has the events so far. */
static struct error *repeat_for_each_cgroup(struct stat_plan *plan, struct stat_readings *readings)
{
	size_t count = plan->list.count;

	for (size_t i = count; i < count * plan->cgroups.list.count; i++) {
		const struct counted_event original = readings->events.items[i % count];
		struct planned_event planned = plan->list.items[i % count];

		TRY(vec_push(&readings->events, original));

		struct counted_event *event = vec_last(&readings->events);

		event->cpus = (struct number_set){ 0 };
		vec_for_each(cpu, &original.cpus.list)
			TRY(vec_push(&event->cpus.list, *cpu));
		TRY(confine(readings, &plan->cgroups.list.items[i / count], event, &planned));
		TRY(vec_push(&plan->list, planned));
	}
	return NULL;
}

static struct error *describe_cpus(const struct stat_plan *plan, struct stat_readings *readings)
{
	bool needs_topology = plan->options.is_stored || plan->options.places > PLACE_CPU;

	TRY(find_cpus(plan, &(struct event_request){ 0 }, &readings->cpus));
	vec_for_each(event, &readings->events)
		needs_topology |= event->measure.is_per_package;
	return needs_topology ? cpu_topology_read(&plan->target.online_cpus,
						  plan->options.cache_level, &readings->topology)
			      : NULL;
}

struct error *stat_plan_make(const struct stat_options *options, struct stat_plan *plan,
			     struct stat_readings *readings)
{
	*plan = (struct stat_plan){ *options };
	TRY(parse_events(plan));
	TRY(resolve_target(plan));
	TRY(open_cgroups(plan));
	TRY(settle_events(plan, readings));
	if (options->each_cgroup)
		TRY(repeat_for_each_cgroup(plan, readings));
	mark_groups(plan, readings);
	return describe_cpus(plan, readings);
}

void stat_plan_free(struct stat_plan *plan)
{
	resolved_target_free(&plan->target);
	event_list_free(&plan->events);
	cgroup_list_close(&plan->cgroups);
	vec_free(&plan->list);
}
