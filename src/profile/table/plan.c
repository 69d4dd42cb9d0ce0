#include "profile/table/plan.h"

#include "profile/rewrite.h"

#define NO_DATA "and none were recorded; record with -d"
#define DEFAULT_PARENT "^sys_|^do_page_fault"

static enum span_kind span_kind_of(const struct table_plan_request *request)
{
	unsigned spans = selection_spans(&request->selection);

	return spans ? (enum span_kind)__builtin_ctz(spans) : SPAN_NONE;
}

static const char *default_sort(const struct table_plan *plan)
{
	/* The innermost function of a span is the scheduler's, or a lock's, or the tracepoint's. */
	static const char *const of_spans[SPAN_KIND_COUNT] = {
		[SPAN_OFF_CPU] = "comm,state,caller",
		[SPAN_WALL] = "comm,state,caller",
		[SPAN_DELAY] = "comm",
		[SPAN_RUN] = "comm",
		[SPAN_RUNTIME] = "comm",
		[SPAN_LOCK] = "lock_type,caller",
		[SPAN_SYSCALL] = "comm,syscall",
		[SPAN_BLOCK] = "device,comm",
		[SPAN_CALL] = "comm,symbol",
		[SPAN_PAIR] = "comm,symbol",
	};
	const struct table_plan_request *request = &plan->request;

	if (request->callers)
		return "dso,symbol";
	if (plan->profile.by_branch)
		return "comm,dso_from,symbol_from,symbol_to,cycles";
	if (request->selection.is_by_cost)
		return "local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,"
		       "local_ins_lat,local_p_stage_cyc";
	if (span_kind_of(request))
		return of_spans[span_kind_of(request)];
	if (request->purpose != TABLE_OF_RECORDING)
		return "dso,symbol";
	if (!plan->traits.has_only_tracepoints || request->selection.weight)
		return "comm,dso,symbol";
	return request->style.raw_trace ? "trace_fields" : "trace";
}

static bool replaces_default(const char *list)
{
	return list && *list != '+';
}

bool table_request_is_of_latency(const struct table_plan_request *request)
{
	enum span_kind kind = span_kind_of(request);

	return kind && !(SPAN_BIT(kind) & SPANS_OF_THREAD_TIME && replaces_default(request->sort));
}

static struct error *parse_given(struct key_list *list, const char *text,
				 const struct key_names *names)
{
	return text ? key_list_parse(list, text + (*text == '+'), names) : NULL;
}

/* Adds the keys that a flag stands for, if the flag was given. */
static struct error *add_implied(struct key_list *list, const char *text, bool is_wanted)
{
	return is_wanted ? key_list_parse(list, text, &(struct key_names){ "--sort" }) : NULL;
}

/* Running time is counted in samples, and `top` cuts a long wait into pieces. */
static const char *latency_columns(const struct table_plan_request *request)
{
	enum span_kind kind = span_kind_of(request);

	return request->purpose == TABLE_LIVE || kind == SPAN_WALL || kind == SPAN_RUNTIME
		       ? "total"
		       : "count,total,mean,median,p99,max";
}

/* Unless --fields replaces them, the shares come first, and sort unless --sort places them. */
static struct error *add_default_metrics(struct table_plan *plan, const struct key_list *keys)
{
	const struct table_plan_request *request = &plan->request;
	struct key_list *columns = &plan->columns;

	TRY(add_implied(columns, "overhead_children", plan->histogram.children));
	TRY(add_implied(columns, "overhead", true));
	for (size_t i = 0; i < columns->count; i++) {
		if (key_list_find(keys, columns->items[i]) == keys->count)
			TRY(key_list_add(&plan->histogram.order, columns->items[i]));
	}
	TRY(add_implied(columns, "share", request->callers));
	if (table_request_is_of_latency(request))
		TRY(add_implied(columns, latency_columns(request), true));
	TRY(add_implied(columns, "overhead_sys,overhead_us", request->show_modes));
	TRY(add_implied(columns, "overhead_guest_sys,overhead_guest_us",
			request->show_modes && request->show_guest_modes));
	TRY(add_implied(columns, "samples", request->show_samples));
	return add_implied(columns, "period", request->show_period);
}

/* As in perf, whatever sorts is shown, and whatever is shown sorts. */
static struct error *plan_keys(struct table_plan *plan)
{
	const struct table_plan_request *request = &plan->request;
	struct key_list *order = &plan->histogram.order, *columns = &plan->columns, keys = { 0 };
	const struct key_names of_sort = { "--sort", &plan->field_keys };
	bool has_own_fields = replaces_default(request->fields);

