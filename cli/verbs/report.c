#include "cli/console.h"
#include "cli/flags/annotation.h"
#include "cli/flags/table.h"
#include "cli/inputs.h"
#include "cli/tui/browser.h"
#include "output/dump/stats.h"
#include "output/dump/tasks.h"
#include "output/table/report_sheet.h"

struct report_verb_options {
	struct table_flags table;
	bool stdio, tui, header, header_only, full_header, stats, tasks;
	enum flag_choice source;
	const char *syntax;
};

#define OPTION(member) offsetof(struct report_verb_options, member)
#define REQUEST(member) OPTION(table.request.member)

static const struct flag flags[] = {
	{ 0, "stdio", FLAG_BOOL, OPTION(stdio), NULL, "print text, even on a terminal" },
	{ 0, "tui", FLAG_BOOL, OPTION(tui), NULL, "open the browser, or fail" },
	{ 's', "sort", FLAG_STRING, REQUEST(sort), "KEYS",
	  "what makes a row (default: comm,dso,sym); +KEYS adds to the default" },
	{ 'F', "fields", FLAG_STRING, REQUEST(fields), "KEYS",
	  "the columns, in order; +KEYS adds to the default" },
	{ 'H', "hierarchy", FLAG_BOOL, REQUEST(hierarchy), NULL,
	  "print an outline, with a level for each key" },
	{ 0, "children", FLAG_CHOICE, OPTION(table.children), NULL,
	  "count a sample for its callers too (the default)" },
	{ 'g', "call-graph", FLAG_OPTIONAL_STRING, OPTION(table.graph), "STYLE",
	  "graph|fractal|flat|folded|none,THRESHOLD,LIMIT,caller|callee,function|address|srcline,"
	  "percent|period|count" },
	{ 0, "callers", FLAG_STRING, REQUEST(callers), "FUNCTION",
	  "show who calls this function and what it calls, by dso,sym or the keys of --sort" },
	{ 'G', "inverted", FLAG_BOOL, OPTION(table.inverted), NULL, "the same as -g caller" },
	{ 'n', "show-nr-samples", FLAG_BOOL, REQUEST(show_samples), NULL,
	  "add a column of sample counts" },
	{ 0, "show-total-period", FLAG_BOOL, REQUEST(show_period), NULL,
	  "add a column of periods" },
	{ 0, "show-cpu-utilization", FLAG_BOOL, REQUEST(show_modes), NULL,
	  "add columns for kernel and user mode" },
	{ 0, "percent-limit", FLAG_STRING, OPTION(table.percent_limit), "PERCENT",
	  "leave out rows and branches under this share" },
	{ 0, "percentage", FLAG_STRING, OPTION(table.percentage), "relative|absolute",
	  "whether 100% is what the filters pass, or all samples (the default)" },
	{ 't', "field-separator", FLAG_STRING, OPTION(table.separator), "TEXT",
	  "put this between columns" },
	{ 0, "csv", FLAG_BOOL, OPTION(table.csv), NULL, "print CSV" },
	{ 0, "json", FLAG_BOOL, OPTION(table.json), NULL, "print JSON" },
	{ 'w', "column-widths", FLAG_STRING, OPTION(table.widths), "WIDTHS",
	  "a width for each column; 0 fits its contents" },
	{ 'p', "parent", FLAG_STRING, REQUEST(parent), "REGEX",
	  "add a column for the caller that matches" },
	{ 'x', "exclude-other", FLAG_BOOL, REQUEST(exclude_other), NULL,
	  "show only samples that have such a caller" },
	{ 0, "ignore-callees", FLAG_STRING, REQUEST(ignore_callees), "REGEX",
	  "charge what matching functions call to them" },
	{ 0, "symbol-filter", FLAG_STRING, REQUEST(zoom.symbol), "TEXT",
	  "show only symbols that contain this" },
	{ 'U', "hide-unresolved", FLAG_BOOL, REQUEST(hide_unresolved), NULL,
	  "drop samples and frames that have no name" },
	{ 'b', "branch-stack", FLAG_CHOICE, OPTION(table.branches), NULL,
	  "count recorded branches in place of samples (the default if there are any)" },
	{ 0, "mem-mode", FLAG_BOOL, REQUEST(selection.is_by_cost), NULL,
	  "weigh samples by their cost, and sort them by the data that they accessed" },
	{ 0, "group", FLAG_CHOICE, OPTION(table.group), NULL, "show the events side by side" },
	{ 0, "skip-empty", FLAG_CHOICE, OPTION(table.skip_empty), NULL,
	  "leave out events without samples (the default)" },
	{ 0, "full-source-path", FLAG_BOOL, REQUEST(style.full_source_paths), NULL,
	  "show source files with their folders" },
	{ 0, "histogram", FLAG_BOOL, OPTION(table.histogram), NULL,
	  "print how each row's periods are spread, such as the lengths of its waits" },
	{ 0, "raw-trace", FLAG_BOOL, REQUEST(style.raw_trace), NULL,
	  "show a tracepoint's fields as numbers, and not as the kernel prints them" },
	{ 0, "time-quantum", FLAG_STRING, REQUEST(time_quantum), "TIME",
	  "the slices of --sort time (default: 100ms)" },
	{ 0, "ns", FLAG_BOOL, REQUEST(style.nanoseconds), NULL, "show their times in nanoseconds" },
	{ 0, "source", FLAG_CHOICE, OPTION(source), NULL,
	  "in the browser, annotate with source (the default)" },
	{ 'M', "disassembler-style", FLAG_STRING, OPTION(syntax), "att|intel",
	  "in the browser, the syntax of x86 code" },
	{ 0, "header", FLAG_BOOL, OPTION(header), NULL, "print the recording's header first" },
	{ 0, "header-only", FLAG_BOOL, OPTION(header_only), NULL, "print only that" },
	{ 'I', "show-info", FLAG_BOOL, OPTION(full_header), NULL,
	  "print the header with the machine's topology" },
	{ 0, "stats", FLAG_BOOL, OPTION(stats), NULL, "count the records of each type" },
	{ 0, "tasks", FLAG_BOOL, OPTION(tasks), NULL, "list the threads, each under its parent" },
	{ 0 },
};

