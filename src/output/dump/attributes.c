#include "output/dump/attributes.h"

#include <inttypes.h>

#include "base/scan.h"

/* Each string lists names in the order of their numbers or bits in linux/perf_event.h. */
static const char types[] =
	"PERF_TYPE_HARDWARE software tracepoint PERF_TYPE_HW_CACHE PERF_TYPE_RAW breakpoint";
static const char hardware_events[] =
	"CPU_CYCLES INSTRUCTIONS CACHE_REFERENCES CACHE_MISSES BRANCH_INSTRUCTIONS BRANCH_MISSES "
	"BUS_CYCLES STALLED_CYCLES_FRONTEND STALLED_CYCLES_BACKEND REF_CPU_CYCLES";
static const char software_events[] =
	"CPU_CLOCK TASK_CLOCK PAGE_FAULTS CONTEXT_SWITCHES CPU_MIGRATIONS PAGE_FAULTS_MIN "
	"PAGE_FAULTS_MAJ ALIGNMENT_FAULTS EMULATION_FAULTS DUMMY BPF_OUTPUT CGROUP_SWITCHES";
static const char sample_fields[] =
	"IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
	"STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP "
	"DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT";
static const char read_fields[] = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST";
static const char branch_kinds[] =
	"USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK "
	"IND_JUMP CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS";
static const char flags[] =
	"disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle "
	"mmap comm freq inherit_stat enable_on_exec task watermark precise_ip mmap_data "
	"sample_id_all exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user "
	"mmap2 comm_exec use_clockid context_switch write_backward namespaces ksymbol bpf_event "
	"aux_output cgroup text_poke build_id inherit_thread remove_on_exec sigtrap "
	"defer_callchain defer_output";

struct attribute_printer {
	struct text *text;
	const char *equals;
};

static bool find_name(const char *names, uint64_t number, struct slice *name)
{
	for (struct slice rest = slice_of(names); scan_word(&rest, name); number--)
		if (!number)
			return true;
	return false;
}

static void print_meaning(struct text *text, const char *prefix, const char *names, uint64_t number)
{
	struct slice name;

	if (find_name(names, number, &name))
		text_printf(text, " (%s%.*s)", prefix, SLICE_ARGS(name));
}

static void print_decimal(const struct attribute_printer *printer, const char *name, uint64_t value)
{
	if (value)
		text_printf(printer->text, ", %s%s%" PRIu64, name, printer->equals, value);
}

static void print_hex(const struct attribute_printer *printer, const char *name, uint64_t value)
{
	if (value)
		text_printf(printer->text, ", %s%s%#" PRIx64, name, printer->equals, value);
}

static void print_bits(const struct attribute_printer *printer, const char *name, const char *names,
		       uint64_t bits)
{
	if (bits)
		text_printf(printer->text, ", %s%s", name, printer->equals);
	while (bits) {
		unsigned lowest = (unsigned)__builtin_ctzll(bits);
		struct slice bit_name;

		if (find_name(names, lowest, &bit_name))
			text_put(printer->text, bit_name.data, bit_name.size);
		else
			text_printf(printer->text, "%#llx", 1ULL << lowest);
		bits &= bits - 1;
		text_puts(printer->text, bits ? "|" : "");
	}
}

static void print_flags(const struct attribute_printer *printer, const struct event *event)
{
	struct slice rest = slice_of(flags), name;

	for (unsigned position = 0; scan_word(&rest, &name); position++) {
		bool is_two_bits = slice_is(name, "precise_ip");
		unsigned value =
			is_two_bits ? event->attr.precise_ip : event_has_flag(event, position);

		if (value)
			text_printf(printer->text, ", %.*s%s%u", SLICE_ARGS(name), printer->equals,
				    value);
		position += is_two_bits;
	}
}

void attributes_print(struct text *text, const struct event *event, const char *equals)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct attribute_printer printer = { text, equals };

	text_printf(text, "type%s%" PRIu32, equals, attr->type);
	print_meaning(text, "", types, attr->type);
	print_decimal(&printer, "size", attr->size);
	text_printf(text, ", config%s%#" PRIx64, equals, (uint64_t)attr->config);
	if (attr->type == PERF_TYPE_HARDWARE)
		print_meaning(text, "PERF_COUNT_HW_", hardware_events, attr->config);
	if (attr->type == PERF_TYPE_SOFTWARE)
		print_meaning(text, "PERF_COUNT_SW_", software_events, attr->config);
	print_decimal(&printer, "{ sample_period, sample_freq }", attr->sample_period);
	print_bits(&printer, "sample_type", sample_fields, attr->sample_type);
	print_bits(&printer, "read_format", read_fields, attr->read_format);
	print_flags(&printer, event);
	print_decimal(&printer, "{ wakeup_events, wakeup_watermark }", attr->wakeup_events);
	print_decimal(&printer, "bp_type", attr->bp_type);
	print_hex(&printer, "{ bp_addr, config1 }", attr->config1);
	print_hex(&printer, "{ bp_len, config2 }", attr->config2);
	print_bits(&printer, "branch_sample_type", branch_kinds, attr->branch_sample_type);
	print_hex(&printer, "sample_regs_user", attr->sample_regs_user);
	print_decimal(&printer, "sample_stack_user", attr->sample_stack_user);
	print_decimal(&printer, "clockid", (uint32_t)attr->clockid);
	print_hex(&printer, "sample_regs_intr", attr->sample_regs_intr);
	print_decimal(&printer, "aux_watermark", attr->aux_watermark);
	print_decimal(&printer, "sample_max_stack", attr->sample_max_stack);
	print_decimal(&printer, "aux_sample_size", attr->aux_sample_size);
	print_decimal(&printer, "sig_data", attr->sig_data);
}

void group_print(struct text *text, const struct recording_info *info, const struct event *leader)
{
	size_t size = event_group_size(info, leader);

	if (size > 1)
		text_printf(text, "%s{", leader->group_name ?: "");
	for (size_t i = 0; i < size; i++)
		text_printf(text, "%s%s", i ? "," : "",
			    info->events.items[leader->index + i]->name);
	if (size > 1)
		text_put_char(text, '}');
}
