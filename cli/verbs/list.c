#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/common.h"
#include "cli/console.h"
#include "cli/view_output.h"
#include "output/event_listing.h"
#include "probe/marker_list.h"

struct list_flags {
	bool json, names_only, descriptions, long_descriptions, details;
	const char *output, *unit, *cpu_type;
};

#define OPTION(member) offsetof(struct list_flags, member)

static const struct flag flags[] = {
	{ 'j', "json", FLAG_BOOL, OPTION(json), NULL, "print JSON, with all that is known" },
	{ 0, "raw-dump", FLAG_BOOL, OPTION(names_only), NULL, "print only the names, on one line" },
	{ 'd', "desc", FLAG_BOOL, OPTION(descriptions), NULL,
	  "describe the vendor's events (the default)" },
	{ 'v', "long-desc", FLAG_BOOL, OPTION(long_descriptions), NULL,
	  "describe every event in full, with a tracepoint's fields, and list each box of a PMU" },
	{ 0, "details", FLAG_BOOL, OPTION(details), NULL,
	  "show the terms that each name stands for" },
	{ 0, "unit", FLAG_STRING, OPTION(unit), "PMU",
	  "only the events of this PMU; may be a pattern" },
	{ 0, "cputype", FLAG_STRING, OPTION(cpu_type), "KIND",
	  "only the events of this kind of core, such as atom" },
	{ 'o', "output", FLAG_STRING, OPTION(output), "FILE", "write to this file" },
	{ 0 },
};

static const struct {
	const char *words;
	unsigned kinds;
} kind_words[] = {
	{ "hw hardware", KNOWN_BIT(KNOWN_HARDWARE) },
	{ "sw software", KNOWN_BIT(KNOWN_SOFTWARE) | KNOWN_BIT(KNOWN_TOOL) },
	{ "tool", KNOWN_BIT(KNOWN_TOOL) },
	{ "cache hwcache", KNOWN_BIT(KNOWN_CACHE) },
	{ "pmu", KNOWN_BIT(KNOWN_IN_SYSFS) | KNOWN_BIT(KNOWN_TO_VENDOR) },
	{ "pfm", KNOWN_BIT(KNOWN_TO_VENDOR) },
	{ "breakpoint", KNOWN_BIT(KNOWN_BREAKPOINT) },
	{ "probe", KNOWN_BIT(KNOWN_PROBE) },
	{ "tracepoint", KNOWN_BIT(KNOWN_TRACEPOINT) },
};

/* Unlike `pmu`, `pfm` lists the vendor's events also where they cannot be counted. */
static struct error *gather_vendors(struct known_events *known, struct known_query query)
{
	query.includes_unusable = true;
	TRY(known_events_gather(known, &query));
	if (!known->vendor.libpfm.calls)
		return error_new(ERROR_UNSUPPORTED, "the vendor's events need libpfm4; install it");
	if (!known->vendor.pmus.count)
		notify(known->notifier, NOTICE_NOTE, "this libpfm4 has no table for this CPU");
	else if (known->vendor.lacks_counters)
		notify(known->notifier, NOTICE_NOTE,
		       "the kernel offers no hardware counters here, so it counts none of these");
	return NULL;
}

static struct error *gather_matches(struct known_events *known, struct known_query query,
				    const char *word)
{
	/* As in perf, a word with a colon is a whole pattern, and any other is a part of a name. */
	const char *around = strchr(word, ':') ? "" : "*";
	struct slice rest = slice_of(word);
	size_t before = known->list.count;

	query.kinds = KNOWN_NAMES;
	query.pattern = TRY_ALLOC(arena_printf(&known->arena, "%s%s%s", around, word,
					       ends_with(word, ":") ? "*" : around));
	TRY(slice_skip(&rest, "sdt:") ? marker_list_gather(known, rest)
				      : known_events_gather(known, &query));
	if (known->list.count == before)
		notify(known->notifier, NOTICE_NOTE, "no event matches '%s'", word);
	return NULL;
}

