#include "cli/flags/table.h"

#include "base/scan.h"
#include "cli/console.h"
#include "cli/flags/graph.h"
#include "profile/rewrite.h"

#define DEFAULT_PARENT "^sys_|^do_page_fault"
#define BRANCH_SORT "comm,dso_from,symbol_from,symbol_to,cycles"

enum {
	WIDEST_COLUMN = 4096
};

/* What the events of a recording offer. */
struct offer {
	bool stacks, groups, branches, branches_by_default;
};

static struct offer offer_of(const struct recording_info *info)
{
	struct offer offer = { 0 };

	vec_for_each(event, &info->events) {
		const struct perf_event_attr *attr = &(*event)->attr;
		bool has_branches = attr->sample_type & PERF_SAMPLE_BRANCH_STACK;

		offer.stacks |=
			attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
		offer.groups |= (*event)->leader != *event;
		offer.branches |= has_branches;
		offer.branches_by_default |=
			has_branches && !(attr->sample_type & PERF_SAMPLE_STACK_USER) &&
			!(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
	}
	return offer;
}

static bool chosen(enum flag_choice choice, bool otherwise)
{
	return choice == CHOICE_DEFAULT ? otherwise : choice == CHOICE_YES;
}

static enum event_grouping grouping_of(enum flag_choice group, struct offer offer)
{
	if (group == CHOICE_NO)
		return GROUP_NONE;
	return group == CHOICE_YES && !offer.groups ? GROUP_ALL : GROUP_AS_RECORDED;
}

static struct error *compile(regex_t *regex, const char *pattern, const char *flag)
{
	int failure = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
	char reason[128];

	if (!failure)
		return NULL;
	regerror(failure, regex, reason, sizeof(reason));
	return error_new(ERROR_USAGE, "%s '%s': %s", flag, pattern, reason);
}

static struct error *plan_graph(struct table_plan *plan, const struct table_flags *flags,
				struct offer offer)
{
	struct graph_options *graph = &plan->report.graph;
	enum flag_choice callers_first = flags->inverted ? CHOICE_YES : CHOICE_DEFAULT;

	if (flags->percent_limit &&
	    !parse_percent(flags->percent_limit, &plan->report.percent_limit))
		return error_new(ERROR_USAGE, "--percent-limit: '%s' is not from 0 to 100",
				 flags->percent_limit);
	graph->threshold = flags->percent_limit ? plan->report.percent_limit : 0.5;
	TRY(graph_flag_parse(flags->graph ?: "", graph, &callers_first));
	if (flags->graph && graph->mode != GRAPH_NONE && !offer.stacks)
		return error_new(ERROR_USAGE, "-g needs call chains, and none were recorded; "
					      "record with -g or --call-graph dwarf");
	if (!offer.stacks || plan->profile.by_branch)
		graph->mode = GRAPH_NONE;
	plan->histogram.chains = graph->mode != GRAPH_NONE;
	plan->histogram.callers_first = chosen(callers_first, chosen(flags->children, true));
	plan->report.graph_skips_own_name =
		!flags->fields && flags->sort && starts_with(flags->sort, "sym");
	return NULL;
}

/* A list that begins with + adds to the default one. */
static bool replaces_default(const char *list)
{
	return list && *list != '+';
}

static struct error *parse_added(struct field_list *list, const char *names, const char *flag)
{
	return names ? field_list_parse(list, names + (*names == '+'), flag) : NULL;
}

static void add_default_metrics(struct field_list *columns, const struct table_flags *flags,
				bool children, bool guests)
{
	const struct {
		enum field metric;
		bool is_wanted;
	} metrics[] = {
		{ FIELD_CHILDREN, children },
		{ FIELD_OVERHEAD, true },
		{ FIELD_OVERHEAD_SYS, flags->show_modes },
		{ FIELD_OVERHEAD_US, flags->show_modes },
		{ FIELD_OVERHEAD_GUEST_SYS, flags->show_modes && guests },
		{ FIELD_OVERHEAD_GUEST_US, flags->show_modes && guests },
		{ FIELD_SAMPLES, flags->show_samples },
		{ FIELD_PERIOD, flags->show_period },
	};

	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++) {
		if (metrics[i].is_wanted)
			field_list_add(columns, metrics[i].metric);
	}
}

