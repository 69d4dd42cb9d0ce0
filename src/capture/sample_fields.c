#include "capture/sample_fields.h"

#include "base/arch.h"
#include "capture/open.h"

enum {
	DEFAULT_FREQUENCY = 4000,
	KEPT_STACK_SIZE = 8192,
};

enum sample_caveat {
	CAVEAT_NOT_INHERITED,
	CAVEAT_LBR_IS_TAKEN,
	CAVEAT_LBR_IS_FOR_USER,
	CAVEAT_STACKS_ARE_KEPT,
	CAVEAT_EVERY_HIT,
	CAVEAT_TIMES_ARE_KEPT,
	CAVEAT_COUNT,
};

static const char *const caveats[CAVEAT_COUNT] = {
	[CAVEAT_NOT_INHERITED] = "new threads and children are left out, since before Linux 6.12 "
				 "they cannot inherit :S; use -p once they run, or -a",
	[CAVEAT_LBR_IS_TAKEN] =
		"call graphs go by frame pointers, since the LBR holds the branches of -b or -j",
	[CAVEAT_LBR_IS_FOR_USER] = "the call graphs of an event without user mode go by frame "
				   "pointers, since the LBR follows only user calls",
	[CAVEAT_STACKS_ARE_KEPT] =
		"keeping 8192 bytes of each stack, since a sample that is unwound while recording "
		"loses the registers of --user-regs; dwarf,SIZE changes that amount",
	[CAVEAT_EVERY_HIT] = "with -P the kernel samples every hit of a software event or a "
			     "tracepoint, whatever its period",
	[CAVEAT_TIMES_ARE_KEPT] =
		"samples have times in spite of time=0, since those tell which maps they ran in",
};

static void add_caveat(struct event_request *request, enum sample_caveat caveat)
{
	request->caveats |= 1U << caveat;
}

static struct sample_options with_terms(struct sample_options options,
					const struct sample_terms *terms)
{
	if (terms->has_call_graph)
		options.call_graph = terms->call_graph;
	else if (terms->max_stack && !options.call_graph)
		options.call_graph = CALL_GRAPH_FRAME_POINTERS;
	options.stack_size = terms->stack_size ?: options.stack_size;
	options.max_stack = terms->max_stack ?: options.max_stack;
	options.branches = terms->has_branches ? terms->branches : options.branches;
	return options;
}

static void set_branches(uint64_t branches, struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = branches;
	/* The kernel would add the hypervisor's branches, which take as many rights as its own. */
	if (attr->exclude_kernel && !attr->exclude_hv && !attr->exclude_user &&
	    !(branches & PERF_SAMPLE_BRANCH_PLM_ALL))
		attr->branch_sample_type |= PERF_SAMPLE_BRANCH_USER;
}

/* The flags for what only hardware has are not meant for such an event. */
static bool is_bystander(const struct event_request *request)
{
	return request->is_implied || request->is_only_read;
}

static void copy_stacks(const struct sample_options *options, struct event_request *request)
{
	struct perf_event_attr *attr = &request->attr;
	uint32_t size = options->stack_size;

	if (!size && options->user_registers) {
		size = KEPT_STACK_SIZE;
		add_caveat(request, CAVEAT_STACKS_ARE_KEPT);
	}
	request->copies_whole_stacks = !size;
	attr->sample_type |= PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user |= sample_general_registers();
	attr->sample_stack_user =
		MIN(size ?: MAX_STACK_SIZE, request->most_stack ?: MAX_STACK_SIZE);
	attr->exclude_callchain_user = true;
}

static void follow_lbr(const struct sample_options *options, struct event_request *request)
{
	if (is_bystander(request))
		return;
	if (options->branches)
		add_caveat(request, CAVEAT_LBR_IS_TAKEN);
	else if (request->attr.exclude_user)
		add_caveat(request, CAVEAT_LBR_IS_FOR_USER);
	else
		set_branches(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
				     PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS |
				     PERF_SAMPLE_BRANCH_HW_INDEX,
			     &request->attr);
}

static void set_call_graph(const struct sample_options *options, struct event_request *request)
{
	struct perf_event_attr *attr = &request->attr;

	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = options->max_stack;
	/* Newer kernels treat a chain that may hold kernel frames as sampling the kernel. */
	attr->exclude_callchain_kernel = attr->exclude_kernel || options->only_user_frames;
	if (options->only_kernel_frames)
		attr->exclude_callchain_user = true;
	else if (options->call_graph == CALL_GRAPH_DWARF)
		copy_stacks(options, request);
	else if (options->call_graph == CALL_GRAPH_LBR)
		follow_lbr(options, request);
	else if (arch_of_this_machine() == ARCH_ARM64)
		/* Only the link register names the caller of a function that has no frame. */
		attr->sample_regs_user |= 1ULL << ARM64_LINK_REGISTER;
}

static bool is_trap(const struct event_request *request)
{
	return request->probe || request->attr.type == PERF_TYPE_TRACEPOINT ||
	       request->attr.type == PERF_TYPE_BREAKPOINT;
}

static bool is_counted_by_hits(const struct event_request *request)
{
	return is_trap(request) || (request->attr.type == PERF_TYPE_SOFTWARE &&
				    request->attr.config > PERF_COUNT_SW_TASK_CLOCK);
}

static struct error *set_rate(const struct sample_options *options, struct event_request *request)
{
	struct perf_event_attr *attr = &request->attr;
	bool is_rate_given = attr->sample_period || options->period || options->frequency;

