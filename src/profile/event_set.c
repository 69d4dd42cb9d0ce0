#include "profile/event_set.h"

#include "profile/core_kinds.h"

static struct merged_event *find_by_name(const struct event_set *set, const char *name)
{
	uint64_t hash = hash_string(name);
	struct merged_event *merged;

	table_for_each_match(merged, &set->by_name, hash)
		if (streq(merged->name, name))
			break;
	return merged;
}

/* Whether an event of the recording being added has already matched `merged`. */
static bool is_taken(const struct event_set *set, const struct merged_event *merged)
{
	return merged->last_recording == set->recording_count;
}

static bool keeps_kinds_apart(const struct event_set *set)
{
	return set->wanted && strchr(set->wanted, '/');
}

/*
 * Matches a recording's first event with the set's first if only their spelling differs. perf's
 * default event is cycles, cycles:ppp or cycles:P, depending on the version and the machine.
 */
static struct merged_event *find_respelled(const struct event_set *set, const struct event *event)
{
	bool is_of_cpu = event->attr.type <= PERF_TYPE_SOFTWARE || event_names_core_pmu(event);

	if (!set->list.count || event->index != 0 || !is_of_cpu || keeps_kinds_apart(set))
		return NULL;

	struct merged_event *merged = set->list.items[0];
	const struct perf_event_attr *a = &merged->first.attr, *b = &event->attr;

	if (is_taken(set, merged) || !slices_equal(event_stem(&merged->first), event_stem(event)))
		return NULL;
	return a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel ? merged
											    : NULL;
}

/* Matches by the name without a PMU, so a lone cpu_core/cycles/ meets another file's cycles. */
static struct merged_event *find_by_plain_name(const struct event_set *set, const char *name)
{
	struct merged_event *merged;

	table_for_each_match(merged, &set->by_name, hash_string(name))
		if (!is_taken(set, merged) && streq(merged->plain_name, name))
			break;
	return merged;
}

static struct error *add_new(struct event_set *set, const struct event *event, const char *name,
			     const char *plain_name, struct merged_event **added)
{
	struct merged_event *merged = *added =
		TRY_ALLOC(arena_new(&set->arena, struct merged_event));

	merged->name = TRY_ALLOC(arena_strdup(&set->arena, name));
	merged->plain_name = TRY_ALLOC(arena_strdup(&set->arena, plain_name));
	merged->index = set->list.count;
	merged->first = (struct event){
		.skids = event->skids,
		.attr = event->attr,
		.name = TRY_ALLOC(arena_strdup(&set->arena, event->name)),
		.index = merged->index,
		.is_named = event->is_named,
		.is_derived = event->is_derived,
	};
	if (event->unit)
		merged->first.unit = TRY_ALLOC(arena_strdup(&set->arena, event->unit));
	if (event->group_name)
		merged->first.group_name = TRY_ALLOC(arena_strdup(&set->arena, event->group_name));
	TRY(vec_push(&set->list, merged));
	TRY(table_add(&set->by_name, hash_string(name), merged));
	return streq(name, plain_name) ? NULL
				       : table_add(&set->by_name, hash_string(plain_name), merged);
}

static struct error *match_event(struct event_set *set, const struct event *event, const char *name,
				 const char *plain_name, struct merged_event **match)
{
	struct merged_event *merged = find_by_name(set, name)
		?: find_by_plain_name(set, plain_name) ?: find_respelled(set, event);

	if (merged && is_taken(set, merged)) {
		name = plain_name =
			TRY_ALLOC(arena_printf(&set->arena, "%s #%zu", name, ++merged->repeats));
		merged = find_by_name(set, name);
	}
	if (!merged)
		TRY(add_new(set, event, name, plain_name, &merged));
	if (!streq(merged->name, name))
		merged->name = merged->plain_name;
	merged->last_recording = set->recording_count;
	merged->repeats = 1;
	*match = merged;
	return NULL;
}

struct error *event_set_add(struct event_set *set, const struct recording_info *info,
			    struct merged_event *const **result)
{
	AUTO(arena_free) struct arena scratch = { 0 };
	struct merged_event **matches =
		TRY_ALLOC(arena_array(&set->arena, info->events.count, sizeof(*matches)));
	struct core_event_sum **sums;

	set->recording_count++;
	TRY(match_across_cores(info, &scratch, &sums));
	for (size_t i = 0; i < info->events.count; i++) {
		const struct event *event = info->events.items[i];
		bool is_summed = sums[i]->has_several && !keeps_kinds_apart(set);
		bool has_plain_name =
			is_summed || (event_names_core_pmu(event) && !keeps_kinds_apart(set));
		const char *plain_name = has_plain_name ? sums[i]->name : event->name;

		if (is_summed && event != sums[i]->first)
			matches[i] = matches[sums[i]->first->index];
		else
			TRY(match_event(set, event, is_summed ? plain_name : event->name,
					plain_name, &matches[i]));
		if (!matches[i]->first.leader)
			matches[i]->first.leader = &matches[MIN(event->leader->index, i)]->first;
	}
	*result = matches;
	return NULL;
}

struct error *event_set_choose(const struct event_set *set, const char *name,
			       const struct merged_event **chosen)
{
	AUTO(text_free) struct text sampled = { 0 };

	*chosen = find_by_name(set, name ?: span_kind_name(SPAN_WALL));
	if (*chosen && (*chosen)->total.samples)
		return NULL;
	vec_for_each(each, &set->list) {
		*chosen = *each;
		if (!(*each)->total.samples)
			continue;
		if (!name || event_name_means(name, (*each)->name) ||
		    event_name_means(name, (*each)->plain_name))
			return NULL;
		text_printf(&sampled, "%s%s", sampled.size ? ", " : "", (*each)->name);
	}
	*chosen = NULL;
	TRY(text_error(&sampled));
	if (!sampled.size)
		return error_new(ERROR_NOT_FOUND, "there are no samples, or none pass the filters");
	return error_new(ERROR_NOT_FOUND, "there are no samples of '%s', only of %s", name,
			 text_string(&sampled));
}

struct error *event_set_choose_one(const struct event_set *set, const char *name,
				   const struct notifier *notifier,
				   const struct merged_event **chosen)
{
	TRY(event_set_choose(set, name, chosen));
	if (*chosen && !name && event_set_sampled_count(set) > 1)
		notify(notifier, NOTICE_NOTE, "showing %s, %s of %zu events; --event picks another",
		       (*chosen)->name, is_wall_time(*chosen) ? "one" : "the first",
		       event_set_sampled_count(set));
	return NULL;
}

size_t event_set_sampled_count(const struct event_set *set)
{
	size_t count = 0;

	vec_for_each(each, &set->list)
		count += (*each)->total.samples > 0;
	return count;
}

void event_set_free(struct event_set *set)
{
	vec_free(&set->list);
	table_free(&set->by_name);
	arena_free(&set->arena);
}