/* As in perf, whatever sorts is shown, and whatever is shown sorts. */
static struct error *plan_fields(struct table_plan *plan, const struct table_flags *flags,
				 const char *default_sort)
{
	struct field_list *order = &plan->histogram.order, *columns = &plan->report.columns.fields;
	bool has_own_fields = replaces_default(flags->fields), children = plan->histogram.children;
	struct field_list keys = { 0 };

	if (flags->sort ? !replaces_default(flags->sort) : !has_own_fields)
		TRY(field_list_parse(&keys, default_sort, "--sort"));
	TRY(parse_added(&keys, flags->sort, "--sort"));
	if (flags->parent)
		field_list_add(&keys, FIELD_PARENT);
	if (!has_own_fields) {
		if (children && !field_list_has(&keys, FIELD_CHILDREN))
			field_list_add(order, FIELD_CHILDREN);
		if (!field_list_has(&keys, FIELD_OVERHEAD))
			field_list_add(order, FIELD_OVERHEAD);
		add_default_metrics(columns, flags, children, plan->common.guest == CHOICE_YES);
		plan->report.columns.calls_overhead_self = children;
	}
	field_list_add_all(order, &keys);
	TRY(parse_added(columns, flags->fields, "--fields"));
	field_list_add_all(columns, order);
	field_list_add_all(order, columns);
	if (flags->hierarchy && (flags->fields || flags->separator || !field_list_has_key(order)))
		return error_new(ERROR_USAGE,
				 "--hierarchy needs a sort key, and takes neither --fields nor -t");
	return columns->count ? NULL : error_new(ERROR_USAGE, "--fields names no column");
}

static struct error *plan_widths(struct column_options *columns, const char *list)
{
	for (size_t i = 0; list && *list && i < columns->fields.count; i++) {
		struct slice item = { list, strcspn(list, ",") }, rest = item;
		uint64_t width = 0;

		if (item.size &&
		    (!scan_decimal(&rest, &width) || rest.size || width > WIDEST_COLUMN))
			return error_new(ERROR_USAGE, "--column-widths: '%.*s' is not from 0 to %d",
					 SLICE_ARGS(item), WIDEST_COLUMN);
		columns->widths[columns->fields.items[i]] = (unsigned)width;
		list += item.size + (list[item.size] == ',');
	}
	return NULL;
}

static struct error *parse_quantum(const char *text, uint64_t *nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	char *unit;
	double number = strtod(text, &unit);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (streq(*unit ? unit : "ns", units[i]) && number >= 1 && number < 0x1p63) {
			*nanoseconds = (uint64_t)number;
			return NULL;
		}
		number *= 1000;
	}
	return error_new(ERROR_USAGE, "--time-quantum: '%s' is not a time such as 10ms", text);
}

static struct error *plan_needs(struct table_plan *plan, const struct table_flags *flags,
				struct offer offer)
{
	const struct field_list *order = &plan->histogram.order;
	bool shows_stacks = plan->histogram.children || plan->histogram.chains;

	for (size_t i = 0; i < order->count; i++) {
		const struct field_info *field = &field_infos[order->items[i]];

		if (field->kind == KIND_BRANCH && !plan->profile.by_branch)
			return error_new(ERROR_USAGE, "the key %s needs branch records and -b",
					 field->name);
		plan->resolve.lines |= field->needs_lines;
	}
	if (field_list_has(order, FIELD_PARENT) || flags->exclude_other) {
		if (!offer.stacks)
			return error_new(ERROR_USAGE, "a parent needs call chains, and none were "
						      "recorded; record with -g");
		TRY(compile(&plan->parent, flags->parent ?: DEFAULT_PARENT, "--parent"));
		plan->histogram.parent = &plan->parent;
	}
	if (flags->ignore_callees) {
		TRY(compile(&plan->ignore_callees, flags->ignore_callees, "--ignore-callees"));
		plan->ignores_callees = true;
	}
	plan->resolve.lines |=
		plan->histogram.chains && plan->report.graph.key != GRAPH_BY_FUNCTION;
	plan->resolve.stacks = shows_stacks || plan->histogram.parent || plan->ignores_callees;
	plan->resolve.inlines = shows_stacks;
	plan->resolve.branches = plan->profile.by_branch;
	plan->profile.by_cpu = field_list_has(order, FIELD_CPU);
	plan->labels.by_trace = field_list_has(order, FIELD_TRACE);
	if (field_list_has(order, FIELD_TIME))
		TRY(parse_quantum(flags->time_quantum ?: "100ms", &plan->labels.time_quantum));
	return NULL;
}

