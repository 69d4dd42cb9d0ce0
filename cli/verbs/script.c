#include "output/script/script.h"

#include "cli/common.h"
#include "cli/console.h"
#include "output/script/json_lines.h"
#include "stat/replay.h"
#include "stat/stored.h"

struct script_flags {
	struct strings fields;
	bool json, reltime, deltatime;
	bool hide_stacks, nanoseconds, full_source_paths;
	bool header, header_only, full_header;
	bool mmaps, tasks, losses, switches, namespaces, cgroups, bpf, text_pokes;
};

#define OPTION(member) offsetof(struct script_flags, member)

static const struct flag flags[] = {
	{ 'F', "fields", FLAG_LIST, OPTION(fields), "LIST",
	  "the fields to print, or +FIELD and -FIELD to edit the default; hw:, sw:, trace:, raw: "
	  "or break: before the list limits it to those events. The fields: comm, pid, tid, cpu, "
	  "misc, time, period, event, trace, addr, data_src, weight, ins_lat, ip, sym, symoff, "
	  "dso, dsoff, srcline, iregs, uregs, brstack, brstacksym, brstackoff, insnlen, insn, "
	  "disasm, phys_addr, data_page_size, code_page_size, wait, tod, srccode, cgroup" },
	{ 0, "json", FLAG_BOOL, OPTION(json), NULL, "print a line of JSON for each sample" },
	{ 'G', "hide-call-graph", FLAG_BOOL, OPTION(hide_stacks), NULL,
	  "print each sample's own address and not its stack" },
	{ 0, "ns", FLAG_BOOL, OPTION(nanoseconds), NULL, "print times in nanoseconds" },
	{ 0, "reltime", FLAG_BOOL, OPTION(reltime), NULL, "print times since the first line" },
	{ 0, "deltatime", FLAG_BOOL, OPTION(deltatime), NULL, "print times since the line before" },
	{ 0, "full-source-path", FLAG_BOOL, OPTION(full_source_paths), NULL,
	  "print the folders of source files too" },
	{ 0, "header", FLAG_BOOL, OPTION(header), NULL, "begin with the recording's header" },
	{ 0, "header-only", FLAG_BOOL, OPTION(header_only), NULL, "print only the header" },
	{ 'I', "show-info", FLAG_BOOL, OPTION(full_header), NULL,
	  "begin with the header, topology and caches included" },
	{ 0, "show-mmap-events", FLAG_BOOL, OPTION(mmaps), NULL, "print maps as they are made" },
	{ 0, "show-task-events", FLAG_BOOL, OPTION(tasks), NULL, "print forks, renames and exits" },
	{ 0, "show-lost-events", FLAG_BOOL, OPTION(losses), NULL, "print where records were lost" },
	{ 0, "show-switch-events", FLAG_BOOL, OPTION(switches), NULL, "print context switches" },
	{ 0, "show-namespace-events", FLAG_BOOL, OPTION(namespaces), NULL,
	  "print namespace changes" },
	{ 0, "show-cgroup-events", FLAG_BOOL, OPTION(cgroups), NULL, "print new cgroups" },
	{ 0, "show-bpf-events", FLAG_BOOL, OPTION(bpf), NULL,
	  "print BPF programs as they come and go" },
	{ 0, "show-text-poke-events", FLAG_BOOL, OPTION(text_pokes), NULL,
	  "print changes to the kernel's code" },
	{ 0 },
};

static uint32_t shown_records(const struct script_flags *given)
{
	return (given->mmaps ? 1U << RECORD_MMAP | 1U << RECORD_MMAP2 : 0) |
	       (given->tasks ? 1U << RECORD_COMM | 1U << RECORD_FORK | 1U << RECORD_EXIT : 0) |
	       (given->losses ? 1U << RECORD_LOST : 0) |
	       (given->switches ? 1U << RECORD_SWITCH | 1U << RECORD_SWITCH_CPU_WIDE : 0) |
	       (given->namespaces ? 1U << RECORD_NAMESPACES : 0) |
	       (given->cgroups ? 1U << RECORD_CGROUP : 0) |
	       (given->bpf ? 1U << RECORD_KSYMBOL | 1U << RECORD_BPF_EVENT : 0) |
	       (given->text_pokes ? 1U << RECORD_KSYMBOL | 1U << RECORD_TEXT_POKE : 0);
}

static struct error *run_script(struct invocation *invocation)
{
	const struct script_flags *given = invocation->options;
	struct script_options options = {
		.fields.hides_stacks = given->hide_stacks,
		.fields.is_for_json = given->json,
		.time_origin = given->reltime	  ? SINCE_FIRST_LINE
			       : given->deltatime ? SINCE_PREVIOUS_LINE
						  : SINCE_BOOT,
		.nanoseconds = given->nanoseconds,
		.full_source_paths = given->full_source_paths,
		.shown_records = shown_records(given),
	};
	struct event_selection *selection = &invocation->common->selection;
	AUTO(input_close) struct input input = { 0 };
	bool has_header = given->header || given->header_only || given->full_header;

	if (given->reltime && given->deltatime)
		return error_new(ERROR_USAGE, "--reltime and --deltatime exclude each other");
	if (given->json && has_header)
		return error_new(ERROR_USAGE, "the header is text, so it does not go with --json");
	selection->is_exclusive = true;
	selection->usual_spans = SPAN_BIT(SPAN_OFF_CPU);
	vec_for_each(list, &given->fields.list)
		TRY(script_fields_parse(&options.fields, *list));
	TRY(common_open_input(invocation->common, NULL, &input));
	if (has_header)
		TRY(input_print_header(&input, given->full_header));
	if (given->header_only)
		return NULL;
	if (recording_has_readings(input.info) && (given->json || given->fields.list.count))
		return error_new(ERROR_USAGE, "%s has counts and no samples; try `stat report -j`",
				 input.path);
	if (recording_has_readings(input.info))
		return stat_replay_readings(input.stored.reader, console_paged_output());

	TRY(script_fields_check(&options.fields, input.info));
	TRY(common_start_input(
		invocation->common,
		script_needs(&options, input.info, selection_spans_in(selection, input.info)),
		&input));
	TRY((given->json ? script_print_json : script_print)(input.session, &options,
							     console_paged_output()));
	session_warn(input.session);
	return NULL;
}

static const struct verb_example examples[] = {
	{ "perfsym script", "print every sample of perf.data, with its stack" },
	{ "perfsym script -G -F +srcline,+disasm",
	  "print one line for each sample, with its source line and instruction" },
	{ "perfsym script -F comm,tid,time,ip,sym --time 10%/3",
	  "print chosen fields for the third tenth of the recording" },
	{ "perfsym script --reltime --time +2,+2.5 --focus '^malloc$'",
	  "print the samples under malloc in half a second" },
	{ "perfsym script --json | jq .symbol", "hand the samples to another program" },
	{ "perf record -o - -g ./app | perfsym script", "read a recording as it is made" },
	{ 0 },
};

const struct verb script_verb = {
	.name = "script",
	.summary = "print every sample, in time order",
	.description = "Prints each sample with its thread, time, event and stack, in the text of "
		       "`perf script`, so that the tools which read that text read this too.\n"
		       "A frame that cannot be named with evidence keeps its address and object, "
		       "and shows [unknown]. `perfsym why` gives the reason.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct script_flags),
	.common_flags = FLAGS_INPUT | FLAGS_SOURCES | FLAGS_FILTERS | FLAGS_NAMES | FLAGS_STACKS |
			FLAGS_SOURCE_TEXT | FLAGS_DUMP | FLAGS_EVENTS,
	.run = run_script,
};
