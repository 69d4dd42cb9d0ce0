#include "session/pair_rule.h"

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
	if (!(side->event->attr.sample_type & PERF_SAMPLE_TIME) ||
	    !event_has_every_hit(side->event))
		return error_new(ERROR_BAD_INPUT,
				 "%s: spans need every hit of %s with its time; record with -c 1",
				 info->path, side->event->name);
	return NULL;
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
			       struct pair_rule *rule)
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
		TRY(find_key(info, rule, of_begin, &rule->begin));
		TRY(find_key(info, rule, of_end.size ? of_end : of_begin, &rule->end));
		rule->key_count++;
	}
	return NULL;
}

struct error *pair_rule_find(const struct recording_info *info, enum span_kind kind,
			     const char *text, struct pair_rule *rule)
{
	const struct pair_preset *preset = &presets[kind];
	struct slice rest = slice_of(preset->text ?: text);
	struct slice begin = slice_cut(&rest, ','), end = slice_cut(&rest, ',');

	*rule = (struct pair_rule){ kind, .repeats = preset->repeats };
	if (!begin.size || !end.size)
		return error_new(ERROR_USAGE, "--span takes BEGIN,END[,FIELD...], not '%s'", text);
	TRY(tracepoint_formats_parse(info, &rule->formats));
	TRY(find_side(info, rule, begin, &rule->begin));
	TRY(find_side(info, rule, end, &rule->end));
	if (rule->begin.event == rule->end.event)
		return error_new(ERROR_USAGE, "--span needs two different events");
	TRY(find_keys(info, rest, rule));
	if (!preset->text) {
		/* A function may call itself. */
		rule->repeats = rule->key_count ? BEGIN_REPLACES : BEGIN_NESTS;
		return NULL;
	}
	rule->subject = tracepoint_field_of(&rule->formats, rule->begin.event, preset->subject);
	rule->flags = tracepoint_field_of(&rule->formats, rule->begin.event, preset->flags);
	rule->result = tracepoint_field_of(&rule->formats, rule->end.event, preset->result);
	if (!rule->subject || !rule->result)
		return error_new(ERROR_BAD_INPUT, "%s: its samples of %.*s lack their usual fields",
				 info->path, SLICE_ARGS(rule->subject ? end : begin));
	return NULL;
}

void pair_rule_free(struct pair_rule *rule)
{
	tracepoint_formats_free(&rule->formats);
}
