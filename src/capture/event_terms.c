#include "capture/event_terms.h"

#include <inttypes.h>

#include "capture/generic_events.h"
#include "capture/unknown_event.h"

#define GENERAL_TERMS                                                                           \
	"name period freq call-graph stack-size max-stack branch_type time inherit no-inherit " \
	"config config1 config2"

enum {
	MAX_PRECISION = 3
};

/* KEY=VALUE, or a bare KEY, whose value is 1. */
struct event_term {
	struct slice key, value;
	bool is_bare;
};

struct slice cut_unquoted(struct slice *text, char separator)
{
	struct slice head = { text->data, 0 };

	for (bool in_quotes = false; text->size; head.size++) {
		char character = *text->data++;

		text->size--;
		if (character == separator && !in_quotes)
			break;
		in_quotes ^= character == '\'';
	}
	return head;
}

static struct event_term cut_term(struct slice *terms)
{
	struct slice whole = cut_unquoted(terms, ','), value = whole, key = slice_cut(&value, '=');

	if (key.size == whole.size)
		return (struct event_term){ slice_trim(key, " ", " "), slice_of("1"), true };
	return (struct event_term){ slice_trim(key, " ", " "), slice_trim(value, " '", " '") };
}

static bool has_term(struct slice terms, struct slice key)
{
	while (terms.size)
		if (slices_equal(cut_term(&terms).key, key))
			return true;
	return false;
}

static struct error *read_number(struct event_term term, uint64_t *number)
{
	return slice_to_number(term.value, number)
		       ? NULL
		       : error_new(ERROR_USAGE, "the term '%.*s' takes a number",
				   SLICE_ARGS(term.key));
}

static struct error *read_between(struct event_term term, uint64_t least, uint64_t most,
				  uint64_t *number)
{
	TRY(read_number(term, number));
	return *number >= least && *number <= most
		       ? NULL
		       : error_new(ERROR_USAGE,
				   "the term '%.*s' must be from %" PRIu64 " to %" PRIu64,
				   SLICE_ARGS(term.key), least, most);
}

static struct error *set_config(struct event_term term, const struct pmu *pmu,
				struct perf_event_attr *attr)
{
	uint64_t number;

	TRY(read_number(term, &number));
	return pmu_set_term(pmu, term.key, number, attr);
}

void event_bind_to_pmu(const struct pmu *pmu, struct perf_event_attr *attr)
{
	/* Where each kind of core has a PMU, a generic event names its PMU in the upper half. */
	if (attr->type == PERF_TYPE_RAW)
		attr->type = pmu->type;
	else if (pmu->is_kind_of_core && attr->type != PERF_TYPE_SOFTWARE)
		attr->config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
}

struct error *event_apply_name(struct slice name, struct slice terms, const struct pmu *pmu,
			       struct event_request *request, bool *is_found)
{
	struct kernel_setting definition;

	*is_found = pmu_event_terms(pmu, name, &definition);
	if (!*is_found)
		return NULL;
	request->measure = pmu_event_measure(pmu, name);
	for (struct slice rest = slice_of(definition.text); rest.size;) {
		struct event_term term = cut_term(&rest);

		if (!slice_is(term.value, "?"))
			TRY(set_config(term, pmu, &request->attr));
		else if (!has_term(terms, term.key))
			return error_new(ERROR_USAGE, "it needs a value for the term '%.*s'",
					 SLICE_ARGS(term.key));
	}
	return NULL;
}

struct error *event_apply_vendor_name(struct event_list *list, struct slice name,
				      const struct pmu *pmu, struct event_request *request,
				      bool *is_found)
{
	struct vendor_event event;

	TRY(event_list_load_vendor(list));
	TRY(vendor_event_find(&list->vendor, pmu, name, &event));
	*is_found = event.terms.text[0];
	for (struct slice rest = slice_of(event.terms.text); rest.size;)
		TRY(set_config(cut_term(&rest), pmu, &request->attr));
	return event_apply_modifiers(slice_of(event.modifiers), request);
}

/* A term may name an event, alone or as event=NAME. */
static struct error *apply_if_event(struct event_list *list, struct event_term term,
				    struct slice terms, const struct pmu *pmu,
				    struct event_request *request, bool *is_event)
{
	struct slice name = term.is_bare ? term.key : term.value;

	*is_event = false;
	if (!pmu || (!term.is_bare && !slice_is(term.key, "event")))
		return NULL;
	TRY(event_apply_name(name, terms, pmu, request, is_event));
	if (*is_event)
		return NULL;
	*is_event = generic_event_find(name, &request->attr);
	if (*is_event)
		event_bind_to_pmu(pmu, &request->attr);
	else if (!slice_to_number(name, &(uint64_t){ 0 }))
		return event_apply_vendor_name(list, name, pmu, request, is_event);
	return NULL;
}

static struct error *apply_sample_term(struct event_term term, struct sample_terms *terms)
{
	uint64_t number;

