#include "capture/event_groups.h"

#include "base/limits.h"

/* An event's number and its umask. */
enum {
	INTEL_CODE_MASK = 0xffff,
	INTEL_SLOTS = 0x0400,
	INTEL_TOPDOWN_METRIC = 0x8000,
	INTEL_TOPDOWN_METRIC_INDEX = 0x0700,
	INTEL_MEM_LOADS = 0x01cd,
	INTEL_MEM_LOADS_AUX = 0x8203,
};

struct event_requests {
	VEC(struct event_request) list;
};

static enum event_role role_if_pmu_has(const struct pmu *pmu, const char *event,
				       enum event_role role)
{
	struct kernel_setting unused;

	return pmu_event_terms(pmu, slice_of(event), &unused) ? role : ROLE_NONE;
}

enum event_role event_role_on(const struct pmu *pmu, const struct perf_event_attr *attr)
{
	if (attr->type != pmu->type)
		return ROLE_NONE;
	switch (attr->config & INTEL_CODE_MASK) {
	case INTEL_SLOTS:
		return role_if_pmu_has(pmu, "slots", ROLE_SLOTS);
	case INTEL_MEM_LOADS:
		return role_if_pmu_has(pmu, "mem-loads-aux", ROLE_MEM_LOADS);
	case INTEL_MEM_LOADS_AUX:
		return role_if_pmu_has(pmu, "mem-loads-aux", ROLE_MEM_LOADS_AUX);
	default:
		return (attr->config & (INTEL_CODE_MASK ^ INTEL_TOPDOWN_METRIC_INDEX)) ==
				       INTEL_TOPDOWN_METRIC
			       ? role_if_pmu_has(pmu, "slots", ROLE_TOPDOWN_METRIC)
			       : ROLE_NONE;
	}
}

/* The PMU that ties the event to some CPUs, or NULL if it runs on all. */
static const char *home_of(const struct event_request *request)
{
	return request->cpus ? request->pmu : NULL;
}

/* The kernel takes one PMU of hardware in a group, and software and its like beside that. */
static bool spans_pmus(const struct event_requests *given)
{
	bool has_core = false, has_uncore = false;
	const char *home = NULL;

	vec_for_each(request, &given->list) {
		uint32_t type = request->attr.type;

		if (home && home_of(request) && !streq(home, home_of(request)))
			return true;
		home = home_of(request) ?: home;
		has_uncore |= request->is_uncore;
		has_core |= type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE ||
			    type == PERF_TYPE_RAW;
	}
	return has_core && has_uncore;
}

static bool has_role(const struct event_request *first, const struct event_request *end,
		     enum event_role role)
{
	for (const struct event_request *each = first; each < end; each++)
		if (each->role == role)
			return true;
	return false;
}

/* The first event with :S takes the samples, unless it leads only to make another one work. */
static const struct event_request *find_sampler(const struct event_request *leader,
						const struct event_request *end)
{
	bool has_metrics = has_role(leader, end, ROLE_TOPDOWN_METRIC);
	const struct event_request *first = NULL;

	for (const struct event_request *each = leader; each < end; each++) {
		bool only_serves = each->role == ROLE_MEM_LOADS_AUX ||
				   each->role == ROLE_TOPDOWN_METRIC ||
				   (each->role == ROLE_SLOTS && has_metrics);

		if (!only_serves && (each->reads_counters || first))
			return each;
		if (each->reads_counters && !first)
			first = each;
	}
	return first;
}

/* The kernel schedules a group by its leader, and threads inherit all of it or none. */
static void join(struct event_request *leader, struct event_request *end)
{
	const struct event_request *sampler = find_sampler(leader, end), *heir = NULL;

	for (struct event_request *each = leader; each < end; each++)
		heir = heir ?: each->chose_inherit ? each : NULL;
	for (struct event_request *each = leader; each < end; each++) {
		each->is_grouped = end - leader > 1;
		each->is_member = each != leader;
		each->chose_inherit = heir;
		each->attr.inherit = heir && heir->attr.inherit;
		each->reads_counters = sampler;
		each->is_only_read = sampler && each != sampler && !each->attr.sample_period;
		if (each->is_only_read)
			each->terms = sampler->terms;
		if (each->is_member) {
			leader->attr.pinned |= each->attr.pinned;
			leader->attr.exclusive |= each->attr.exclusive;
			each->attr.pinned = each->attr.exclusive = false;
		}
	}
}

/* Readers add up the kinds of core by the name PMU/NAME/. */
static struct error *copy_to_core(struct event_list *list, const struct event_request *core,
				  struct event_request copy)
{
	copy.pmu = core->pmu;
	copy.cpus = core->cpus;
	if (!strchr(copy.name, '/') && copy.attr.type != PERF_TYPE_TRACEPOINT) {
		struct slice modifiers = slice_of(copy.name), name = slice_cut(&modifiers, ':');

		copy.name = TRY_ALLOC(arena_printf(&list->arena, "%s/%.*s/%.*s", core->pmu,
						   SLICE_ARGS(name), SLICE_ARGS(modifiers)));
	}
	return vec_push(&list->requests, copy);
}

