#include "capture/event_list.h"

#include <errno.h>

#include "base/limits.h"
#include "capture/event_groups.h"
#include "capture/event_terms.h"
#include "capture/generic_events.h"
#include "capture/unknown_event.h"

/* The parts of one event's text: NAME[:TRACEPOINT][/TERMS/][:MODIFIERS] */
struct event_text {
	struct slice whole, name, tracepoint, terms, modifiers;
	bool has_terms;
};

static const char *copy(struct event_list *list, struct slice text)
{
	return arena_string(&list->arena, text.data, text.size);
}

/* Takes one item off a list, whose commas do not count inside {groups}, /terms/ and 'quotes'. */
static struct slice cut_item(struct slice *items)
{
	bool in_group = false, in_terms = false, in_quotes = false;
	struct slice item = { items->data, 0 };

	for (; item.size < items->size; item.size++) {
		char character = item.data[item.size];
		struct probe_text probe;

		if (!in_terms && (!item.size || is_one_of(item.data[item.size - 1], "{,")) &&
		    probe_text_scan(slice_between(item.data + item.size, slice_end(*items)),
				    &probe)) {
			item.size += probe.whole.size - 1;
			continue;
		}
		in_quotes ^= in_terms && character == '\'';
		if (in_quotes)
			continue;
		if (character == ',' && !in_group && !in_terms)
			break;
		in_terms ^= character == '/';
		in_group = character == '{' || (in_group && character != '}');
	}
	*items = (struct slice){ item.data + item.size, items->size - item.size };
	slice_cut(items, ',');
	return item;
}

/* Such a PMU writes to an area of its own, and its events would open and yield nothing. */
static bool writes_traces(const struct pmu *pmu)
{
	static const char *const names[] = { "intel_pt", "intel_bts", "arm_spe", "cs_etm",
					     "hisi_ptt" };

	return starts_with_any(pmu->name, names, ARRAY_SIZE(names));
}

/* `pmu` may be NULL. */
static struct error *add_request(struct event_list *list, const struct event_text *text,
				 const struct pmu *pmu, struct event_request request)
{
	if (list->requests.count + 1 >= LIMIT_EVENTS)
		return error_new(ERROR_LIMIT, "more than %d events", LIMIT_EVENTS);
	if (pmu && pmu->is_offline)
		return error_new(ERROR_USAGE, "all the CPUs of %s are offline", pmu->name);
	if (pmu && writes_traces(pmu))
		return error_new(ERROR_USAGE,
				 "hardware traces are not supported; perf records them");
	if (!request.name)
		request.name = TRY_ALLOC(copy(list, text->whole));
	if (pmu)
		request.pmu = TRY_ALLOC(arena_strdup(&list->arena, pmu->name));
	if (pmu && pmu->cpus.text[0])
		request.cpus = TRY_ALLOC(arena_strdup(&list->arena, pmu->cpus.text));
	request.is_uncore = pmu && request.cpus && !pmu->is_kind_of_core;
	TRY(event_apply_terms(list, text->terms, pmu, &request));
	TRY(event_apply_modifiers(text->modifiers, &request));
	request.role = pmu ? event_role_on(pmu, &request.attr) : ROLE_NONE;
	return vec_push(&list->requests, request);
}

static struct error *find_pmus(struct event_list *list)
{
	return list->pmus.list.count ? NULL : pmu_find_all(list->root, &list->arena, &list->pmus);
}

struct error *event_list_load_vendor(struct event_list *list)
{
	TRY(find_pmus(list));
	return vendor_events_load(&list->vendor, &list->pmus);
}

static bool has_kinds_of_core(const struct event_list *list)
{
	size_t kinds = 0;

	vec_for_each(pmu, &list->pmus.list)
		kinds += pmu->is_kind_of_core;
	return kinds > 1;
}

/*
 * Adds one PMU's event for a name that was given without a PMU. On a hybrid CPU it is named
 * PMU/NAME/, by which readers add up the kinds of core.
 */
static struct error *add_for_pmu(struct event_list *list, const struct event_text *text,
				 const struct pmu *pmu, struct event_request request)
{
	if (pmu->is_offline)
		return NULL;
	if (pmu->is_kind_of_core && has_kinds_of_core(list))
		request.name = TRY_ALLOC(
			arena_printf(&list->arena, "%s/%.*s%s%.*s/%.*s", pmu->name,
				     SLICE_ARGS(text->name), text->terms.size ? "," : "",
				     SLICE_ARGS(text->terms), SLICE_ARGS(text->modifiers)));
	return add_request(list, text, pmu, request);
}

static struct error *add_generic(struct event_list *list, const struct event_text *text,
				 struct perf_event_attr attr)
{
	size_t first = list->requests.count;

	if (attr.type != PERF_TYPE_SOFTWARE)
		TRY(find_pmus(list));
	if (attr.type == PERF_TYPE_SOFTWARE || !has_kinds_of_core(list))
		return add_request(list, text, NULL, (struct event_request){ attr });

