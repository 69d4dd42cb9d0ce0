/* The table of sort keys, after the functions that find their values. */
#include <ctype.h>

#include "base/file.h"
#include "profile/table/memory_keys.h"
#include "profile/table/span_keys.h"

static struct key_value scratch_value(const struct key_query *query, int64_t rank)
{
	return (struct key_value){ .text = text_string(query->scratch), .rank = rank };
}

static const struct thread_name *thread_of(const struct key_query *query)
{
	return query->subject.row->context->thread;
}

/* `comm` is the last name of whoever had the id at the time. */
static struct key_value task_value(const struct key_query *query, int32_t id, const char *comm)
{
	text_put_signed(query->scratch, id, 7);
	text_put_char(query->scratch, ':');
	text_puts(query->scratch, comm);
	return scratch_value(query, id);
}

static struct key_value thread_value(const struct key_query *query)
{
	return task_value(query, thread_of(query)->tid, thread_of(query)->life->comm);
}

static struct key_value process_value(const struct key_query *query)
{
	return task_value(query, thread_of(query)->pid, thread_of(query)->process->comm);
}

static struct key_value comm_value(const struct key_query *query)
{
	return (struct key_value){ .text = thread_of(query)->comm };
}

/* Each run of digits becomes <N>, so that the threads of a pool share a row. */
static struct key_value comm_without_digits_value(const struct key_query *query)
{
	for (const char *rest = thread_of(query)->comm; *rest;) {
		/* The digits of an escaped byte are part of a character. */
		size_t kept = starts_with(rest, "\\x") ? strnlen(rest, strlen("\\xNN"))
						       : !isdigit((unsigned char)*rest);

		text_put(query->scratch, rest, kept);
		text_puts(query->scratch, kept ? "" : "<N>");
		rest += kept ?: strspn(rest, DECIMALS);
	}
	return scratch_value(query, 0);
}

static struct error *read_cgroup_namespace(const struct key_query *query, struct key_value *value)
{
	value->text = session_cgroup_namespace_of(query->session, query->sample) ?: "unknown";
	return NULL;
}

static struct error *read_cgroup(const struct key_query *query, struct key_value *value)
{
	value->text = session_cgroup_of(query->session, query->sample) ?: "unknown";
	return NULL;
}

static struct key_value last_comm_value(const struct key_query *query)
{
	return (struct key_value){ .text = thread_of(query)->life->comm };
}

static struct key_value state_value(const struct key_query *query)
{
	return (struct key_value){ .text = thread_state_name(query->subject.row->context->state) };
}

static struct key_value cpu_value(const struct key_query *query)
{
	uint32_t cpu = query->subject.row->context->cpu;

	if (cpu == NO_CPU)
		return (struct key_value){ .text = "-001", .rank = -1 };
	text_put_unsigned_digits(query->scratch, cpu, 3);
	return scratch_value(query, cpu);
}

static struct key_value parent_value(const struct key_query *query)
{
	const struct function *parent = query->subject.parent;

	return (struct key_value){ .text = parent ? parent->name : "[other]", .rank = !parent };
}

static struct key_value relation_value(const struct key_query *query)
{
	static const char *const names[] = { "caller", "no caller", "self", "callee" };

	return (struct key_value){ names[query->subject.relation],
				   .rank = query->subject.relation };
}

/* An unknown object sorts last. */
static struct key_value object_value(const struct key_query *query)
{
	const struct function *function = query->subject.frame->function;

	if (!query->style->full_object_paths)
		return (struct key_value){ function_object_short_name(function),
					   .rank = !function->object };
	text_puts(query->scratch, function_object_name(function));
	text_puts(query->scratch, object_build_tag(function->object));
	return scratch_value(query, !function->object);
}

/* A function without a name sorts last. */
static struct key_value function_value(const struct frame *frame, const struct key_style *style)
{
	const struct function *function = builds_stand_in(style->builds, frame->function);

	return (struct key_value){
		style->plain_symbols ? function->name
				     : builds_function_name(style->builds, function),
		function,
		!function->is_named,
	};
}

static struct key_value symbol_value(const struct key_query *query)
{
	return function_value(query->subject.frame, query->style);
}

static struct key_value symbol_offset_value(const struct key_query *query)
{
	const struct frame *frame = query->subject.frame;
	struct key_value value = function_value(frame->physical, query->style);