	if (request->sort ? !replaces_default(request->sort) : !has_own_fields)
		TRY(parse_given(&keys, default_sort(plan), &of_sort));
	TRY(parse_given(&keys, request->sort, &of_sort));
	TRY(add_implied(&keys, "parent", request->parent));
	TRY(add_implied(order, "relation", request->callers));
	if (!has_own_fields && request->purpose != TABLE_COMPARED)
		TRY(add_default_metrics(plan, &keys));
	TRY(key_list_add_all(order, &keys));
	TRY(parse_given(
		columns, request->fields,
		&(struct key_names){ "--fields", &plan->field_keys, .takes_aliases = true }));
	TRY(key_list_add_all(columns, order));
	TRY(add_implied(columns, "symbol",
			request->callers && !key_list_select(columns, key_is_of_frame).count));
	plan->shows_children = plan->histogram.children && !has_own_fields;
	plan->begins_with_symbol =
		!request->fields && request->sort && starts_with(request->sort, "sym");
	return key_list_add_all(order, columns);
}

static struct error *check_key(const struct table_plan *plan, const struct sort_key *key)
{
	enum table_purpose purpose = plan->request.purpose;

	if (purpose == TABLE_COMPARED && !key->is_comparable)
		return error_new(ERROR_USAGE, "--sort: cannot compare by '%s'", key->name);
	if (purpose == TABLE_LIVE && key->needs & (KEY_NEEDS_TIME | KEY_NEEDS_EXTREMES |
						   KEY_NEEDS_BUCKETS | KEY_NEEDS_CGROUPS))
		return error_new(ERROR_USAGE, "cannot sort by %s; record, and use report",
				 key->name);
	if (key->needs & KEY_NEEDS_BRANCHES && !plan->profile.by_branch)
		return error_new(ERROR_USAGE, "the key %s needs branch records and -b", key->name);
	if (key->needs & KEY_NEEDS_DATA && !plan->traits.has_data_addresses)
		return error_new(ERROR_USAGE, "the key %s needs data addresses, " NO_DATA,
				 key->name);
	if (key->needs & KEY_NEEDS_CALLERS && !plan->request.callers)
		return error_new(ERROR_USAGE, "the key %s needs report --callers", key->name);
	if (key->needs & KEY_NEEDS_CGROUPS && !plan->traits.has_cgroups)
		return error_new(ERROR_USAGE,
				 "the key cgroup needs cgroups, and none were recorded; "
				 "record with --all-cgroups");
	if ((key->measure ||
	     key->needs & (KEY_NEEDS_EXTREMES | KEY_NEEDS_BUCKETS | KEY_NEEDS_TYPES)) &&
	    plan->profile.by_branch)
		return error_new(ERROR_USAGE,
				 "the key %s is about samples, not branches; use --no-branch-stack",
				 key->name);
	return NULL;
}

static struct error *check_keys(const struct table_plan *plan)
{
	const struct table_plan_request *request = &plan->request;
	const struct key_list *order = &plan->histogram.order;

	if (!order->count && !request->hierarchy)
		return error_new(ERROR_USAGE, request->purpose == TABLE_COMPARED
						      ? "--sort needs a key"
						      : "--fields names no column");
	for (size_t i = 0; i < order->count; i++)
		TRY(check_key(plan, order->items[i]));
	return NULL;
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

static struct error *plan_stacks(struct table_plan *plan, unsigned needs)
{
	const struct table_plan_request *request = &plan->request;
	bool shows_stacks = plan->histogram.children || plan->histogram.chains || request->callers;

	if (needs & KEY_NEEDS_PARENT || request->exclude_other) {
		if (!plan->traits.has_stacks)
			return error_new(ERROR_USAGE, "a parent needs call chains, and none were "
						      "recorded; record with -g");
		TRY(compile(&plan->parent, request->parent ?: DEFAULT_PARENT, "--parent"));
		plan->histogram.parent = &plan->parent;
	}
	if (request->ignore_callees) {
		TRY(compile(&plan->ignore_callees, request->ignore_callees, "--ignore-callees"));
		plan->ignores_callees = true;
	}
	plan->resolve = (struct resolve_options){
		.stacks = shows_stacks || plan->histogram.parent || plan->ignores_callees ||
			  plan->profile.blames_waits || needs & KEY_NEEDS_STACKS,
		/* The caller of a lock is in the kernel, where no chain breaks. */
		.broken_chains = span_kind_of(request) == SPAN_LOCK && !shows_stacks
					 ? BROKEN_CHAINS_IGNORED
					 : BROKEN_CHAINS_TRIMMED,
		.inlines = shows_stacks ||
			   (request->purpose == TABLE_COMPARED && needs & KEY_NEEDS_LINES),
		.lines = needs & KEY_NEEDS_LINES ||
			 (plan->histogram.chains && plan->graph.key != GRAPH_BY_FUNCTION),
		.branches = plan->profile.by_branch,
		.keeps_left_out = true,
	};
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

static bool is_label(const struct sort_key *key)
{
	return key->source == KEY_OF_SAMPLE;
}

static struct error *plan_rows(struct table_plan *plan, unsigned needs)
{
	const struct table_plan_request *request = &plan->request;
	struct sample_keys *keys = &plan->sample_keys;