static struct error *print_report(const struct common_options *common,
				  const struct table_plan *plan, struct report_options report,
				  const struct profile *profile, bool has_header)
{
	AUTO(histogram_destroyp) struct histogram *histogram = NULL;
	AUTO(text_free) struct text out = { 0 };
	struct sink *sink = console_paged_output();

	TRY(histogram_build(profile, &plan->histogram, &histogram));
	if (report.form)
		return report_print_sheet(histogram, &report, sink);
	if (!has_header)
		text_puts(&out, "# To display the perf.data header info, please use "
				"--header/--header-only options.\n#\n");
	report_put_preamble(histogram, &common->filter, &report, &out);
	if (!common->quiet)
		TRY(text_flush(&out, sink));
	return report_print(histogram, &report, sink);
}

static struct error *print_headers(struct input_set *inputs, size_t count, bool in_full)
{
	const struct input *input;

	for (size_t i = 0; i < count; i++) {
		TRY(input_set_peek(inputs, i, &input));
		TRY(input_print_header(input, in_full));
	}
	return NULL;
}

static void warn_of_no_samples(const struct merged_profile *merged)
{
	if (merged->recordings.count > 1)
		notify(console_notifier(), NOTICE_WARNING,
		       "the %zu recordings have no samples to report", merged->recordings.count);
	else
		notify(console_notifier(), NOTICE_WARNING, "%s: no samples to report",
		       merged->recordings.items[0].path);
}

static struct error *run(struct invocation *invocation)
{
	const struct report_verb_options *options = invocation->options;
	const struct common_options *common = invocation->common;
	bool has_header = options->header || options->header_only || options->full_header;
	const char *listing = options->stats ? "--stats" : options->tasks ? "--tasks" : NULL;
	struct browser_options browser = { 0 };
	AUTO(input_paths_free) struct input_paths paths = { 0 };
	AUTO(table_plan_free) struct table_plan table = { 0 };
	AUTO(input_set_closep) struct input_set *inputs = NULL;
	AUTO(merged_profile_free) struct merged_profile merged = { 0 };
	struct report_options report;
	const struct input *first;
	bool browses;

