#include <ctype.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/scan.h"
#include "cli/console.h"
#include "cli/flags/annotation.h"
#include "cli/flags/capture.h"
#include "cli/live_feed.h"
#include "cli/process/probes.h"
#include "cli/tui/browser.h"

enum {
	DEFAULT_ENTRIES = 20,
	HEADING_LINES = 12, /* of text, with the blank ones after it */
	LONGEST_DELAY = 3600,
};

struct top_verb_options {
	struct table_flags table;
	struct capture_flags capture;
	const char *delay, *syntax;
	unsigned entries, intervals;
	bool stdio, tui, zero;
	enum flag_choice source;
};

#define OPTION(member) offsetof(struct top_verb_options, member)
#define REQUEST(member) OPTION(table.request.member)
#define CAPTURE(member) OPTION(capture.member)

static const struct flag flags[] = {
	{ 'a', "all-cpus", FLAG_BOOL, CAPTURE(options.target.all_cpus), NULL,
	  "watch the whole machine (the default)" },
	{ 'p', "pid", FLAG_STRING, CAPTURE(options.target.pids), "PIDS", "watch these processes" },
	{ 't', "tid", FLAG_STRING, CAPTURE(options.target.tids), "TIDS", "watch these threads" },
	{ 'u', "uid", FLAG_STRING, CAPTURE(options.target.user), "USER",
	  "watch the processes of a user" },
	{ 0, "with-children", FLAG_BOOL, CAPTURE(options.target.with_children), NULL,
	  "with -p or -u, also the children that run already, and theirs" },
	{ 'G', "cgroup", FLAG_STEP_WITH_VALUE, CAPTURE(events), "CGROUPS",
	  "watch one cgroup, or one for each event in turn" },
	{ 'C', "cpu", FLAG_STRING, CAPTURE(options.target.cpus), "CPUS", "watch these CPUs" },
	{ 'i', "no-inherit", FLAG_BOOL, CAPTURE(options.no_inherit), NULL,
	  "leave out the target's new threads and children" },
	{ 'e', "event", FLAG_STEP_WITH_VALUE, CAPTURE(events), "EVENT",
	  "what to sample, as for record; or offcpu-time or wall-time" },
	{ 0, "filter", FLAG_STEP_WITH_VALUE, CAPTURE(events), "EXPRESSION",
	  "only hits of the tracepoints just named whose fields fit" },
	{ 'F', "freq", FLAG_STRING, CAPTURE(sample.frequency), "HZ", "samples a second, or max" },
	{ 'c', "count", FLAG_STRING, CAPTURE(sample.period), "N", "sample every N events" },
	{ 'm', "mmap-pages", FLAG_STRING, CAPTURE(ring_size), "SIZE", "each CPU's ring buffer" },
	{ 'g', NULL, FLAG_BOOL, CAPTURE(sample.frame_pointers), NULL,
	  "show call graphs, by frame pointers" },
	{ 0, "call-graph", FLAG_STRING, CAPTURE(sample.call_graph), "METHOD[,STYLE]",
	  "fp or dwarf[,SIZE], then a style as for report -g" },
	{ 0, "children", FLAG_CHOICE, OPTION(table.children), NULL,
	  "count a sample for its callers too (the default)" },
	{ 'd', "delay", FLAG_STRING, OPTION(delay), "SECONDS",
	  "time between updates (default: 2)" },
	{ 'z', "zero", FLAG_BOOL, OPTION(zero), NULL, "show only the last interval" },
	{ 'E', "entries", FLAG_NUMBER, OPTION(entries), "N", "show at most this many rows" },
	{ 0, "stdio", FLAG_BOOL, OPTION(stdio), NULL, "print text, even on a terminal" },
	{ 0, "tui", FLAG_BOOL, OPTION(tui), NULL, "open the browser, or fail" },
	{ 0, "intervals", FLAG_NUMBER, OPTION(intervals), "N",
	  "print this many tables as text, and exit" },
	{ 's', "sort", FLAG_STRING, REQUEST(sort), "KEYS",
	  "what makes a row (default: dso,sym), as for report" },
	{ 'H', "hierarchy", FLAG_BOOL, REQUEST(hierarchy), NULL,
	  "print an outline, with a level for each key" },
	{ 0, "fields", FLAG_STRING, REQUEST(fields), "KEYS", "the columns, as for report" },
	{ 'n', "show-nr-samples", FLAG_BOOL, REQUEST(show_samples), NULL,
	  "add a column of sample counts" },
	{ 0, "show-total-period", FLAG_BOOL, REQUEST(show_period), NULL,
	  "add a column of periods" },
	{ 'w', "column-widths", FLAG_STRING, OPTION(table.widths), "WIDTHS",
	  "a width for each column; 0 fits its contents" },
	{ 0, "percent-limit", FLAG_STRING, OPTION(table.percent_limit), "PERCENT",
	  "leave out rows and branches under this share" },
	{ 0, "percentage", FLAG_STRING, OPTION(table.percentage), "relative|absolute",
	  "whether 100% is what the filters pass, or all samples (the default)" },
	{ 0, "ignore-callees", FLAG_STRING, REQUEST(ignore_callees), "REGEX",
	  "charge what matching functions call to them" },
	{ 0, "group", FLAG_CHOICE, OPTION(table.group), NULL, "show the events side by side" },
	{ 'K', "hide_kernel_symbols", FLAG_BOOL, REQUEST(zoom.no_kernel), NULL,
	  "hide kernel code" },
	{ 'U', "hide_user_symbols", FLAG_BOOL, REQUEST(zoom.no_user), NULL, "hide user code" },
	{ 0, "exclude-perf", FLAG_STEP, CAPTURE(events), NULL, "leave out top's own hits of them" },
	{ 0, "raw-trace", FLAG_BOOL, REQUEST(style.raw_trace), NULL,
	  "show a tracepoint's fields as numbers" },
	{ 0, "source", FLAG_CHOICE, OPTION(source), NULL, "annotate with source (the default)" },
	{ 'M', "disassembler-style", FLAG_STRING, OPTION(syntax), "att|intel",
	  "the syntax of x86 code" },
	{ 0 },
};