	*keys = (struct sample_keys){
		.labels = key_list_select(&plan->histogram.order, is_label),
		.measures = key_list_measures(&plan->histogram.order),
		.style = request->style,
	};
	for (size_t i = 0; i < KEY_CONDITIONS; i++)
		if (request->conditions[i].values)
			keys->conditions[keys->condition_count++] = request->conditions[i];
	if (needs & KEY_NEEDS_TIME)
		TRY(parse_quantum(request->time_quantum ?: "100ms", &keys->style.time_quantum));
	plan->request.selection.time_quantum = keys->style.time_quantum;
	plan->profile.periods =
		MAX(request->periods, needs & KEY_NEEDS_BUCKETS	   ? DISTRIBUTION_BUCKETS
				      : needs & KEY_NEEDS_EXTREMES ? DISTRIBUTION_EXTREMES
								   : DISTRIBUTION_NONE);
	plan->profile.by_cpu = needs & KEY_NEEDS_CPU;
	plan->profile.sample_keys =
		keys->labels.count || keys->measures.count || keys->condition_count ? keys : NULL;
	return NULL;
}

/* Samples outside --time and --cpu do not count at all. Other filters only hide samples. */
static struct error *plan_filters(struct table_plan *plan, const struct recording_info *info)
{
	struct filter_options *given = &plan->session_filter;
	struct filter_options hiding = {
		.comms = TAKE(given->comms),
		.objects = TAKE(given->objects),
		.symbols = TAKE(given->symbols),
		.pids = TAKE(given->pids),
		.tids = TAKE(given->tids),
	};

	plan->filters_threads = hiding.pids || hiding.tids;
	TRY(filter_create(&hiding, info, &plan->filter));
	plan->histogram.filter = plan->filter;
	return NULL;
}

/* Settles what is counted, for which the recording has the last word. */
static struct error *plan_counting(struct table_plan *plan)
{
	const struct table_plan_request *request = &plan->request;
	bool by_branch = request->unit == TABLE_UNIT_AS_RECORDED
				 ? plan->traits.is_about_branches && !request->selection.is_by_cost
				 : request->unit == TABLE_UNIT_BRANCHES;
	bool has_stacks = plan->traits.has_stacks && !by_branch;

	if (request->selection.is_by_cost && by_branch)
		return error_new(ERROR_USAGE, "--mem-mode and -b exclude each other");
	if (request->selection.is_by_cost && !plan->traits.has_data_addresses)
		return error_new(ERROR_USAGE, "--mem-mode needs data addresses, " NO_DATA);
	if (by_branch && request->filter.hide && *request->filter.hide)
		return error_new(ERROR_USAGE,
				 "--hide is about stacks, not branches; use --no-branch-stack");
	if (by_branch && plan->traits.has_branches_in_part)
		return error_new(ERROR_USAGE,
				 "-b needs branch records, and some recordings have none");
	if (by_branch && !plan->traits.has_branches)
		return error_new(ERROR_USAGE,
				 "-b needs branch records, and none were recorded; record with -b");
	if (request->insists_on_graph && !plan->traits.has_stacks)
		return error_new(ERROR_USAGE, "-g needs call chains, and none were recorded; "
					      "record with -g or --call-graph dwarf");
	if (!has_stacks)
		plan->graph.mode = GRAPH_NONE;
	plan->profile.by_branch = by_branch;
	plan->profile.blames_waits = request->blames_waits && plan->traits.has_waits;
	plan->histogram = (struct histogram_options){
		.style = request->style,
		.grouping = request->grouping == GROUP_ALL && plan->traits.has_groups
				    ? GROUP_AS_RECORDED
				    : request->grouping,
		.children = request->children && has_stacks && !request->hierarchy,
		.chains = plan->graph.mode != GRAPH_NONE,
		.callers_first = request->callers_first,
		.neighbours_of = request->callers,
		.needs_parent = request->exclude_other,
		.is_relative = request->is_relative,
		.zoom = request->zoom,
	};
	return NULL;
}

/* A comparison is of samples, by plain names and one event at a time. */
static void restrict_to_comparison(struct table_plan_request *request)
{
	request->unit = TABLE_UNIT_SAMPLES;
	request->grouping = GROUP_NONE;
	request->graph.mode = GRAPH_NONE;
	request->style.plain_symbols = true;
}

/* The neighbours of one function take the place of the callers of all. */
static struct error *restrict_to_neighbours(struct table_plan *plan)
{
	struct table_plan_request *request = &plan->request;