	if (frame_has_symbol(frame)) {
		text_puts(query->scratch, value.text);
		text_puts(query->scratch, "+0x");
		text_put_hex(query->scratch, frame->function_offset, 0);
	} else {
		text_puts(query->scratch, "0x");
		text_put_hex_digits(query->scratch, frame->link.value, 16);
	}
	value.text = text_string(query->scratch);
	return value;
}

/* The largest number sorts first. `absent` is printed for zero. */
static struct key_value number_value(const struct key_query *query, uint64_t number,
				     const char *absent)
{
	if (!number)
		return (struct key_value){ .text = absent };
	text_put_unsigned(query->scratch, number, 0);
	return scratch_value(query, -(int64_t)(number & INT64_MAX));
}

static struct key_value symbol_size_value(const struct key_query *query)
{
	return number_value(query, query->subject.frame->function->symbol.size, "unknown");
}

static const char *source_path(const struct frame *frame, bool full_path)
{
	return full_path ? frame->file : path_base_name(frame->file);
}

void put_source_line(struct text *out, const struct frame *frame, bool full_path)
{
	const struct function *function = frame->physical->function;

	if (frame->file) {
		text_puts(out, source_path(frame, full_path));
		text_put_char(out, ':');
		text_put_unsigned(out, frame->line, 0);
	} else if (frame_has_symbol(frame)) {
		text_puts(out, function->name);
		text_put_char(out, '+');
		text_put_unsigned(out, frame->function_offset, 0);
	} else if (function->object) {
		text_puts(out, function->object->short_name);
		text_put_char(out, '[');
		text_put_hex(out, frame->link.value, 0);
		text_put_char(out, ']');
	} else {
		text_puts(out, "??:0");
	}
}

static const struct frame *source_frame(const struct key_subject *subject)
{
	return subject->is_leaf ? frame_innermost(subject->frame) : subject->frame;
}

static struct key_value line_value(const struct key_query *query)
{
	put_source_line(query->scratch, source_frame(&query->subject),
			query->style->full_source_paths);
	return scratch_value(query, 0);
}

static struct key_value file_value(const struct key_query *query)
{
	const struct frame *frame = source_frame(&query->subject);

	return (struct key_value){
		.text = frame->file ? source_path(frame, query->style->full_source_paths) : ""
	};
}

static struct error *read_trace(const struct key_query *query, struct key_value *value)
{
	value->text = query->trace ?: value->text;
	return NULL;
}

static struct error *read_time(const struct key_query *query, struct key_value *value)
{
	uint64_t time = query->sample->record->time;

	time -= time % query->style->time_quantum;
	text_put_seconds(query->scratch, time, query->style->nanoseconds);
	*value = scratch_value(query, (int64_t)(time & INT64_MAX));
	return NULL;
}

static struct key_value mispredict_value(const struct key_query *query)
{
	static const char *const answers[] = {
		[PREDICTION_UNKNOWN] = "N/A",
		[PREDICTION_RIGHT] = "N",
		[PREDICTION_WRONG] = "Y",
	};

	return (struct key_value){ .text = answers[query->subject.row->stack->branch_prediction] };
}

static struct key_value cycles_value(const struct key_query *query)
{
	return number_value(query, query->subject.row->stack->branch_cycles, "-");
}

static uint64_t self_period(const struct entry_counts *counts)
{
	return counts->self.period;
}

static uint64_t self_samples(const struct entry_counts *counts)
{
	return counts->self.samples;
}

static uint64_t total_period(const struct entry_counts *counts)
{
	return counts->total_period;
}

static uint64_t kernel_period(const struct entry_counts *counts)
{
	return counts->self_period_by_mode[MODE_KERNEL];
}

static uint64_t user_period(const struct entry_counts *counts)
{
	return counts->self_period_by_mode[MODE_USER];
}

static uint64_t guest_kernel_period(const struct entry_counts *counts)
{
	return counts->self_period_by_mode[MODE_GUEST_KERNEL];
}

static uint64_t guest_user_period(const struct entry_counts *counts)
{
	return counts->self_period_by_mode[MODE_GUEST_USER];
}

static uint64_t mean_period(const struct entry_counts *counts)
{
	return counts->self.period / MAX(counts->self.samples, 1);
}

static uint64_t least_period(const struct entry_counts *counts)
{
	return counts->periods ? counts->periods->min : 0;
}

