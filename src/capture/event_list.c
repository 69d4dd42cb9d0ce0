#include "capture/event_list.h"

#include <errno.h>

#include "base/limits.h"
#include "capture/generic_events.h"
#include "recording/info.h"

enum {
	MAX_PRECISION = 3
};

/* The parts of one event's text: NAME[:TRACEPOINT][/TERMS/][:MODIFIERS] */
struct event_text {
	struct slice whole, name, tracepoint, terms, modifiers;
	bool has_terms;
};

static const char *copy(struct event_list *list, struct slice text)
{
	return arena_string(&list->arena, text.data, text.size);
}

static bool has(struct slice text, char character)
{
	return text.size && memchr(text.data, character, text.size);
}

/* Takes one item off a list, whose commas do not count inside {groups} and /terms/. */
static struct slice cut_item(struct slice *items)
{
	bool in_group = false, in_terms = false;
	struct slice item = { items->data, 0 };

	for (; item.size < items->size; item.size++) {
		char character = item.data[item.size];

		if (character == ',' && !in_group && !in_terms)
			break;
		in_terms ^= character == '/';
		in_group = character == '{' || (in_group && character != '}');
	}
	*items = (struct slice){ item.data + item.size, items->size - item.size };
	slice_cut(items, ',');
	return item;
}

static struct error *apply_modifiers(struct slice modifiers, struct event_request *request)
{
	struct perf_event_attr *attr = &request->attr;
	unsigned precision = attr->precise_ip;

	for (size_t i = 0; i < modifiers.size; i++) {
		if (!strchr("ukhGHIpPDe", modifiers.data[i]))
			return error_new(ERROR_USAGE, "'%c' is not one of the modifiers ukhGHIpPDe",
					 modifiers.data[i]);
		precision += modifiers.data[i] == 'p';
	}
	if (precision > MAX_PRECISION)
		return error_new(ERROR_USAGE, "the most precision is :ppp");

	if (has(modifiers, 'u') || has(modifiers, 'k') || has(modifiers, 'h')) {
		if (!request->chose_modes)
			attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = true;
		attr->exclude_user &= !has(modifiers, 'u');
		attr->exclude_kernel &= !has(modifiers, 'k');
		attr->exclude_hv &= !has(modifiers, 'h');
		request->chose_modes = true;
	}
	if (has(modifiers, 'G') || has(modifiers, 'H')) {
		attr->exclude_guest = !has(modifiers, 'G');
		attr->exclude_host = !has(modifiers, 'H');
		request->chose_guest_or_host = true;
	}
	request->wants_most_precision |= has(modifiers, 'P');
	attr->precise_ip = (request->wants_most_precision ? MAX_PRECISION : precision) & 3;
	attr->exclude_idle |= has(modifiers, 'I');
	/* The kernel schedules a group by its leader. */
	attr->pinned |= has(modifiers, 'D') && !request->is_member;
	attr->exclusive |= has(modifiers, 'e') && !request->is_member;
	return NULL;
}

/* Where each kind of core has a PMU, a generic event names its PMU in the upper half. */
static void bind_to_core_pmu(const struct pmu *pmu, struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_RAW)
		attr->type = pmu->type;
	else if (pmu->is_kind_of_core && attr->type != PERF_TYPE_SOFTWARE)
		attr->config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
}

static bool split_term(struct slice term, struct slice *key, uint64_t *value)
{
	bool has_value = has(term, '=');

	*key = slice_cut(&term, '=');
	*value = 1;
	return !has_value || slice_to_number(term, value);
}

static struct error *apply_named_event(const struct pmu *pmu, const char *definition,
				       struct perf_event_attr *attr)
{
	struct slice terms = slice_of(definition), key;
	uint64_t value;

	/* A term without a number, "ldlat=?", is the user's to give. */
	while (terms.size)
		if (split_term(slice_cut(&terms, ','), &key, &value))
			TRY(pmu_set_term(pmu, key, value, attr));
	return NULL;
}

static struct error *apply_term(struct event_list *list, const struct pmu *pmu, struct slice term,
				struct event_request *request)
{
	struct perf_event_attr *attr = &request->attr;
	struct kernel_setting definition;
	struct slice key;
	uint64_t value;
	bool is_number = split_term(term, &key, &value);
	bool is_rate = slice_is(key, "period") || slice_is(key, "freq");

	if (slice_is(key, "name")) {
		slice_cut(&term, '=');
		request->name = TRY_ALLOC(copy(list, term));
		return NULL;
	}
	if (!pmu && !is_rate)
		return error_new(ERROR_USAGE,
				 "'%.*s' is not one of the terms period, freq and name",
				 SLICE_ARGS(key));
	if (!is_number)
		return error_new(ERROR_USAGE, "the term '%.*s' takes a number", SLICE_ARGS(key));
	if (is_rate) {
		attr->freq = slice_is(key, "freq");
		attr->sample_period = value;
		return NULL;
	}
	if (pmu_event_terms(pmu, term, &definition))
		return apply_named_event(pmu, definition.text, attr);

	bool is_generic;

	TRY(generic_event_find(term, attr, &is_generic));
	if (!is_generic)
		return pmu_set_term(pmu, key, value, attr);
	bind_to_core_pmu(pmu, attr);
	return NULL;
}