	if (!plan->traits.has_stacks)
		return error_new(ERROR_USAGE,
				 "--callers needs call chains, and none were recorded; "
				 "record with -g or --call-graph dwarf");
	if (request->insists_on_graph || request->unit == TABLE_UNIT_BRANCHES)
		return error_new(ERROR_USAGE, "--callers goes with neither -g nor -b");
	request->unit = TABLE_UNIT_SAMPLES;
	request->graph.mode = GRAPH_NONE;
	request->children = false;
	return NULL;
}

struct error *table_plan_init(struct table_plan *plan, const struct table_plan_request *request,
			      struct recording_traits traits, const struct recording_info *info)
{
	*plan = (struct table_plan){
		.request = *request,
		.traits = traits,
		.session_filter = request->filter,
		.field_keys = { info, span_kind_of(request), request->style.raw_trace },
	};
	plan->request.selection.is_exclusive = request->purpose != TABLE_COMPARED;
	plan->request.selection.usual_spans = SPANS_OF_THREAD_TIME;
	if (request->selection.event && !request->selection.spans)
		plan->request.grouping = GROUP_NONE;
	if (request->purpose == TABLE_COMPARED)
		restrict_to_comparison(&plan->request);
	if (request->callers)
		TRY(restrict_to_neighbours(plan));
	plan->graph = plan->request.graph;
	TRY(plan_counting(plan));
	TRY(plan_keys(plan));
	TRY(check_keys(plan));

	unsigned needs = key_list_needs(&plan->histogram.order);

	TRY(plan_stacks(plan, needs));
	TRY(plan_rows(plan, needs));
	return plan_filters(plan, info);
}

void table_plan_free(struct table_plan *plan)
{
	if (plan->histogram.parent)
		regfree(&plan->parent);
	if (plan->ignores_callees)
		regfree(&plan->ignore_callees);
	if (plan->filter)
		filter_destroy(plan->filter);
	field_keys_free(&plan->field_keys);
	*plan = (struct table_plan){ 0 };
}

void table_plan_for_text(struct table_plan *plan)
{
	const struct table_plan_request *request = &plan->request;
	unsigned needs = key_list_needs(&plan->histogram.order);

	plan->resolve.merges_addresses = !plan->profile.by_branch && !(needs & KEY_NEEDS_ADDRESSES);
	plan->resolve.ignores_code =
		request->selection.spans && !plan->resolve.stacks && !(needs & KEY_NEEDS_TYPES) &&
		!key_list_select(&plan->histogram.order, key_is_of_frame).count &&
		!request->filter.objects && !request->filter.symbols;
	plan->profile.merges_threads = !plan->filters_threads && !(needs & KEY_NEEDS_THREADS);
}

struct error *table_plan_finish(const struct table_plan *plan, struct profile *profile)
{
	TRY(profile_finish(profile));
	if (plan->request.hide_unresolved)
		TRY(profile_hide_unresolved(profile));
	return plan->ignores_callees ? profile_ignore_callees(profile, &plan->ignore_callees)
				     : NULL;
}

static bool have_same_names(const struct key_list *a, const struct key_list *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++)
		if (!streq(a->items[i]->name, b->items[i]->name) ||
		    !streq(a->items[i]->event_name ?: "", b->items[i]->event_name ?: ""))
			return false;
	return a->count == b->count;
}

/* A tracepoint's fields lie elsewhere in each kernel, so each recording gets keys of its own. */
static struct error *plan_own_fields(const struct table_plan *plan,
				     const struct recording_info *info, struct table_plan *own)
{
	struct error *error = table_plan_init(own, &plan->request, plan->traits, info);

	if (error)
		return error_wrap(error, "%s", info->path);
	if (have_same_names(&own->sample_keys.labels, &plan->sample_keys.labels))
		return NULL;
	return error_new(ERROR_USAGE,
			 "%s: the sort keys stand for other fields than in the first recording; "
			 "write each as EVENT.FIELD",
			 info->path);
}

struct error *table_plan_collect(const struct table_plan *plan, struct session *session,
				 struct profile **collected)
{
	AUTO(table_plan_free) struct table_plan own = { 0 };
	AUTO(profile_destroyp) struct profile *profile = NULL;
	struct profile_options options = plan->profile;

	if (plan->field_keys.made.count) {
		TRY(plan_own_fields(plan, session_info(session), &own));
		options.sample_keys = own.profile.sample_keys;
	}
	TRY(profile_create(session, &options, &profile));
	TRY(profile_count(profile));
	TRY(table_plan_finish(plan, profile));
	*collected = TAKE(profile);
	return NULL;
}