struct error *take_hiding_filter(struct filter_options *given, const struct recording_info *info,
				 struct filter **filter)
{
	struct filter_options hiding = {
		.comms = TAKE(given->comms),
		.objects = TAKE(given->objects),
		.symbols = TAKE(given->symbols),
		.pids = TAKE(given->pids),
		.tids = TAKE(given->tids),
	};

	return filter_create(&hiding, info, filter);
}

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

static struct error *plan_filter(struct table_plan *plan, const char *percentage,
				 const struct recording_info *info)
{
	struct filter_options *given = &plan->common.filter;

	plan->filters_threads = given->pids || given->tids;
	plan->report.time_slices = given->times;
	TRY(percentage_flag_parse(percentage, &plan->histogram.is_relative));
	TRY(take_hiding_filter(given, info, &plan->filter));
	plan->histogram.filter = plan->filter;
	return NULL;
}

struct error *table_plan_init(struct table_plan *plan, const struct table_flags *flags,
			      const char *default_sort, const struct common_options *common,
			      const struct recording_info *info)
{
	struct offer offer = offer_of(info);
	bool by_branch = chosen(flags->branches, offer.branches_by_default);

	if (by_branch && !offer.branches)
		return error_new(ERROR_USAGE,
				 "-b needs branch records, and none were recorded; record with -b");
	TRY(separator_flag_check(flags->separator));
	*plan = (struct table_plan){
		.profile.by_branch = by_branch,
		.common = *common,
		.hides_unresolved = flags->hide_unresolved,
	};
	plan->histogram = (struct histogram_options){
		.style.full_object_paths = common->verbose > 0,
		.style.full_source_paths = flags->full_source_paths,
		.style.nanoseconds = flags->nanoseconds,
		.grouping = grouping_of(flags->group, offer),
		.children = chosen(flags->children, true) && offer.stacks && !by_branch &&
			    !flags->hierarchy,
		.needs_parent = flags->exclude_other,
		.zoom.symbol = flags->symbol_filter,
	};
	plan->report = (struct report_options){
		.columns.separator = flags->separator,
		.columns.keeps_empty_events = flags->skip_empty == CHOICE_NO,
		.columns.color = console_wants_color() && !flags->separator,
		.is_hierarchy = flags->hierarchy,
		.quiet = common->quiet,
	};
	TRY(plan_graph(plan, flags, offer));
	TRY(plan_fields(plan, flags, by_branch ? BRANCH_SORT : default_sort));
	TRY(plan_widths(&plan->report.columns, flags->widths));
	TRY(plan_needs(plan, flags, offer));
	return plan_filter(plan, flags->percentage, info);
}

void table_plan_free(struct table_plan *plan)
{
	if (plan->histogram.parent)
		regfree(&plan->parent);
	if (plan->ignores_callees)
		regfree(&plan->ignore_callees);
	if (plan->filter)
		filter_destroy(plan->filter);
	*plan = (struct table_plan){ 0 };
}

bool table_plan_needs_text(const struct table_plan *plan)
{
	enum graph_mode mode = plan->report.graph.mode;

	return plan->report.columns.separator || plan->report.is_hierarchy || mode == GRAPH_FLAT ||
	       mode == GRAPH_FOLDED;
}

void table_plan_for_text(struct table_plan *plan)
{
	const struct field_list *order = &plan->histogram.order;
	bool shows_addresses = plan->profile.by_branch;

	for (size_t i = 0; i < order->count; i++)
		shows_addresses |= field_infos[order->items[i]].kind == KIND_FRAME;
	plan->resolve.merges_addresses = !shows_addresses;
	plan->profile.merges_threads = !plan->filters_threads &&
				       !field_list_has(order, FIELD_PID) &&
				       !field_list_has(order, FIELD_TGID);
}

struct error *table_plan_finish(const struct table_plan *plan, struct profile *profile)
{
	TRY(profile_finish(profile));
	if (plan->hides_unresolved)
		TRY(profile_hide_unresolved(profile));
	return plan->ignores_callees ? profile_ignore_callees(profile, &plan->ignore_callees)
				     : NULL;
}

struct error *table_plan_collect(const struct table_plan *plan, struct session *session,
				 struct labeler *labeler, struct profile **collected)
{
	AUTO(profile_destroyp) struct profile *profile = NULL;
	struct profile_options options = plan->profile;

	options.labeler = labeler;
	TRY(profile_create(session, &options, &profile));
	TRY(profile_count(profile));
	TRY(table_plan_finish(plan, profile));
	*collected = TAKE(profile);
	return NULL;
}
