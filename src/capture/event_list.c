#include "capture/event_list.h"

#include "base/file.h"
#include "base/limits.h"
#include "capture/generic_events.h"
#include "capture/pmu.h"

enum {
	MAX_PRECISION = 3
};

/* One event, cut up: NAME[:TRACEPOINT][/TERMS/][:MODIFIERS] */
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
		request->chose_side = true;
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
	else if (pmu->cpus.text[0])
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
	struct setting definition;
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
	if (!request.name)
		request.name = TRY_ALLOC(copy(list, text->whole));
	if (pmu && pmu->cpus.text[0])
		request.cpus = TRY_ALLOC(arena_strdup(&list->arena, pmu->cpus.text));
	for (struct slice terms = text->terms; terms.size;)
		TRY(apply_term(list, pmu, slice_cut(&terms, ','), &request));
	TRY(apply_modifiers(text->modifiers, &request));
	return vec_push(&list->requests, request);
}

static struct error *add_generic(struct event_list *list, const struct event_text *text,
				 struct perf_event_attr attr)
{
	struct pmu cores[2];

	if (attr.type == PERF_TYPE_SOFTWARE || !pmu_find(list->root, "cpu_core", &cores[0]) ||
	    !pmu_find(list->root, "cpu_atom", &cores[1]))
		return add_request(list, text, NULL, (struct event_request){ attr });

	for (const struct pmu *pmu = cores; pmu < cores + ARRAY_SIZE(cores); pmu++) {
		struct event_request request = { attr };

		bind_to_core_pmu(pmu, &request.attr);
		request.name = TRY_ALLOC(arena_printf(&list->arena, "%s/%.*s/%.*s", pmu->name,
						      SLICE_ARGS(text->name),
						      SLICE_ARGS(text->modifiers)));
		TRY(add_request(list, text, pmu, request));
	}
	return NULL;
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
		const struct tracepoint *found = &list->tracepoints.list.items[i];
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
	AUTO(directory_free) struct directory pmus = { 0 };

	TRY(error_tolerate(directory_list(list->root, PMU_DIRECTORY, &pmus)));
	vec_for_each(entry, &pmus.entries) {
		struct event_request request = { 0 };
		struct setting definition;
		struct pmu pmu;

		if (!pmu_find(list->root, entry->name, &pmu) ||
		    !pmu_event_terms(&pmu, text->name, &definition))
			continue;
		request.attr.type = pmu.type;
		TRY(apply_named_event(&pmu, definition.text, &request.attr));
		TRY(add_request(list, text, &pmu, request));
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

	for (size_t i = first; i < list->requests.count; i++) {
		struct event_request *request = &list->requests.items[i];
		const char *leader_cpus = list->requests.items[first].cpus;

		if (request->cpus && leader_cpus && !streq(request->cpus, leader_cpus))
			return error_new(ERROR_USAGE, "a group cannot span kinds of core; "
						      "name one, as in cpu_core/cycles/");
		request->is_member = i > first;
		TRY(apply_modifiers(text, request));
	}
	return NULL;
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
	vec_free(&list->tracepoints);
	tracefs_close(&list->tracefs);
	arena_free(&list->arena);
}