	vec_for_each(pmu, &list->pmus.list) {
		struct event_request request = { attr };

		if (!pmu->is_kind_of_core)
			continue;
		event_bind_to_pmu(pmu, &request.attr);
		TRY(add_for_pmu(list, text, pmu, request));
	}
	return list->requests.count > first
		       ? NULL
		       : error_system(ENODEV, "no kind of core that has a PMU is online");
}

static struct error *add_tracepoints(struct event_list *list, const struct event_text *text)
{
	const char *system = TRY_ALLOC(copy(list, text->name));
	const char *name = TRY_ALLOC(copy(list, text->tracepoint));
	size_t first = list->tracepoints.list.count;

	if (!list->tracefs.root)
		TRY(tracefs_open(list->root, &list->tracefs));
	TRY(tracefs_find(&list->tracefs, system, name, &list->arena, &list->tracepoints));
	if (list->tracepoints.list.count == first)
		return error_new(ERROR_USAGE, "no such tracepoint or other event");

	for (size_t i = first; i < list->tracepoints.list.count; i++) {
		const struct tracefs_event *found = &list->tracepoints.list.items[i];
		struct event_request request = {
			.attr = { .type = PERF_TYPE_TRACEPOINT, .config = found->id },
			.name = arena_printf(&list->arena, "%s:%s", found->system, found->name),
		};

		TRY_ALLOC(request.name);
		TRY(add_request(list, text, NULL, request));
	}
	return NULL;
}

/* A bare name means that event of every PMU that has one. */
static struct error *add_from_any_pmu(struct event_list *list, const struct event_text *text)
{
	TRY(find_pmus(list));
	vec_for_each(pmu, &list->pmus.list) {
		struct event_request request = { .attr.type = pmu->type };
		bool is_found;

		TRY(event_apply_name(text->name, text->terms, pmu, &request, &is_found));
		if (is_found)
			TRY(add_for_pmu(list, text, pmu, request));
	}
	return NULL;
}

/* A family of PMUs, such as uncore_imc, means each of them that takes the terms. */
static struct error *add_for_family(struct event_list *list, const struct event_text *text,
				    const char *family)
{
	AUTO(error_freep) struct error *refusal = NULL;
	size_t first = list->requests.count;

	TRY(find_pmus(list));
	vec_for_each(pmu, &list->pmus.list) {
		if (!pmu_matches(pmu, family))
			continue;

		struct error *error = add_request(list, text, pmu,
						  (struct event_request){ .attr.type = pmu->type });

		if (error && error->code != ERROR_USAGE)
			return error;
		refusal = error_first(refusal, error);
	}
	return list->requests.count > first ? NULL : TAKE(refusal);
}

static enum tool_event tool_called(struct slice name)
{
	return slice_is(name, "duration_time") ? TOOL_DURATION
	       : slice_is(name, "user_time")   ? TOOL_USER_TIME
	       : slice_is(name, "system_time") ? TOOL_SYSTEM_TIME
					       : TOOL_NONE;
}

static struct error *add_tool(struct event_list *list, const struct event_text *text)
{
	struct event_request request = event_request_dummy(NULL);

	request.attr.sample_period = 0;
	request.tool = tool_called(text->name);
	return list->is_for_counting ? add_request(list, text, NULL, request)
				     : error_new(ERROR_USAGE, "only `stat` counts it");
}

/* `rest` is what follows the opening slash, if there is one. */
static struct error *cut_terms_and_modifiers(struct slice rest, struct event_text *text)
{
	size_t size = rest.size;

	if (text->has_terms)
		text->terms = cut_unquoted(&rest, '/');
	if (text->has_terms && text->terms.size == size)
		return error_new(ERROR_USAGE, "its terms lack their closing /");
	slice_skip(&rest, ":");
	text->modifiers = rest;
	return NULL;
}

static struct error *cut_up(struct slice whole, struct event_text *text)
{
	struct slice rest = whole, head = slice_cut(&rest, '/');

	*text = (struct event_text){ .whole = whole, .has_terms = head.size < whole.size };
	text->name = slice_cut(&head, ':');
	text->tracepoint = head;
	TRY(cut_terms_and_modifiers(rest, text));
	return text->name.size ? NULL : error_new(ERROR_USAGE, "it has no name");
}

static struct error *add_probe(struct event_list *list, struct slice whole,
			       const struct probe_text *probe)
{
	struct slice rest = slice_between(slice_end(probe->whole), slice_end(whole));
	struct event_text text = { .whole = whole, .has_terms = slice_skip(&rest, "/") };
	struct event_request request = { 0 };

	TRY(cut_terms_and_modifiers(rest, &text));
	TRY(probe_event_make(list, probe, &request));
	return add_request(list, &text, NULL, request);
}

static struct error *add_from_vendor(struct event_list *list, struct slice whole)
{
	TRY(event_list_load_vendor(list));

	struct event_text text = { .whole = whole, .name = vendor_name_in(&list->vendor, whole) };
	struct slice rest = slice_between(slice_end(text.name), slice_end(whole));