/* "dwarf,4096,graph,caller" is a method, its size and then a style. Each may be left out. */
static size_t method_length(const char *call_graph)
{
	size_t length = strcspn(call_graph, ",");

	if (!slice_is_among((struct slice){ call_graph, length }, "fp dwarf lbr"))
		return 0;
	if (call_graph[length] && isdigit((unsigned char)call_graph[length + 1]))
		length += 1 + strcspn(call_graph + length + 1, ",");
	return length;
}

/* A thread's time is not sampled, but derived from the events of --off-cpu. */
static struct error *plan_waits(struct capture_flags *given, struct common_options *common,
				struct table_flags *table)
{
	vec_for_each(step, &given->events.list) {
		if (!streq(step->name, "event") ||
		    !(SPAN_BIT(span_kind_called(step->value)) & SPANS_OF_THREAD_TIME))
			continue;
		if (given->events.list.count > 1)
			return error_new(ERROR_USAGE,
					 "%s goes with no other event or filter, nor with -G",
					 step->value);
		common->selection.event = step->value;
		given->events.list.count = 0;
		given->options.off_cpu = true;
		table->graph = table->graph ?: given->sample.frame_pointers ? NULL : "none";
	}
	return NULL;
}

static struct error *plan_capture(struct capture_flags given, struct common_options *common,
				  struct capture_options *capture, struct table_flags *table)
{
	AUTO_FREE char *method = NULL;

	if (given.sample.call_graph) {
		size_t length = method_length(given.sample.call_graph);

		method = TRY_ALLOC(strndup(given.sample.call_graph, length));
		table->graph = given.sample.call_graph + length;
		given.sample.call_graph = length ? method : "fp";
	}
	TRY(plan_waits(&given, common, table));
	TRY(capture_flags_parse(&given, false, capture));
	capture->sample_cpu = true;
	capture->guest = common->guest == CHOICE_YES;
	capture->no_host = common->host == CHOICE_NO;
	capture->guestmount = common->search.guestmount;
	capture->guest_kallsyms = common->search.guest.kallsyms;
	capture->guest_modules = common->search.guest.modules;
	return NULL;
}

static struct error *parse_delay(const char *text, uint64_t *milliseconds)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= 0.1 && seconds <= LONGEST_DELAY))
		return error_new(ERROR_USAGE, "--delay: '%s' is not from 0.1 to %d seconds", text,
				 LONGEST_DELAY);
	*milliseconds = (uint64_t)(seconds * 1000);
	return NULL;
}

