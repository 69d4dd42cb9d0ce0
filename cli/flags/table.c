#include "cli/flags/table.h"

#include "base/scan.h"
#include "cli/console.h"
#include "cli/flags/graph.h"

enum {
	WIDEST_COLUMN = 4096
};

struct error *percentage_flag_parse(const char *text, bool *is_relative)
{
	*is_relative = text && streq(text, "relative");
	if (text && !*is_relative && !streq(text, "absolute"))
		return error_new(ERROR_USAGE, "--percentage is relative or absolute, not '%s'",
				 text);
	return NULL;
}

struct error *separator_flag_check(const char *separator)
{
	/* A separator within a name is printed as a dot. */
	if (separator && (!*separator || streq(separator, ".")))
		return error_new(ERROR_USAGE, "--field-separator may be neither empty nor '.'");
	return NULL;
}

static struct error *parse_graph(const struct table_flags *flags,
				 struct table_plan_request *request, double *percent_limit)
{
	enum flag_choice callers_first =
		flags->inverted || request->children ? CHOICE_YES : CHOICE_NO;

	if (flags->percent_limit && !parse_percent(flags->percent_limit, percent_limit))
		return error_new(ERROR_USAGE, "--percent-limit: '%s' is not from 0 to 100",
				 flags->percent_limit);
	request->graph.threshold = flags->percent_limit ? *percent_limit : 0.5;
	TRY(graph_flag_parse(flags->graph ?: "", &request->graph, &callers_first));
	request->insists_on_graph = flags->graph && request->graph.mode != GRAPH_NONE;
	request->callers_first = callers_first != CHOICE_NO;
	return NULL;
}

static struct error *parse_request(const struct table_flags *flags,
				   const struct common_options *common,
				   struct table_plan_request *request)
{
	static const enum table_unit units[] = {
		[CHOICE_DEFAULT] = TABLE_UNIT_AS_RECORDED,
		[CHOICE_NO] = TABLE_UNIT_SAMPLES,
		[CHOICE_YES] = TABLE_UNIT_BRANCHES,
	};
	static const enum event_grouping groupings[] = {
		[CHOICE_DEFAULT] = GROUP_AS_RECORDED,
		[CHOICE_NO] = GROUP_NONE,
		[CHOICE_YES] = GROUP_ALL,
	};

	request->filter = common->filter;
	request->style.full_object_paths = common->verbose > 0;
	request->unit = units[flags->branches];
	request->grouping = groupings[flags->group];
	request->selection = common->selection;
	request->selection.spans = flags->request.selection.spans;
	request->selection.is_by_cost = flags->request.selection.is_by_cost;
	request->children = flags->children ? flags->children == CHOICE_YES
					    : !table_request_is_of_latency(request);
	request->periods = flags->histogram ? DISTRIBUTION_BUCKETS : request->periods;
	request->show_guest_modes = common->guest == CHOICE_YES;
	return percentage_flag_parse(flags->percentage, &request->is_relative);
}

static struct error *parse_widths(struct column_options *columns, const char *list)
{
	for (size_t i = 0; list && *list && i < columns->keys.count; i++) {
		struct slice item = { list, strcspn(list, ",") }, rest = item;
		uint64_t width = 0;

		if (item.size &&
		    (!scan_decimal(&rest, &width) || rest.size || width > WIDEST_COLUMN))
			return error_new(ERROR_USAGE, "--column-widths: '%.*s' is not from 0 to %d",
					 SLICE_ARGS(item), WIDEST_COLUMN);
		columns->widths[i] = (unsigned)width;
		list += item.size + (list[item.size] == ',');
	}
	return NULL;
}

/* Rows for programs have their counts by default, and nothing below or around them. */
static struct error *parse_form(const struct table_flags *flags, struct table_plan_request *request,
				enum sheet_form *form)
{
	TRY(sheet_form_choose(flags->csv, flags->json, flags->separator, form));
	if (!*form)
		return NULL;
	if (request->insists_on_graph || flags->inverted)
		return error_new(ERROR_USAGE,
				 "--csv and --json have no call graphs; use --callers, "
				 "script --json or export");
	if (request->hierarchy || flags->histogram || flags->widths)
		return error_new(
			ERROR_USAGE,
			"--csv and --json go with none of --hierarchy, --histogram and -w");
	request->graph.mode = GRAPH_NONE;
	request->show_samples = request->show_period = true;
	return NULL;
}

struct error *table_flags_plan(const struct table_flags *flags, const struct common_options *common,
			       struct recording_traits traits, const struct recording_info *info,
			       struct table_plan *plan, struct report_options *report)
{
	struct table_plan_request request = flags->request;
	double percent_limit = 0;
	enum sheet_form form;

	TRY(separator_flag_check(flags->separator));
	TRY(parse_request(flags, common, &request));
	TRY(parse_graph(flags, &request, &percent_limit));
	TRY(parse_form(flags, &request, &form));
	if (request.callers && (flags->children == CHOICE_YES || flags->inverted))
		return error_new(ERROR_USAGE, "--callers goes with neither --children nor -G");
	TRY(table_plan_init(plan, &request, traits, info));
	if (request.hierarchy &&
	    (request.fields || flags->separator || !key_list_without_metrics(&plan->columns).count))
		return error_new(ERROR_USAGE,
				 "--hierarchy needs a sort key, and takes neither --fields nor -t");
	*report = (struct report_options){
		.form = form,
		.columns.keys = plan->columns,
		.columns.separator = flags->separator,
		.columns.is_beside_children = plan->shows_children,
		.columns.keeps_empty_events = flags->skip_empty == CHOICE_NO,
		.columns.color = console_wants_color() && !flags->separator,
		.graph = plan->graph,
		.graph_skips_own_name = plan->begins_with_symbol,
		.is_hierarchy = request.hierarchy,
		.has_histograms = flags->histogram,
		.percent_limit = percent_limit,
		.is_by_cost = request.selection.is_by_cost,
		.time_slices = common->filter.times,
		.quiet = common->quiet,
	};
	return parse_widths(&report->columns, flags->widths);
}

struct session_options table_session_options(const struct common_options *common,
					     const struct table_plan *plan)
{
	struct common_options flags = *common;

	flags.filter = plan->session_filter;
	flags.selection = plan->request.selection;
	return common_session_options(&flags, plan->resolve);
}

static void put_keys(struct text *text, const char *opening,
		     bool (*is_listed)(const struct sort_key *key))
{
	const char *separator = opening;

	for (const struct sort_key *key = sort_keys; key->name; key++) {
		if (!is_listed(key))
			continue;
		text_printf(text, "%s%s", separator, key->name);
		if (key->aliases)
			text_printf(text, " (with -F also %s)", key->aliases);
		separator = ", ";
	}
}

static bool is_of_branches(const struct sort_key *key)
{
	return key->needs & KEY_NEEDS_BRANCHES;
}

static bool is_of_samples(const struct sort_key *key)
{
	return !key_is_metric(key) && !is_of_branches(key);
}

void help_put_report_keys(struct text *text)
{
	put_keys(text, "The keys are ", is_of_samples);
	put_keys(text, "; for branches ", is_of_branches);
	put_keys(text, "; and the numbers ", key_is_metric);
	text_puts(text, ". A key may be abbreviated. Any field of a tracepoint is a key too, as "
			"FIELD or EVENT.FIELD, and EVENT.* means all its fields.\n");
}

static bool is_comparable(const struct sort_key *key)
{
	return key->is_comparable;
}

void help_put_diff_keys(struct text *text)
{
	put_keys(text, "The keys of --sort are ", is_comparable);
	text_puts(text, ".\n");
}
