#include "capture/sample_options.h"

#include "capture/open.h"
#include "recording/registers.h"

bool call_graph_called(struct slice name, enum call_graph *call_graph)
{
	static const char *const names[] = {
		[CALL_GRAPH_NONE] = "no",
		[CALL_GRAPH_FRAME_POINTERS] = "fp",
		[CALL_GRAPH_DWARF] = "dwarf",
		[CALL_GRAPH_LBR] = "lbr",
	};

	for (*call_graph = 0; *call_graph < ARRAY_SIZE(names); ++*call_graph)
		if (slice_is(name, names[*call_graph]))
			return true;
	return false;
}

struct error *sample_parse_call_graph(const char *text, struct sample_options *options)
{
	struct slice rest = slice_of(text), method = slice_cut(&rest, ',');
	bool has_number = text[method.size];
	uint64_t number = 0;

	if (!call_graph_called(method, &options->call_graph) || !options->call_graph ||
	    (has_number && options->call_graph == CALL_GRAPH_LBR))
		return error_new(ERROR_USAGE,
				 "--call-graph takes fp[,DEPTH], dwarf[,SIZE] or lbr, not '%s'",
				 text);
	if (has_number && (!slice_to_number(rest, &number) || !number || number > MAX_STACK_SIZE))
		return error_new(ERROR_USAGE, "--call-graph %s: the number must be from 1 to %d",
				 text, MAX_STACK_SIZE);

	if (options->call_graph == CALL_GRAPH_DWARF)
		options->stack_size = (uint32_t)align_up(number, sizeof(uint64_t));
	else
		options->max_stack = (uint16_t)number;
	return NULL;
}

struct error *sample_parse_frequency(const char *text, struct sample_options *options)
{
	if (streq(text, "max"))
		options->frequency = (uint64_t)kernel_setting_number(MAX_RATE_SETTING, 0);
	else if (!slice_to_number(slice_of(text), &options->frequency) || !options->frequency)
		return error_new(ERROR_USAGE, "-F takes samples a second or 'max', not '%s'", text);
	return NULL;
}

struct error *sample_parse_period(const char *text, struct sample_options *options)
{
	if (!slice_to_number(slice_of(text), &options->period) || !options->period ||
	    options->period > INT64_MAX)
		return error_new(ERROR_USAGE, "-c takes a number of events, not '%s'", text);
	return NULL;
}

/* The name of each bit of a mask. A bit without one is NULL, and a wide register has two bits. */
struct bit_names {
	const char *of[64];
};

/* Returns the first word of `text` that is no name, or a slice without data. */
static struct slice parse_mask(struct slice text, const struct bit_names *names, uint64_t *mask)
{
	*mask = 0;
	while (text.size) {
		struct slice word = slice_cut(&text, ',');
		uint64_t named = 0;

		for (unsigned bit = 0; bit < ARRAY_SIZE(names->of); bit++)
			if (names->of[bit] && slice_is_caseless(word, names->of[bit]))
				named |= UINT64_C(1) << bit;
		if (!named)
			return word;
		*mask |= named;
	}
	return (struct slice){ 0 };
}

static struct error *list_names(const char *what, const struct bit_names *names)
{
	AUTO(text_free) struct text list = { 0 };

	for (unsigned bit = 0; bit < ARRAY_SIZE(names->of); bit++)
		if (names->of[bit] && !(bit && strings_agree(names->of[bit], names->of[bit - 1])))
			text_printf(&list, " %s", names->of[bit]);
	TRY(text_error(&list));
	return error_new(ERROR_USAGE, "available %s:%s", what, text_string(&list));
}

struct error *sample_parse_branches(struct slice text, uint64_t *branches)
{
	static const struct bit_names filters = { {
		"u",	    "k",	 "hv",	      "any",	  "any_call", "any_ret", "ind_call",
		"abort_tx", "in_tx",	 "no_tx",     "cond",	  "stack",    "ind_jmp", "call",
		"no_flags", "no_cycles", "save_type", "hw_index", "priv",     "counter",
	} };
	struct slice unknown = parse_mask(text, &filters, branches);

	if (unknown.data)
		return error_wrap(list_names("filters", &filters),
				  "no branch filter is called '%.*s'", SLICE_ARGS(unknown));
	if (!(*branches & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
		*branches |= PERF_SAMPLE_BRANCH_ANY;
	return NULL;
}

/* x86 cannot sample four of its segment registers. */
uint64_t sample_general_registers(void)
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

/* Only the precise events of some Intel cores have them. */
static uint64_t vector_registers(void)
{
	const struct perf_event_attr attr = {
		.sample_period = INT32_MAX,
		.sample_type = PERF_SAMPLE_REGS_INTR,
		.sample_regs_intr = X86_XMM_REGISTERS,
		.precise_ip = 1,
		.disabled = true,
		.exclude_kernel = true,
	};

	return arch_of_this_machine() == ARCH_X86_64 && perf_event_can_open(&attr, 0, -1)
		       ? X86_XMM_REGISTERS
		       : 0;
}

struct error *sample_parse_registers(const char *text, bool is_at_interrupt, uint64_t *registers)
{
	enum arch arch = arch_of_this_machine();
	struct bit_names names = { 0 };

	*registers = sample_general_registers();
	if (!*registers)
		return error_new(ERROR_UNSUPPORTED, "registers cannot be recorded on %s",
				 arch_name(arch));
	if (!*text)
		return NULL;

	uint64_t available = *registers | (is_at_interrupt ? vector_registers() : 0);

	for (unsigned bit = 0; bit < ARRAY_SIZE(names.of); bit++)
		names.of[bit] = available >> bit & 1 ? register_name(arch, bit) : NULL;
	if (streq(text, "?"))
		return list_names("registers", &names);

	struct slice unknown = parse_mask(slice_of(text), &names, registers);

	return unknown.data ? error_wrap(list_names("registers", &names),
					 "no register is called '%.*s'", SLICE_ARGS(unknown))
			    : NULL;
}
