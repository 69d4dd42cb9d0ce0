#include "session/pair_rule.h"

#include "base/limits.h"
#include "capture/probe_event.h"
#include "session/selection.h"

static const struct pair_preset {
	const char *text; /* as for --span */
	enum repeated_begin repeats;
	const char *subject, *flags, *result;
	const char *recorder;
} presets[SPAN_KIND_COUNT] = {
	/* A mutex begins once to spin, and again to sleep. */
	[SPAN_LOCK] = { "lock:contention_begin,lock:contention_end,tid,lock_addr", BEGIN_CONTINUES,
			"lock_addr", "flags", "ret", "lock record" },
	[SPAN_SYSCALL] = { "raw_syscalls:sys_enter,raw_syscalls:sys_exit", BEGIN_REPLACES, "id", "",
			   "ret", "trace record" },
	[SPAN_BLOCK] = { "block:block_rq_issue,block:block_rq_complete,dev,sector", BEGIN_REPLACES,
			 "dev", "", "error", "block record" },
};

/* A tracepoint's system may be left out. */
static bool is_named(const struct event *event, const char *name)
{
	const char *colon = strchr(event->name, ':');

	return event_name_means(name, event->name) ||
	       (colon && event->attr.type == PERF_TYPE_TRACEPOINT &&
		event_name_means(name, colon + 1));
}

static struct error *check_every_hit(const struct recording_info *info, const struct event *event)
{
	if (event->attr.sample_type & PERF_SAMPLE_TIME && event_has_every_hit(event))
		return NULL;
	return error_new(ERROR_BAD_INPUT,
			 "%s: spans need every hit of %s with its time; record with -c 1",
			 info->path, event->name);
}

static struct error *find_side(const struct recording_info *info, const struct pair_rule *rule,
			       struct slice name, struct pair_side *side)
{
	AUTO_FREE char *wanted = TRY_ALLOC(strndup(name.data, name.size));

	vec_for_each(each, &info->events) {
		if (!is_named(*each, wanted))
			continue;
		if (side->event && !streq(side->event->name, (*each)->name))
			return error_new(ERROR_USAGE, "--span: '%s' could be %s or %s", wanted,
					 side->event->name, (*each)->name);
		side->event = side->event ?: *each;
	}
	if (!side->event && rule->kind != SPAN_PAIR)
		return error_new(ERROR_NOT_FOUND, "%s has no event %s; record with `perfsym %s`",
				 info->path, wanted, presets[rule->kind].recorder);
	if (!side->event)
		return error_new(ERROR_NOT_FOUND, "--span: %s has no event '%s'", info->path,
				 wanted);
	return check_every_hit(info, side->event);
}

static struct error *find_key(const struct recording_info *info, const struct pair_rule *rule,
			      struct slice name, struct pair_side *side)
{
	AUTO_FREE char *wanted = TRY_ALLOC(strndup(name.data, name.size));

	side->keys[rule->key_count] = tracepoint_field_of(&rule->formats, side->event, wanted);
	if (side->keys[rule->key_count])
		return NULL;
	return error_new(ERROR_NOT_FOUND,
			 "%s: its samples of %s have no field '%s' to pair them by", info->path,
			 side->event->name, wanted);
}

static struct error *find_keys(const struct recording_info *info, struct slice list,
			       struct pair_rule *rule, struct event_pair *pair)
{
	rule->is_by_thread = !list.size;
	while (list.size) {
		struct slice of_end = slice_cut(&list, ','), of_begin = slice_cut(&of_end, '=');

		if (slice_is(of_begin, "tid") && !of_end.size) {
			rule->is_by_thread = true;
			continue;
		}
		if (rule->key_count == PAIR_KEY_FIELDS)
			return error_new(ERROR_USAGE, "--span pairs by at most %d fields",
					 PAIR_KEY_FIELDS);
		TRY(find_key(info, rule, of_begin, &pair->begin));
		TRY(find_key(info, rule, of_end.size ? of_end : of_begin, &pair->end));
		rule->key_count++;
	}
	return NULL;
}

static bool is_call_and_return(const struct event_pair *pair)
{
	struct probe_text entry, exit;

	return probe_text_scan(slice_of(pair->begin.event->name), &entry) &&
	       probe_text_scan(slice_of(pair->end.event->name), &exit) &&
	       probe_texts_pair(&entry, &exit);
}

/*
 * A return belongs to the call that had the same stack pointer. The latest open call may be
 * another: one that was left by longjmp or an exception, is on another stack, or was inlined.
 */