/* With :S, the events that run anywhere must be read on every kind of core. */
static bool needs_copies(const struct event_list *list, const struct event_requests *given)
{
	bool reads_counters = false, has_kinds_of_core = false;

	vec_for_each(request, &given->list) {
		reads_counters |= request->reads_counters;
		has_kinds_of_core |= home_of(request) && !request->is_uncore;
	}
	return reads_counters && has_kinds_of_core && !list->is_for_counting;
}

/* Adds the group of the events that have the same home as `model`. */
static struct error *add_group_like(struct event_list *list, const struct event_requests *given,
				    const struct event_request *model, bool makes_copies)
{
	size_t first = list->requests.count;

	if (makes_copies && !home_of(model))
		return NULL;
	vec_for_each(request, &given->list) {
		if (strings_agree(home_of(request), home_of(model)))
			TRY(vec_push(&list->requests, *request));
		else if (makes_copies && !home_of(request) && !model->is_uncore)
			TRY(copy_to_core(list, model, *request));
	}
	if (list->requests.count >= LIMIT_EVENTS)
		return error_new(ERROR_LIMIT, "more than %d events", LIMIT_EVENTS);
	join(&list->requests.items[first], list->requests.items + list->requests.count);
	return NULL;
}

static bool is_first_of_its_home(const struct event_requests *given,
				 const struct event_request *request)
{
	const struct event_request *first = given->list.items;

	while (!strings_agree(home_of(first), home_of(request)))
		first++;
	return first == request;
}

static bool is_lone(const struct event_request *request, enum event_role role)
{
	return request->role == role && !request->is_grouped;
}

static void move_back(struct event_request *from, struct event_request *to)
{
	struct event_request moved = *from;

	memmove(to + 1, to, (size_t)(from - to) * sizeof(*to));
	*to = moved;
}

static struct error *add_slots_for(struct event_list *list, struct event_request metric)
{
	metric.attr.config = INTEL_SLOTS;
	metric.role = ROLE_SLOTS;
	metric.measure = (struct event_measure){ 0 };
	metric.name = strchr(metric.name, '/')
			      ? TRY_ALLOC(arena_printf(&list->arena, "%s/slots/", metric.pmu))
			      : "slots";
	return vec_push(&list->requests, metric);
}

/*
 * Puts slots before the first topdown metric without a group, or yields NULL if there is none.
 * Only one kind of core has such events.
 */
static struct error *put_slots_first(struct event_list *list, size_t first,
				     struct event_request **placed)
{
	size_t count = list->requests.count, slots = count, metric = count;

	*placed = NULL;
	for (size_t i = count; i-- > first;) {
		metric = is_lone(&list->requests.items[i], ROLE_TOPDOWN_METRIC) ? i : metric;
		slots = is_lone(&list->requests.items[i], ROLE_SLOTS) ? i : slots;
	}
	if (metric == count)
		return NULL;
	if (slots == count)
		TRY(add_slots_for(list, list->requests.items[metric]));
	*placed = &list->requests.items[MIN(metric, slots)];
	move_back(&list->requests.items[slots], *placed);
	return NULL;
}

struct error *event_groups_form(struct event_list *list, size_t first)
{
	AUTO(vec_free) struct event_requests given = { 0 };
	struct event_request *slots;

	TRY(put_slots_first(list, first, &slots));
	if (slots)
		move_back(slots, &list->requests.items[first]);
	for (size_t i = first; i < list->requests.count; i++)
		TRY(vec_push(&given.list, list->requests.items[i]));
	if (!spans_pmus(&given)) {
		join(&list->requests.items[first], list->requests.items + list->requests.count);
		return NULL;
	}

	bool makes_copies = needs_copies(list, &given);

	list->requests.count = first;
	vec_for_each(request, &given.list)
		if (is_first_of_its_home(&given, request))
			TRY(add_group_like(list, &given, request, makes_copies));
	return NULL;
}

struct error *event_groups_gather_topdown(struct event_list *list, size_t first)
{
	struct event_request *leader;

	TRY(put_slots_first(list, first, &leader));
	if (!leader)
		return NULL;

	struct event_request *next = leader + 1, *end = list->requests.items + list->requests.count;

	for (struct event_request *each = next; each < end; each++)
		if (is_lone(each, ROLE_TOPDOWN_METRIC))
			move_back(each, next++);
	join(leader, next);
	return NULL;
}

void event_group_break_up(struct event_list *list, struct event_request *request)
{
	const struct event_request *end = list->requests.items + list->requests.count;
	struct event_request *leader = event_request_leader(request);

	for (struct event_request *each = leader + 1; each < end && each->is_member; each++) {
		leader->is_grouped = each->is_grouped = each->is_member = false;
		each->attr.disabled = leader->attr.disabled;
		each->attr.enable_on_exec = leader->attr.enable_on_exec;
	}
}