static struct error *gather_word(struct known_events *known, struct known_query query,
				 const char *word)
{
	static const char *const remarks[][2] = {
		{ "metric metrics metricgroup metricgroups",
		  "there are no metrics to ask for; `perfsym stat -d` derives the usual figures" },
		{ "sdt",
		  "SDT markers need no registering; `perfsym list sdt:FILE` shows a file's" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(remarks); i++) {
		if (slice_is_among(slice_of(word), remarks[i][0])) {
			notify(known->notifier, NOTICE_NOTE, "%s", remarks[i][1]);
			return NULL;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(kind_words); i++) {
		if (slice_is_among(slice_of(word), kind_words[i].words)) {
			query.kinds = kind_words[i].kinds;
			return streq(word, "pfm") ? gather_vendors(known, query)
						  : known_events_gather(known, &query);
		}
	}
	return gather_matches(known, query, word);
}

static struct error *gather(const struct invocation *invocation, struct known_events *known)
{
	const struct list_flags *given = invocation->options;
	bool wants_all = given->json || given->long_descriptions;
	struct known_query query = { KNOWN_NAMES | KNOWN_FORMS, .pmu = given->unit,
				     .includes_each_box = wants_all, .includes_fields = wants_all };

	if (given->cpu_type && !given->unit)
		query.pmu = TRY_ALLOC(arena_printf(&known->arena, "*%s", given->cpu_type));
	for (char **word = invocation->arguments; *word; word++)
		TRY(gather_word(known, query, *word));
	if (!invocation->argument_count)
		TRY(known_events_gather(known, &query));
	if (!invocation->argument_count && !known->list.count && query.pmu)
		return error_new(ERROR_USAGE, "no PMU called '%s' has events",
				 given->unit ?: given->cpu_type);
	return NULL;
}

static unsigned text_width(bool is_for_terminal)
{
	struct winsize size = { 0 };

	if (is_for_terminal)
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return size.ws_col ?: 80;
}

static void put_listing(struct text *text, const struct known_events *known,
			const struct list_flags *given)
{
	bool is_for_terminal = !given->output && console_is_terminal();
	struct event_listing_options options = { given->descriptions, given->long_descriptions,
						 given->details, text_width(is_for_terminal) };

	if (given->json) {
		event_listing_put_json(text, known);
	} else if (given->names_only) {
		event_listing_put_names(text, known);
	} else if (known->list.count) {
		if (is_for_terminal)
			text_puts(text, "\nList of pre-defined events (to be used in -e):\n\n");
		event_listing_put(text, known, &options);
	}
}

static struct error *run_list(struct invocation *invocation)
{
	const struct list_flags *given = invocation->options;
	AUTO(known_events_free) struct known_events known = { .notifier = console_notifier() };
	AUTO(view_output_close) struct view_output output = { 0 };
	AUTO(text_free) struct text text = { 0 };

	TRY(gather(invocation, &known));
	put_listing(&text, &known, given);
	if (!given->output)
		return text_flush(&text, console_paged_output());
	TRY(view_output_open(given->output, false, &(struct input_paths){ 0 }, &output));
	TRY(text_flush(&text, output.sink));
	return view_output_commit(&output);
}

static const struct verb_example examples[] = {
	{ "perfsym list", "list all that -e takes here" },
	{ "perfsym list sw cache", "list the software events and the cache events" },
	{ "perfsym list -v 'sched:*'", "list the scheduler's tracepoints, with their fields" },
	{ "perfsym list --details l3_miss",
	  "find events by a part of their name, with their codes" },
	{ "perfsym list sdt:libstdc++", "list the SDT markers of a library" },
	{ "perfsym list --json pmu", "hand the PMUs' events to another program" },
	{ 0 },
};

const struct verb list_verb = {
	.name = "list",
	.summary = "list the events of this machine",
	.synopsis = "[KIND|PATTERN|sdt:FILE...]",
	.description =
		"Lists the events that `stat`, `record` and `top` take after -e. A generic event is "
		"listed only if the kernel opens it, and the vendor's events are those that libpfm4 "
		"has for this CPU.\n"
		"A KIND is hw, sw, tool, cache, pmu, pfm, breakpoint, probe or tracepoint, and sdt:FILE "
		"stands for a file's SDT markers. Any other word is a part of a name, in any case and "
		"with the shell's wildcards. With a colon it must match the whole name.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct list_flags),
	.default_options = &(struct list_flags){ .descriptions = true },
	.run = run_list,
};