static void pair_by_stack(const struct recording_info *info, struct event_pair *pair)
{
	const struct perf_event_attr *begin = &pair->begin.event->attr,
				     *end = &pair->end.event->attr;
	unsigned number = probe_stack_register(info->arch);

	if (!(begin->sample_type & end->sample_type & PERF_SAMPLE_REGS_INTR) ||
	    !((begin->sample_regs_intr & end->sample_regs_intr) >> number & 1))
		return;
	pair->begin.stack_register = pair->end.stack_register = number;
	pair->end.follows_pop = arch_is_x86(info->arch) && end->config & PROBE_CONFIG_RETURN;
}

static bool is_paired(const struct pair_rule *rule, const struct event_pair *pair)
{
	vec_for_each(known, &rule->pairs)
		if (streq(known->begin.event->name, pair->begin.event->name) ||
		    known->end.event == pair->end.event)
			return true;
	return false;
}

static struct error *add_call(const struct recording_info *info, const struct event *begin,
			      struct pair_rule *rule)
{
	vec_for_each(end, &info->events) {
		struct event_pair pair = { { begin }, { *end } };

		if (!is_call_and_return(&pair) || is_paired(rule, &pair))
			continue;
		TRY(check_every_hit(info, begin));
		TRY(check_every_hit(info, *end));
		pair_by_stack(info, &pair);
		return vec_push(&rule->pairs, pair);
	}
	return NULL;
}

static struct error *find_calls(const struct recording_info *info, struct pair_rule *rule)
{
	size_t probe_count = 0;

	*rule = (struct pair_rule){ SPAN_CALL, .is_by_thread = true, .repeats = BEGIN_NESTS };
	vec_for_each(event, &info->events) {
		struct probe_text probe;

		if (!probe_text_scan(slice_of((*event)->name), &probe) || probe.is_return)
			continue;
		if (++probe_count > LIMIT_TIMED_FUNCTIONS)
			return error_new(ERROR_LIMIT, "%s: more probes than the limit of %d",
					 info->path, LIMIT_TIMED_FUNCTIONS);
		TRY(add_call(info, *event, rule));
	}
	return rule->pairs.count
		       ? NULL
		       : error_new(
				 ERROR_NOT_FOUND,
				 "%s has no probes on both the calls and the returns of a function; "
				 "record -e uprobe:PATH:FUNCTION,uretprobe:PATH:FUNCTION",
				 info->path);
}

/* A probe's name may hold commas. */
static struct slice cut_event_name(struct slice *list)
{
	const char *start = list->data;
	struct probe_text probe;

	if (probe_text_scan(*list, &probe))
		*list = slice_between(slice_end(probe.whole), slice_end(*list));
	return slice_between(start, slice_end(slice_cut(list, ',')));
}

struct error *pair_rule_find(const struct recording_info *info, enum span_kind kind,
			     const char *text, struct pair_rule *rule)
{
	if (kind == SPAN_CALL)
		return find_calls(info, rule);

	const struct pair_preset *preset = &presets[kind];
	struct slice rest = slice_of(preset->text ?: text);
	struct slice begin = cut_event_name(&rest), end = cut_event_name(&rest);

	*rule = (struct pair_rule){ kind, .repeats = preset->repeats };
	if (!begin.size || !end.size)
		return error_new(ERROR_USAGE, "--span takes BEGIN,END[,FIELD...], not '%s'", text);
	TRY(tracepoint_formats_parse(info, &rule->formats));
	TRY(vec_resize(&rule->pairs, 1));

	struct event_pair *pair = rule->pairs.items;

	TRY(find_side(info, rule, begin, &pair->begin));
	TRY(find_side(info, rule, end, &pair->end));
	if (pair->begin.event == pair->end.event)
		return error_new(ERROR_USAGE, "--span needs two different events");
	TRY(find_keys(info, rest, rule, pair));
	if (is_call_and_return(pair))
		pair_by_stack(info, pair);
	if (!preset->text) {
		/* A function may call itself. */
		rule->repeats = rule->key_count ? BEGIN_REPLACES : BEGIN_NESTS;
		return NULL;
	}
	rule->subject = tracepoint_field_of(&rule->formats, pair->begin.event, preset->subject);
	rule->flags = tracepoint_field_of(&rule->formats, pair->begin.event, preset->flags);
	rule->result = tracepoint_field_of(&rule->formats, pair->end.event, preset->result);
	if (!rule->subject || !rule->result)
		return error_new(ERROR_BAD_INPUT, "%s: its samples of %.*s lack their usual fields",
				 info->path, SLICE_ARGS(rule->subject ? end : begin));
	return NULL;
}

void pair_rule_free(struct pair_rule *rule)
{
	vec_free(&rule->pairs);
	tracepoint_formats_free(&rule->formats);
}
