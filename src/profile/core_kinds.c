#include "profile/core_kinds.h"

#include "base/text.h"

/* The parts of "cpu_core/cycles/P", or older perf's "cpu_core/cycles:ppp/". Any may be empty. */
struct event_name {
	struct slice core_pmu, stem, modifiers;
};

/*
 * How often an event has been seen on one kind of core. A recording may have the same event twice,
 * and the Nth on one kind of core is matched with the Nth on another.
 */
struct event_repeats {
	uint64_t count;
};

/* A recording does not say which PMUs are those of cores, but their drivers name them alike. */
bool event_names_core_pmu(const struct event *event)
{
	static const char *const prefixes[] = { "cpu_", "armv", "apple_" };
	bool is_core = attr_pmu_in_config(&event->attr);

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		is_core |= starts_with(event->name, prefixes[i]);
	return is_core && strchr(event->name, '/');
}

static struct event_name take_name_apart(const struct event *event)
{
	struct slice rest = slice_of(event->name), inside = rest;
	struct event_name name = { .core_pmu = slice_of("") };

	if (event_names_core_pmu(event)) {
		name.core_pmu = slice_cut(&rest, '/');
		inside = slice_cut(&rest, '/');
	}
	name.stem = slice_cut(&inside, ':');
	name.modifiers = name.core_pmu.size && !inside.size ? rest : inside;
	if (slice_starts_with(name.modifiers, ":"))
		slice_cut(&name.modifiers, ':');
	return name;
}

struct slice event_stem(const struct event *event)
{
	return take_name_apart(event).stem;
}

/* Returns a key for the event's kind of core, or 0 if the event is not tied to one PMU. */
static uint64_t kind_key(const struct event *event, struct event_name name)
{
	const struct perf_event_attr *attr = &event->attr;

	if (name.core_pmu.size)
		return hash_bytes(name.core_pmu.data, name.core_pmu.size);
	/* Only a recorded name counts: one that perfsym made up does not say what is counted. */
	if (event->is_named && (attr->type == PERF_TYPE_RAW || attr->type >= PERF_TYPE_MAX))
		return attr->type;
	return attr_pmu_in_config(attr);
}

/*
 * Writes what an event counts, in a form that is equal on all kinds of core. Rates are dropped,
 * since each kind may have its own, and perf's aliases for an event get one spelling.
 */
static void put_subject(struct text *subject, struct event_name name)
{
	for (struct slice rest = name.stem; rest.size;) {
		struct slice term = slice_cut(&rest, ',');

		if (slice_starts_with(term, "period=") || slice_starts_with(term, "freq="))
			continue;
		if (slice_is(term, "cpu-cycles"))
			term = slice_of("cycles");
		if (slice_is(term, "branch-instructions"))
			term = slice_of("branches");
		text_printf(subject, "%s%.*s", subject->size ? "," : "", SLICE_ARGS(term));
	}
}

/* Hashes what an event counts and where, but not its precision, which differs between cores. */
static uint64_t subject_key(const struct event *event, const char *subject)
{
	const struct perf_event_attr *attr = &event->attr;
	uint64_t excluded = (uint64_t)(attr->exclude_user | attr->exclude_kernel << 1 |
				       attr->exclude_host << 2 | attr->exclude_guest << 3);

	return hash_add(hash_string(subject), excluded);
}

struct core_event_matcher {
	struct arena *arena;
	struct table repeats; /* by subject and kind */
	struct table sums;    /* by subject and repeat */
};

static void matcher_free(struct core_event_matcher *matcher)
{
	table_free(&matcher->repeats);
	table_free(&matcher->sums);
}

static struct error *count_repeat(struct core_event_matcher *matcher, uint64_t key,
				  uint64_t *number)
{
	struct event_repeats *repeats = table_get(&matcher->repeats, key);

	if (!repeats) {
		repeats = TRY_ALLOC(arena_new(matcher->arena, struct event_repeats));
		TRY(table_add(&matcher->repeats, key, repeats));
	}
	*number = repeats->count++;
	return NULL;
}

static struct error *match_event(struct core_event_matcher *matcher, const struct event *event,
				 struct core_event_sum **sum)
{
	AUTO(text_free) struct text text = { 0 };
	struct event_name name = take_name_apart(event);

	put_subject(&text, name);

	uint64_t kind = kind_key(event, name), subject = subject_key(event, text_string(&text));
	uint64_t repeat;

	TRY(text_error(&text));
	TRY(count_repeat(matcher, hash_add(hash_add(0, subject), kind), &repeat));

	uint64_t key = hash_add(subject, repeat);

	if (kind && (*sum = table_get(&matcher->sums, key))) {
		(*sum)->has_several = true;
		return NULL;
	}
	*sum = TRY_ALLOC(arena_new(matcher->arena, struct core_event_sum));
	(*sum)->first = event;
	if (!kind)
		return NULL;
	(*sum)->name =
		TRY_ALLOC(arena_printf(matcher->arena, "%s%s%.*s", text_string(&text),
				       name.modifiers.size ? ":" : "", SLICE_ARGS(name.modifiers)));
	return table_add(&matcher->sums, key, *sum);
}

struct error *match_across_cores(const struct recording_info *info, struct arena *arena,
				 struct core_event_sum ***sums)
{
	AUTO(matcher_free) struct core_event_matcher matcher = { arena };

	*sums = TRY_ALLOC(arena_array(arena, info->events.count, sizeof(**sums)));
	for (size_t i = 0; i < info->events.count; i++)
		TRY(match_event(&matcher, info->events.items[i], &(*sums)[i]));
	return NULL;
}