	TRY(annotation_flags_parse(options->source, options->syntax, &browser.annotation));
	if (options->stats && options->tasks)
		return error_new(ERROR_USAGE, "--stats and --tasks exclude each other");
	if ((options->table.csv || options->table.json) && (has_header || listing))
		return error_new(
			ERROR_USAGE,
			"the header and %s are text, so they go with neither --csv nor --json",
			listing ?: "--stats");
	TRY(merged_paths(invocation, &paths));
	if (listing && paths.list.count > 1)
		return error_new(ERROR_USAGE, "%s reads one recording, and %zu were named", listing,
				 paths.list.count);
	TRY(common_open_inputs(common, &paths, &inputs));
	if (has_header)
		TRY(print_headers(inputs, paths.list.count, options->full_header));
	if (options->header_only)
		return NULL;
	TRY(input_set_peek(inputs, 0, &first));
	if (options->stats)
		return stats_print(first->stored.reader, NULL, console_paged_output());
	if (options->tasks)
		return tasks_print(reader_source(first->stored.reader), console_paged_output());
	TRY(table_flags_plan(&options->table, common, input_set_traits(inputs), first->info, &table,
			     &report));
	TRY(tui_choose(options->stdio || has_header || table.request.callers ||
			       report_needs_text(&report),
		       options->tui, &browses));
	if (!browses)
		table_plan_for_text(&table);

	struct input_plan plan = { table_session_options(common, &table), .table = &table };

	TRY(input_set_merge(inputs, &plan, &merged));
	input_set_warn(inputs);
	if (!merged.profile->rows.count)
		warn_of_no_samples(&merged);
	if (!browses || !merged.profile->rows.count)
		return print_report(common, &table, report, merged.profile, has_header);
	browser.histogram = table.histogram;
	browser.report = report;
	return tui_browse(merged.profile, &browser);
}

const struct verb report_verb = {
	.name = "report",
	.summary = "show where a recording's samples fell",
	.synopsis = "[FILE...]",
	.description =
		"Groups the samples of a recording by command, object and symbol, or by the keys of "
		"--sort, and shows the busiest first, with their call graphs. Each event has a table. "
		"Several recordings are merged.\n"
		"On a terminal it opens a browser, in which ? lists the keys. Elsewhere, or with "
		"--stdio, it prints the text that perf prints.\n",
	.describe_more = help_put_report_keys,
	.examples =
		(const struct verb_example[]){
			{ "perfsym report", "browse perf.data" },
			{ "perfsym report --stdio --no-children -g none -n",
			  "a flat profile with sample counts" },
			{ "perfsym report --stdio --no-children -g graph,1,callee",
			  "who calls the busy functions" },
			{ "perfsym report --stdio --no-children -g none --sort sym,srcline",
			  "the busy source lines" },
			{ "perfsym report --stdio -g none --event offcpu-time -s state,caller,waker",
			  "where threads waited, and who woke them" },
			{ "perfsym report --stdio --no-children -g none -s typeoff",
			  "the fields that the code waited for" },
			{ "perfsym report --callers malloc -s pid", "who calls malloc, by thread" },
			{ "perfsym report --csv --no-children --hide libpython",
			  "a spreadsheet's table, without the interpreter's frames" },
			{ "perfsym report --stdio recordings/",
			  "one report of a folder of recordings" },
			{ 0 },
		},
	.flags = flags,
	.options_size = sizeof(struct report_verb_options),
	.common_flags = FLAGS_INPUT | FLAGS_MERGE | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES |
			FLAGS_STACKS | FLAGS_SOURCE_TEXT | FLAGS_DUMP | FLAGS_EVENTS,
	.common_help = FLAG_HELP(MERGED_INPUT_HELP),
	.run = run,
};