/* `pmu` may be NULL. */
static struct error *add_request(struct event_list *list, const struct event_text *text,
				 const struct pmu *pmu, struct event_request request)
{
	if (list->requests.count + 1 >= LIMIT_EVENTS)
		return error_new(ERROR_LIMIT, "more than %d events", LIMIT_EVENTS);
	if (pmu && pmu->is_offline)
		return error_new(ERROR_USAGE, "all the CPUs of %s are offline", pmu->name);
	if (!request.name)
		request.name = TRY_ALLOC(copy(list, text->whole));
	if (pmu && pmu->cpus.text[0])
		request.cpus = TRY_ALLOC(arena_strdup(&list->arena, pmu->cpus.text));
	for (struct slice terms = text->terms; terms.size;)
		TRY(apply_term(list, pmu, slice_cut(&terms, ','), &request));
	TRY(apply_modifiers(text->modifiers, &request));
	return vec_push(&list->requests, request);
}

static struct error *find_pmus(struct event_list *list)
{
	return list->pmus.list.count ? NULL : pmu_find_all(list->root, &list->arena, &list->pmus);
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
		request.name = TRY_ALLOC(arena_printf(&list->arena, "%s/%.*s/%.*s", pmu->name,
						      SLICE_ARGS(text->name),
						      SLICE_ARGS(text->modifiers)));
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
		bind_to_core_pmu(pmu, &request.attr);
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
		return error_new(ERROR_USAGE, "no such tracepoint in /sys/kernel/tracing/events");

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
		struct kernel_setting definition;

		if (!pmu_event_terms(pmu, text->name, &definition))
			continue;
		TRY(apply_named_event(pmu, definition.text, &request.attr));
		TRY(add_for_pmu(list, text, pmu, request));
	}
	return NULL;
}

static struct error *cut_up(struct slice whole, struct event_text *text)
{
	struct slice rest = whole, head = slice_cut(&rest, '/');

	*text = (struct event_text){ .whole = whole, .has_terms = head.size < whole.size };
	text->name = slice_cut(&head, ':');
	text->tracepoint = head;
	if (text->has_terms && !has(rest, '/'))
		return error_new(ERROR_USAGE, "its terms lack their closing /");
	text->terms = slice_cut(&rest, '/');
	if (rest.size && *rest.data == ':')
		slice_cut(&rest, ':');
	text->modifiers = rest;
	return text->name.size ? NULL : error_new(ERROR_USAGE, "it has no name");
}

static struct error *add_event(struct event_list *list, struct slice whole)
{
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
	bool is_generic;

	if (!text.has_terms)
		plain.modifiers = text.tracepoint;
	TRY(generic_event_find(text.name, &attr, &is_generic));
	if (is_generic)
		return add_generic(list, &plain, attr);
	TRY(add_from_any_pmu(list, &plain));
	if (list->requests.count > first)
		return NULL;
	if (!text.tracepoint.size)
		return error_new(ERROR_USAGE,
				 "no such event or PMU; try cycles, cpu-clock, SYSTEM:TRACEPOINT, "
				 "rCODE, or PMU/TERMS/ from " PMU_DIRECTORY);
	if (!text.has_terms) {
		text.modifiers = text.tracepoint;
		text.tracepoint = slice_cut(&text.modifiers, ':');
	}
	return add_tracepoints(list, &text);
}

static bool have_same_cpus(const struct event_request *a, const struct event_request *b)
{
	return streq(a->cpus ?: "", b->cpus ?: "");
}

static bool spans_pmus(const struct event_request *first, const struct event_request *end)
{
	const struct event_request *bound = NULL;

	for (const struct event_request *request = first; request < end; request++) {
		if (bound && request->cpus && !have_same_cpus(bound, request))
			return true;
		bound = request->cpus ? request : bound;
	}
	return false;
}

/* No CPU could run a group that spans kinds of core, so it becomes a group for each kind. */
static void form_groups(struct event_request *first, struct event_request *end)
{
	bool is_split = spans_pmus(first, end);

	for (struct event_request *leader = first, *next; leader < end; leader = next) {
		next = leader + 1;
		for (struct event_request *each = next; each < end; each++) {
			struct event_request member = *each;

			if (is_split && !have_same_cpus(leader, each))
				continue;
			memmove(next + 1, next, (size_t)(each - next) * sizeof(*next));
			member.is_member = true;
			*next++ = member;
		}
	}
}

static struct error *add_group(struct event_list *list, struct slice text)
{
	size_t first = list->requests.count;

	slice_cut(&text, '{');
	if (!has(text, '}'))
		return error_new(ERROR_USAGE, "the group lacks its closing }");

	struct slice members = slice_cut(&text, '}');

	if (slice_cut(&text, ':').size)
		return error_new(ERROR_USAGE, "only :MODIFIERS may follow a group");
	do
		TRY(add_event(list, cut_item(&members)));
	while (members.size);

	form_groups(&list->requests.items[first], list->requests.items + list->requests.count);
	for (size_t i = first; i < list->requests.count; i++)
		TRY(apply_modifiers(text, &list->requests.items[i]));
	return NULL;
}

bool event_request_unbind(struct event_request *request)
{
	if (!attr_pmu_in_config(&request->attr))
		return false;
	request->attr.config &= PERF_HW_EVENT_MASK;
	return true;
}

struct error *event_list_parse(struct event_list *list, const char *text)
{
	struct slice items = slice_of(text);

	do {
		struct slice item = cut_item(&items);
		struct error *error =
			has(item, '{') ? add_group(list, item) : add_event(list, item);

		if (error)
			return error_wrap(error, "event '%.*s'", SLICE_ARGS(item));
	} while (items.size);
	return NULL;
}

void event_list_free(struct event_list *list)
{
	vec_free(&list->requests);
	vec_free(&list->pmus);
	vec_free(&list->tracepoints);
	tracefs_close(&list->tracefs);
	arena_free(&list->arena);
}