	if (!is_rate_given && is_trap(request)) {
		attr->sample_period = 1;
	} else if (!attr->sample_period && options->period) {
		attr->sample_period = options->period;
	} else if (!attr->sample_period) {
		attr->freq = true;
		attr->sample_freq = options->frequency ?: DEFAULT_FREQUENCY;
	}

	/* Asked for its period, an event that counts hits ignores a fixed one and samples them all.
	 */
	bool is_needed = attr->freq || request->is_only_read;
	bool is_harmless = attr->sample_period == 1;

	if (options->omits_periods && attr->freq)
		return error_new(ERROR_USAGE, "--no-period needs -c: at a frequency, periods vary");
	if (is_needed || options->periods || (is_harmless && !options->omits_periods))
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (options->periods && !is_needed && !is_harmless && is_counted_by_hits(request))
		add_caveat(request, CAVEAT_EVERY_HIT);
	return NULL;
}

static void read_counters(struct event_request *request)
{
	struct perf_event_attr *attr = &request->attr;
	const struct perf_event_attr inherited = {
		.inherit = true,
		.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
	};

	attr->sample_type |= PERF_SAMPLE_READ;
	if (request->is_grouped)
		attr->read_format |= PERF_FORMAT_GROUP;
	if (attr->inherit && !perf_event_is_known(inherited)) {
		attr->inherit = false;
		add_caveat(request, CAVEAT_NOT_INHERITED);
	}
	/* x86 refuses to be precise about an event that takes no samples. */
	if (request->is_only_read) {
		attr->freq = request->wants_most_precision = false;
		attr->sample_period = attr->precise_ip = 0;
	}
}

/* Since Linux 5.12, x86 and POWER divide a weight into several latencies. */
static uint64_t weight_field(void)
{
	enum arch arch = arch_of_this_machine();
	const struct perf_event_attr divided = { .sample_type = PERF_SAMPLE_WEIGHT_STRUCT };

	return (arch_is_x86(arch) || arch == ARCH_POWERPC64) && perf_event_is_known(divided)
		       ? PERF_SAMPLE_WEIGHT_STRUCT
		       : PERF_SAMPLE_WEIGHT;
}

static uint64_t fields_of_flags(const struct sample_options *options)
{
	return (options->data_addresses ? PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC : 0) |
	       (options->data_sources ? PERF_SAMPLE_DATA_SRC : 0) |
	       (options->physical_addresses ? PERF_SAMPLE_PHYS_ADDR : 0) |
	       (options->data_page_sizes ? PERF_SAMPLE_DATA_PAGE_SIZE : 0) |
	       (options->code_page_sizes ? PERF_SAMPLE_CODE_PAGE_SIZE : 0) |
	       (options->raw ? PERF_SAMPLE_RAW | PERF_SAMPLE_CPU : 0) |
	       (options->weights ? weight_field() : 0) |
	       (options->transactions ? PERF_SAMPLE_TRANSACTION : 0) |
	       (options->identifiers ? PERF_SAMPLE_IDENTIFIER : 0);
}

static struct error *check_sample_options(const struct sample_options *options)
{
	if (options->frequency && options->period)
		return error_new(ERROR_USAGE, "-F cannot go with -c");
	if (options->only_user_frames && options->only_kernel_frames)
		return error_new(ERROR_USAGE,
				 "--user-callchains cannot go with --kernel-callchains");
	if (options->call_graph == CALL_GRAPH_DWARF && !sample_fields_can_copy_stacks())
		return error_new(ERROR_UNSUPPORTED, "--call-graph dwarf is not supported on %s",
				 arch_name(arch_of_this_machine()));
	return NULL;
}

static void set_registers(const struct sample_options *options, struct event_request *request)
{
	struct perf_event_attr *attr = &request->attr;

	attr->sample_regs_user |= options->user_registers;
	attr->sample_regs_intr |= options->interrupt_registers &
				  (is_bystander(request) ? sample_general_registers() : ~0ULL);
	attr->sample_type |= (attr->sample_regs_user ? PERF_SAMPLE_REGS_USER : 0) |
			     (attr->sample_regs_intr ? PERF_SAMPLE_REGS_INTR : 0);
}

struct error *sample_fields_set(const struct sample_options *given, struct event_request *request)
{
	const struct sample_options options = with_terms(*given, &request->terms);
	struct perf_event_attr *attr = &request->attr;

	TRY(check_sample_options(&options));
	if (request->terms.stack_size && options.call_graph != CALL_GRAPH_DWARF)
		return error_new(ERROR_USAGE, "event '%s': stack-size needs call-graph=dwarf",
				 request->name);
	TRY(set_rate(&options, request));
	attr->sample_type |= fields_of_flags(&options);
	if (attr->type == PERF_TYPE_TRACEPOINT && !request->is_only_read)
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (options.running_times)
		attr->read_format |=
			PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (options.branches && !is_bystander(request))
		set_branches(options.branches, attr);
	if (options.call_graph)
		set_call_graph(&options, request);
	set_registers(&options, request);
	if (request->reads_counters)
		read_counters(request);
	if (request->terms.omits_time)
		add_caveat(request, CAVEAT_TIMES_ARE_KEPT);
	return NULL;
}

void sample_fields_explain(const struct event_list *events, const struct notifier *notifier)
{
	unsigned all = 0;

	vec_for_each(request, &events->requests)
		all |= request->caveats;
	for (unsigned caveat = 0; caveat < CAVEAT_COUNT; caveat++)
		if (all >> caveat & 1)
			notify(notifier, NOTICE_NOTE, "%s", caveats[caveat]);
}
