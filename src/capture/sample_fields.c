#include "capture/sample_fields.h"

#include "base/arch.h"

enum {
	DEFAULT_FREQUENCY = 4000
};

/* Returns a mask of perf's register numbers. x86 cannot sample four of its segment registers. */
static uint64_t registers_for_unwinding(void)
{
	switch (arch_of_this_machine()) {
	case ARCH_X86_64:
		return 0xff0fff;
	case ARCH_I386:
		return 0xfff;
	case ARCH_ARM:
		return 0xffff;
	case ARCH_ARM64:
		return (1ULL << 33) - 1;
	case ARCH_RISCV64:
	case ARCH_RISCV32:
		return (1ULL << 32) - 1;
	case ARCH_UNKNOWN:
	case ARCH_POWERPC64:
	case ARCH_POWERPC:
	case ARCH_S390:
	case ARCH_MIPS:
	case ARCH_LOONGARCH:
		break;
	}
	return 0;
}

bool sample_fields_can_copy_stacks(void)
{
	return registers_for_unwinding();
}

static void set_call_graph(const struct sample_options *options, struct event_request *request)
{
	struct perf_event_attr *attr = &request->attr;

	if (options->call_graph == CALL_GRAPH_NONE)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = options->max_stack;
	/* Newer kernels treat a chain that may hold kernel frames as sampling the kernel. */
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	if (options->call_graph == CALL_GRAPH_DWARF) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = registers_for_unwinding();
		attr->sample_stack_user = MIN(options->stack_size ?: MAX_STACK_SIZE,
					      request->most_stack ?: MAX_STACK_SIZE);
		attr->exclude_callchain_user = true;
	} else if (arch_of_this_machine() == ARCH_ARM64) {
		/* Only the link register names the caller of a function that has no frame. */
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = 1ULL << ARM64_LINK_REGISTER;
	}
}

static void set_rate(const struct sample_options *options, struct perf_event_attr *attr)
{
	bool is_rate_given = attr->sample_period || options->period || options->frequency;

	if (!is_rate_given && attr->type == PERF_TYPE_TRACEPOINT) {
		attr->sample_period = 1;
	} else if (!attr->sample_period && options->period) {
		attr->sample_period = options->period;
	} else if (!attr->sample_period) {
		attr->freq = true;
		attr->sample_freq = options->frequency ?: DEFAULT_FREQUENCY;
	}
	/* Asked for its period, a software event would ignore a fixed one and sample every hit. */
	if (attr->freq || attr->sample_period == 1)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
}

struct error *sample_fields_set(const struct sample_options *options, struct event_request *request)
{
	struct perf_event_attr *attr = &request->attr;

	if (options->frequency && options->period)
		return error_new(ERROR_USAGE, "-F cannot go with -c");
	if (options->call_graph == CALL_GRAPH_DWARF && !registers_for_unwinding())
		return error_new(ERROR_UNSUPPORTED, "--call-graph dwarf is not supported on %s",
				 arch_name(arch_of_this_machine()));
	if (attr->type == PERF_TYPE_TRACEPOINT)
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (options->data_addresses)
		attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
	set_rate(options, attr);
	set_call_graph(options, request);
	return NULL;
}