	text.has_terms = slice_skip(&rest, "/");
	TRY(cut_terms_and_modifiers(rest, &text));
	vec_for_each(each, &list->vendor.pmus) {
		struct event_request request = { .attr.type = each->pmu.type };
		bool is_found;

		TRY(event_apply_vendor_name(list, text.name, &each->pmu, &request, &is_found));
		if (is_found)
			TRY(add_for_pmu(list, &text, &each->pmu, request));
	}
	return NULL;
}

/* The vendor's names come last, so that a tracepoint does not wait for their tables. */
static struct error *add_tracepoints_or_vendors(struct event_list *list, struct event_text text)
{
	size_t requests = list->requests.count, tracepoints = list->tracepoints.list.count;

	if (!text.has_terms) {
		text.modifiers = text.tracepoint;
		text.tracepoint = slice_cut(&text.modifiers, ':');
	}

	AUTO(error_freep)
	struct error *error = text.tracepoint.size ? add_tracepoints(list, &text)
						   : error_new(ERROR_USAGE, "no such event or PMU");

	if (list->tracepoints.list.count > tracepoints || error_shortage(error))
		return TAKE(error);
	TRY(add_from_vendor(list, text.whole));
	return list->requests.count > requests
		       ? NULL
		       : unknown_event_advise(TAKE(error), list->root, NULL, text.whole);
}

static struct error *add_requests(struct event_list *list, struct slice whole)
{
	struct probe_text probe;

	if (probe_text_scan(whole, &probe))
		return add_probe(list, whole, &probe);

	size_t first = list->requests.count;
	struct perf_event_attr attr = { 0 };
	struct event_text text;
	struct pmu pmu;

	TRY(cut_up(whole, &text));

	const char *name = TRY_ALLOC(copy(list, text.name));

	if (text.has_terms && !text.tracepoint.size && pmu_find(list->root, name, &pmu))
		return add_request(list, &text, &pmu,
				   (struct event_request){ .attr.type = pmu.type });

	/* What follows the first colon is a tracepoint's name only if the name is nothing else. */
	struct event_text plain = text;

	if (!text.has_terms)
		plain.modifiers = text.tracepoint;
	if (generic_event_find(text.name, &attr))
		return add_generic(list, &plain, attr);
	if (tool_called(text.name))
		return add_tool(list, &plain);
	TRY(add_from_any_pmu(list, &plain));
	if (list->requests.count == first && text.has_terms && !text.tracepoint.size)
		TRY(add_for_family(list, &text, name));
	return list->requests.count > first ? NULL : add_tracepoints_or_vendors(list, text);
}

/* As in perf, a pattern names each of its tracepoints. */
static struct error *add_event(struct event_list *list, struct slice whole)
{
	size_t first = list->requests.count;

	TRY(add_requests(list, whole));
	for (size_t i = first; i < list->requests.count; i++) {
		struct event_request *request = &list->requests.items[i];

		list->named_count += i == first || request->attr.type == PERF_TYPE_TRACEPOINT;
		request->position = list->named_count - 1;
	}
	return NULL;
}

static struct error *add_group(struct event_list *list, struct slice text)
{
	size_t first = list->requests.count;

	slice_cut(&text, '{');

	const char *close = memrchr(text.data, '}', text.size); /* a name may hold one too */

	if (!close)
		return error_new(ERROR_USAGE, "the group lacks its closing }");

	struct slice members = slice_between(text.data, close);

	text = slice_between(close + 1, slice_end(text));
	if (slice_cut(&text, ':').size)
		return error_new(ERROR_USAGE, "only :MODIFIERS may follow a group");
	do
		TRY(add_event(list, cut_item(&members)));
	while (members.size);

	for (size_t i = first; i < list->requests.count; i++) {
		struct event_request *request = &list->requests.items[i];

		if (request->probe && request->probe->sites.count > 1)
			return error_new(ERROR_USAGE,
					 "%s has several sites, so no group can hold it",
					 request->name);
		TRY(event_apply_modifiers(text, request));
	}
	return event_groups_form(list, first);
}

/* A group's name, which nothing shows, may precede its brace. */
static bool is_group(struct slice item)
{
	slice_take_until(&item, "{/:");
	return slice_starts_with(item, "{");
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
	struct slice items = slice_of(text);
	size_t first = list->requests.count;

	do {
		struct slice item = cut_item(&items);
		struct error *error =
			is_group(item) ? add_group(list, item) : add_event(list, item);

		if (error)
			return error_wrap(error, "event '%.*s'", SLICE_ARGS(item));
	} while (items.size);
	return list->is_for_counting ? event_groups_gather_topdown(list, first) : NULL;
}

void event_list_free(struct event_list *list)
{
	vec_free(&list->requests);
	vec_free(&list->pmus);
	vendor_events_free(&list->vendor);
	vec_free(&list->tracepoints);
	tracefs_close(&list->tracefs);
	probe_set_free(&list->probes);
	arena_free(&list->arena);
}