static uint64_t greatest_period(const struct entry_counts *counts)
{
	return counts->periods ? counts->periods->max : 0;
}

static uint64_t median_period(const struct entry_counts *counts)
{
	return distribution_percentile(counts->periods, 50);
}

static uint64_t p99_period(const struct entry_counts *counts)
{
	return distribution_percentile(counts->periods, 99);
}

static uint64_t sample_weight(const struct key_query *query)
{
	return query->sample->sample->weight;
}

static uint64_t instruction_latency(const struct key_query *query)
{
	return query->sample->sample->instruction_latency;
}

static uint64_t pipeline_cycles(const struct key_query *query)
{
	return query->sample->sample->pipeline_cycles;
}

#define OF_SPANS .yields_to_fields = true
#define OF_DATA .yields_to_fields = true
#define OF_PERIODS OF_SPANS, .width = 10, .format = METRIC_PERIOD

/*
 * An abbreviation means the first key that it fits. So the order is perf's, and a new key must come
 * after the keys whose names begin like its own.
 */
const struct sort_key sort_keys[] = {
	{ "pid", "    Pid:Command", KEY_OF_ROW, KEY_NEEDS_THREADS, .value = thread_value,
	  .shows = KEY_SHOWS_THREAD, .is_comparable = true },
	{ "tgid", "   Tgid:Command", KEY_OF_ROW, KEY_NEEDS_THREADS, .value = process_value,
	  .is_comparable = true },
	{ "comm", "Command", KEY_OF_ROW, .value = comm_value, .shows = KEY_SHOWS_COMM,
	  .is_comparable = true },
	{ "dso", "Shared Object", KEY_OF_FUNCTION, .value = object_value, .shows = KEY_SHOWS_OBJECT,
	  .is_comparable = true },
	{ "symbol", "Symbol", KEY_OF_FUNCTION, .value = symbol_value, .shows = KEY_SHOWS_SYMBOL,
	  .is_comparable = true },
	{ "parent", "Parent symbol", KEY_OF_ROW, KEY_NEEDS_PARENT, .value = parent_value },
	{ "cpu", "CPU", KEY_OF_ROW, KEY_NEEDS_CPU, .value = cpu_value, .layout = KEY_IS_NEVER_CUT,
	  .is_comparable = true },
	{ "srcline", "Source:Line", KEY_OF_FRAME, KEY_NEEDS_LINES | KEY_NEEDS_ADDRESSES,
	  .value = line_value, .shows = KEY_SHOWS_PLACE, .layout = KEY_IS_RAGGED,
	  .is_comparable = true },
	{ "srcfile", "Source File", KEY_OF_FRAME, KEY_NEEDS_LINES | KEY_NEEDS_ADDRESSES,
	  .value = file_value, .layout = KEY_IS_RAGGED, .is_comparable = true },
	{ "trace", "Trace output", KEY_OF_SAMPLE, KEY_NEEDS_TRACE, .read = read_trace,
	  .layout = KEY_IS_RAGGED },
	{ "symbol_size", "Symbol size", KEY_OF_FUNCTION, .value = symbol_size_value,
	  .layout = KEY_ALIGNS_RIGHT | KEY_IS_NEVER_CUT, .is_comparable = true },
	{ "time", "Time", KEY_OF_SAMPLE, KEY_NEEDS_TIME, .width = 12, .read = read_time,
	  .layout = KEY_IS_RAGGED },
	{ "symoff", "Symbol Offset", KEY_OF_FRAME, KEY_NEEDS_ADDRESSES,
	  .value = symbol_offset_value, .shows = KEY_SHOWS_PLACE, .is_comparable = true },

	{ "overhead", "Overhead", KEY_METRIC, .width = 8, .count = self_period,
	  .title_beside_children = "Self" },
	{ "overhead_sys", "sys", KEY_METRIC, .width = 8, .count = kernel_period },
	{ "overhead_us", "usr", KEY_METRIC, .width = 8, .count = user_period },
	{ "overhead_guest_sys", "guest sys", KEY_METRIC, .width = 9, .count = guest_kernel_period },
	{ "overhead_guest_us", "guest usr", KEY_METRIC, .width = 9, .count = guest_user_period },
	{ "overhead_children", "Children", KEY_METRIC, .width = 8, .count = total_period,
	  .includes_callees = true },
	{ "samples", "Samples", KEY_METRIC, .width = 12, .count = self_samples,
	  .format = METRIC_COUNT },
	{ "period", "Period", KEY_METRIC, .width = 12, .count = self_period,
	  .format = METRIC_COUNT },
	{ "weight1", "Weight1", KEY_METRIC, .width = 8, .measure = sample_weight,
	  .format = METRIC_MEAN },
	{ "weight2", "Weight2", KEY_METRIC, .width = 8, .measure = instruction_latency,
	  .format = METRIC_MEAN, .aliases = "ins_lat" },
	{ "weight3", "Weight3", KEY_METRIC, .width = 8, .measure = pipeline_cycles,
	  .format = METRIC_MEAN, .aliases = "p_stage_cyc retire_lat" },

	{ "dso_from", "Source Shared Object", KEY_OF_BRANCH_SOURCE, KEY_NEEDS_BRANCHES,
	  .value = object_value, .shows = KEY_SHOWS_OBJECT },
	{ "dso_to", "Target Shared Object", KEY_OF_BRANCH_TARGET, KEY_NEEDS_BRANCHES,
	  .value = object_value, .shows = KEY_SHOWS_OBJECT },
	{ "symbol_from", "Source Symbol", KEY_OF_BRANCH_SOURCE, KEY_NEEDS_BRANCHES,
	  .value = symbol_value, .shows = KEY_SHOWS_SYMBOL },
	{ "symbol_to", "Target Symbol", KEY_OF_BRANCH_TARGET, KEY_NEEDS_BRANCHES,
	  .value = symbol_value, .shows = KEY_SHOWS_SYMBOL },
	{ "mispredict", "Branch Mispredicted", KEY_OF_ROW, KEY_NEEDS_BRANCHES,
	  .value = mispredict_value },
	{ "cycles", "Basic Block Cycles", KEY_OF_ROW, KEY_NEEDS_BRANCHES, .value = cycles_value },
	{ "srcline_from", "From Source:Line", KEY_OF_BRANCH_SOURCE,
	  KEY_NEEDS_BRANCHES | KEY_NEEDS_LINES, .value = line_value, .shows = KEY_SHOWS_PLACE },
	{ "srcline_to", "To Source:Line", KEY_OF_BRANCH_TARGET,
	  KEY_NEEDS_BRANCHES | KEY_NEEDS_LINES, .value = line_value, .shows = KEY_SHOWS_PLACE },
	{ "addr_from", "Source Address", KEY_OF_BRANCH_SOURCE, KEY_NEEDS_BRANCHES,
	  .value = symbol_offset_value, .shows = KEY_SHOWS_PLACE },
	{ "addr_to", "Target Address", KEY_OF_BRANCH_TARGET, KEY_NEEDS_BRANCHES,
	  .value = symbol_offset_value, .shows = KEY_SHOWS_PLACE },

	{ "last_comm", "Last Command", KEY_OF_ROW, KEY_NEEDS_THREADS, .value = last_comm_value,
	  OF_SPANS, .is_comparable = true },
	{ "state", "State", KEY_OF_ROW, .value = state_value, OF_SPANS, .is_comparable = true },
	{ "caller", "Caller", KEY_OF_SAMPLE, KEY_NEEDS_STACKS, .read = read_caller,
	  .layout = KEY_IS_RAGGED, OF_SPANS, .is_comparable = true },
	{ "waker", "Waker", KEY_OF_SAMPLE, KEY_NEEDS_STACKS, .read = read_waker,
	  .layout = KEY_IS_RAGGED, OF_SPANS, .is_comparable = true },
	{ "waker_comm", "Waker", KEY_OF_SAMPLE, KEY_NEEDS_STACKS, .read = read_waker_comm,
	  .layout = KEY_IS_RAGGED, OF_SPANS, .is_comparable = true },
	{ "lock", "Lock", KEY_OF_SAMPLE, .read = read_lock, OF_SPANS, .is_comparable = true },
	{ "lock_type", "Type", KEY_OF_SAMPLE, .read = read_lock_type, OF_SPANS,
	  .is_comparable = true },
	{ "lock_class", "Class", KEY_OF_SAMPLE, .read = read_lock_class, OF_SPANS,
	  .is_comparable = true },
	{ "syscall", "System Call", KEY_OF_SAMPLE, .read = read_syscall, OF_SPANS,
	  .is_comparable = true },
	{ "errno", "Error", KEY_OF_SAMPLE, .read = read_errno, OF_SPANS, .is_comparable = true },
	{ "device", "Device", KEY_OF_SAMPLE, .read = read_device, OF_SPANS, .is_comparable = true },

	{ "count", "Count", KEY_METRIC, .width = 9, .count = self_samples, .format = METRIC_COUNT,
	  OF_SPANS },
	{ "total", "Total", KEY_METRIC, .count = self_period, OF_PERIODS },
	{ "mean", "Mean", KEY_METRIC, .count = mean_period, OF_PERIODS },
	{ "median", "Median", KEY_METRIC, KEY_NEEDS_BUCKETS, .count = median_period, OF_PERIODS },
	{ "p99", "p99", KEY_METRIC, KEY_NEEDS_BUCKETS, .count = p99_period, OF_PERIODS },
	{ "min", "Min", KEY_METRIC, KEY_NEEDS_EXTREMES, .count = least_period, OF_PERIODS },
	{ "max", "Max", KEY_METRIC, KEY_NEEDS_EXTREMES, .count = greatest_period, OF_PERIODS },

	{ "type", "Data Type", KEY_OF_SAMPLE, KEY_NEEDS_TYPES, .read = read_type, OF_DATA,
	  .is_comparable = true },
	{ "typeoff", "Data Type Offset", KEY_OF_SAMPLE, KEY_NEEDS_TYPES, .read = read_type_offset,
	  OF_DATA, .is_comparable = true },
	{ "typecln", "Data Type Cacheline", KEY_OF_SAMPLE, KEY_NEEDS_TYPES, .read = read_type_line,
	  OF_DATA, .is_comparable = true },
	{ "symbol_daddr", "Data Symbol", KEY_OF_SAMPLE, KEY_NEEDS_DATA, .read = read_data_symbol,
	  OF_DATA },
	{ "dso_daddr", "Data Object", KEY_OF_SAMPLE, KEY_NEEDS_DATA, .read = read_data_object,
	  OF_DATA },
	{ "dcacheline", "Data Cacheline", KEY_OF_SAMPLE, KEY_NEEDS_DATA, .read = read_data_line,
	  OF_DATA },
	{ "mem", "Memory access", KEY_OF_SAMPLE, KEY_NEEDS_DATA, .read = read_memory_level,
	  OF_DATA },
	{ "snoop", "Snoop", KEY_OF_SAMPLE, KEY_NEEDS_DATA, .read = read_snoop, OF_DATA },
	{ "tlb", "TLB access", KEY_OF_SAMPLE, KEY_NEEDS_DATA, .read = read_tlb, OF_DATA },
	{ "locked", "Locked", KEY_OF_SAMPLE, KEY_NEEDS_DATA, .read = read_locked, OF_DATA },
	{ "blocked", "Blocked", KEY_OF_SAMPLE, KEY_NEEDS_DATA, .read = read_blocked, OF_DATA },
	{ "weight", "Weight", KEY_OF_SAMPLE, .read = read_weight, OF_DATA, .shows_total = true },
	{ "local_weight", "Local Weight", KEY_OF_SAMPLE, .read = read_weight, OF_DATA },
	{ "local_ins_lat", "Local INSTR Latency", KEY_OF_SAMPLE, .read = read_instruction_latency,
	  OF_DATA },
	{ "local_p_stage_cyc", "Local Pipeline Stage Cycle", KEY_OF_SAMPLE,
	  .read = read_pipeline_cycles, OF_DATA },

	{ "comm_nodigit", "CommandNoDigit", KEY_OF_ROW, .value = comm_without_digits_value,
	  .is_comparable = true },
	{ "cgroup", "Cgroup", KEY_OF_SAMPLE, KEY_NEEDS_CGROUPS, .read = read_cgroup,
	  .is_comparable = true },
	{ "cgroup_id", "cgroup id (dev/inode)", KEY_OF_SAMPLE, .read = read_cgroup_namespace },
	{ "relation", "Relation", KEY_OF_ROW, KEY_NEEDS_CALLERS, .value = relation_value,
	  .yields_to_fields = true },
	{ "share", "Share", KEY_METRIC, .width = 8, .count = self_period, .format = METRIC_SHARE,
	  .yields_to_fields = true },
	{ 0 },
};