	if (slice_is(term.key, "call-graph")) {
		terms->has_call_graph = true;
		if (!call_graph_called(term.value, &terms->call_graph))
			return error_new(ERROR_USAGE, "call-graph takes fp, dwarf, lbr or no");
	} else if (slice_is(term.key, "branch_type")) {
		terms->has_branches = true;
		terms->branches = 0;
		if (!slice_is(term.value, "no"))
			TRY(sample_parse_branches(term.value, &terms->branches));
	} else if (slice_is(term.key, "stack-size")) {
		TRY(read_between(term, 1, MAX_STACK_SIZE, &number));
		terms->stack_size = (uint32_t)align_up(number, sizeof(uint64_t));
	} else if (slice_is(term.key, "max-stack")) {
		TRY(read_between(term, 1, UINT16_MAX, &number));
		terms->max_stack = (uint16_t)number;
	} else {
		TRY(read_between(term, 0, 1, &number));
		terms->omits_time = !number;
	}
	return NULL;
}

static struct error *refuse_foreign_term(struct slice key)
{
	static const char *const reasons[][2] = {
		{ "overwrite no-overwrite",
		  "all events share their ring buffers; use --overwrite" },
		{ "aux-output aux-action aux-sample-size", "hardware traces are not recorded" },
		{ "percore", "use `stat -A` for the count of each CPU" },
		{ "cpu", "use -C to choose the CPUs of all events" },
		{ "metric-id", "use name= to name an event" },
		{ "nr", "use --max-size to end a recording early" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (slice_is_among(key, reasons[i][0]))
			return error_new(ERROR_USAGE, "perf's term '%.*s' is not supported: %s",
					 SLICE_ARGS(key), reasons[i][1]);
	return NULL;
}

static struct error *refuse_term(const struct pmu *pmu, struct slice key, struct error *cause)
{
	struct error *refusal = refuse_foreign_term(key);

	if (refusal || !pmu || pmu_has_term(pmu, key))
		return error_first(refusal, cause);
	return unknown_event_advise(cause, pmu->root, pmu, key);
}

static struct error *apply_setting(struct event_term term, const struct pmu *pmu,
				   struct arena *arena, struct event_request *request)
{
	struct perf_event_attr *attr = &request->attr;
	uint64_t number;

	if (slice_is(term.key, "name")) {
		if (term.is_bare || !term.value.size)
			return error_new(ERROR_USAGE, "the term 'name' lacks its value");
		request->name = TRY_ALLOC(arena_string(arena, term.value.data, term.value.size));
	} else if (slice_is_among(term.key, "period freq")) {
		TRY(read_between(term, 0, INT64_MAX, &number));
		attr->freq = number && slice_is(term.key, "freq");
		attr->sample_period = number;
	} else if (slice_is_among(term.key, "inherit no-inherit")) {
		TRY(read_between(term, 0, 1, &number));
		attr->inherit = number == slice_is(term.key, "inherit");
		request->chose_inherit = true;
	} else if (slice_is_among(term.key, "call-graph branch_type stack-size max-stack time")) {
		return apply_sample_term(term, &request->terms);
	} else if (pmu || slice_is_among(term.key, "config config1 config2")) {
		struct error *error = set_config(term, pmu, attr);

		return error ? refuse_term(pmu, term.key, error) : NULL;
	} else {
		return refuse_foreign_term(term.key)
			       ?: error_new(ERROR_USAGE,
					    "'%.*s' is not one of the terms " GENERAL_TERMS,
					    SLICE_ARGS(term.key));
	}
	return NULL;
}

struct error *event_apply_terms(struct event_list *list, struct slice terms, const struct pmu *pmu,
				struct event_request *request)
{
	/* Wherever a setting stands, it outranks the definition of a named event. */
	AUTO(vec_free) VEC(struct event_term) settings = { 0 };

	for (struct slice rest = terms; rest.size;) {
		struct event_term term = cut_term(&rest);
		bool is_event;

		TRY(apply_if_event(list, term, terms, pmu, request, &is_event));
		if (!is_event)
			TRY(vec_push(&settings, term));
	}
	vec_for_each(term, &settings)
		TRY(apply_setting(*term, pmu, &list->arena, request));
	return NULL;
}

static bool has(struct slice modifiers, char letter)
{
	return modifiers.size && memchr(modifiers.data, letter, modifiers.size);
}

/* :b asks perf to count through BPF, which changes no result. */
struct error *event_apply_modifiers(struct slice modifiers, struct event_request *request)
{
	struct perf_event_attr *attr = &request->attr;
	unsigned precision = request->wants_most_precision ? 0 : attr->precise_ip;

	for (size_t i = 0; i < modifiers.size; i++) {
		if (!is_one_of(modifiers.data[i], EVENT_MODIFIERS))
			return error_new(ERROR_USAGE,
					 "'%c' is not one of the modifiers " EVENT_MODIFIERS,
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
		if (!request->chose_guest_or_host)
			attr->exclude_guest = attr->exclude_host = true;
		attr->exclude_guest &= !has(modifiers, 'G');
		attr->exclude_host &= !has(modifiers, 'H');
		request->chose_guest_or_host = true;
	}
	request->wants_most_precision |= has(modifiers, 'P');
	attr->precise_ip = (request->wants_most_precision ? MAX_PRECISION : precision) & 3;
	attr->exclude_idle |= has(modifiers, 'I');
	attr->pinned |= has(modifiers, 'D');
	attr->exclusive |= has(modifiers, 'e');
	request->reads_counters |= has(modifiers, 'S');
	request->is_weak |= has(modifiers, 'W');
	return NULL;
}