static size_t entries_that_fit(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_row)
		return DEFAULT_ENTRIES;
	return (size_t)MAX(size.ws_row - HEADING_LINES, 1);
}

/* Columns are as wide as their longest entry, which should be one that is shown. */
static void keep_first_entries(struct histogram *histogram, size_t count)
{
	vec_for_each(table, &histogram->tables)
		table->entries.count = MIN(table->entries.count, count);
}

static struct error *print_interval(struct profile_feed *feed, const struct table_plan *plan,
				    struct report_options report)
{
	AUTO(histogram_destroyp) struct histogram *histogram = NULL;
	AUTO(text_free) struct text out = { 0 };
	const struct profile *profile;

	while (!feed->has_news)
		TRY(feed->wait(feed, -1));
	TRY(feed->take(feed, true, &profile));
	TRY(histogram_build(profile, &plan->histogram, &histogram));
	report.max_entries = report.max_entries ?: entries_that_fit();
	if (!report.is_hierarchy)
		keep_first_entries(histogram, report.max_entries);
	if (!report.quiet) {
		text_puts(&out, "# top: ");
		feed->describe(feed, &out);
		text_puts(&out, "\n#\n");
	}
	TRY(text_flush(&out, console_output()));
	return report_print(histogram, &report, console_output());
}

static struct error *print_intervals(struct profile_feed *feed, const struct table_plan *plan,
				     const struct report_options *report, uint64_t count)
{
	while (count-- && !feed->has_ended)
		TRY(print_interval(feed, plan, *report));
	return NULL;
}

static struct error *run(struct invocation *invocation)
{
	const struct top_verb_options *options = invocation->options;
	struct table_flags table = options->table;
	struct browser_options browser = { .enter_annotates = true };
	AUTO(capture_options_free) struct capture_options capture = { 0 };
	AUTO(table_plan_free) struct table_plan plan = { 0 };
	AUTO(live_feed_close) struct live_feed live = { 0 };
	struct probe_setup probes;
	struct report_options report;
	const struct profile *profile;
	uint64_t interval_ms = 0;
	bool browses;

	TRY(annotation_flags_parse(options->source, options->syntax, &browser.annotation));
	TRY(parse_delay(options->delay ?: "2", &interval_ms));
	TRY(plan_capture(options->capture, invocation->common, &capture, &table));
	TRY(probes_prepare(&probes, invocation->common, NULL, &capture));
	raise_descriptor_limit();
	TRY(live_feed_open(&live, &capture));
	table.request.purpose = TABLE_LIVE;

	const struct recording_info *info = live_source(live.live)->info;

	TRY(table_flags_plan(&table, invocation->common, recording_traits_of(info), info, &plan,
			     &report));
	report.max_entries = options->entries;
	live.feed.forgets = options->zero;
	TRY(tui_choose(options->stdio || options->intervals || report_needs_text(&report),
		       options->tui, &browses));
	if (!browses)
		table_plan_for_text(&plan);
	TRY(live_feed_start(&live, invocation->common, &plan, interval_ms));
	if (!browses)
		return print_intervals(&live.feed, &plan, &report,
				       options->intervals ?: UINT64_MAX);
	browser.histogram = plan.histogram;
	browser.report = report;
	browser.feed = &live.feed;
	TRY(live.feed.take(&live.feed, false, &profile));
	return tui_browse(profile, &browser);
}

const struct verb top_verb = {
	.name = "top",
	.summary = "watch the busiest functions live",
	.description =
		"Samples the machine, or some processes, and shows the busiest functions as they run. "
		"An eighth of the older samples is forgotten at each update.\n"
		"On a terminal it opens the browser of report, in which Enter annotates a function "
		"live and ? lists the keys. Kernel code is read from /proc/kcore, so no vmlinux is "
		"needed. Elsewhere, or with --stdio, it prints a table at each update.\n",
	.examples =
		(const struct verb_example[]){
			{ "perfsym top", "the whole machine" },
			{ "perfsym top -g -p 1234", "one process, with call graphs" },
			{ "perfsym top -e wall-time -p 1234",
			  "where its threads run, and where they wait" },
			{ "perfsym top --sort comm,dso --intervals 1", "one table, for a script" },
			{ 0 },
		},
	.flags = flags,
	.options_size = sizeof(struct top_verb_options),
	.common_flags = FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES | FLAGS_STACKS |
			FLAGS_SOURCE_TEXT | FLAGS_EVENTS,
	.run = run,
};
