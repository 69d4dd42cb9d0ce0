/* The tables of the flags that verbs share. */
#include "cli/common.h"

#define OPTION(member) offsetof(struct common_options, member)

static const struct flag input_flags[] = {
	{ 'i', "input", FLAG_LIST, OPTION(inputs), "FILE",
	  "the recording or archive; - is standard input "
	  "(default: standard input if it is a pipe, or else perf.data)" },
	{ 'f', "force", FLAG_BOOL, OPTION(force), NULL,
	  "do not mention that the recording belongs to another user" },
	{ 0, "jobs", FLAG_NUMBER, OPTION(jobs), "N",
	  "threads to use (default: one for each usable CPU)" },
	{ 0 },
};

static const struct flag merge_flags[] = {
	{ 0, "from-list", FLAG_LIST, OPTION(input_lists), "FILE",
	  "also merge the recordings in this list, one path a line; - is standard input" },
	{ 0 },
};

static const struct flag dump_flags[] = {
	{ 'D', "dump-raw-trace", FLAG_BOOL, OPTION(dump), NULL,
	  "only print every record, decoded, in the order of the file" },
	{ 0 },
};

static const struct flag filter_flags[] = {
	{ 'c', "comms", FLAG_STRING, OPTION(filter.comms), "LIST",
	  "only threads with these names; file://PATH reads a list" },
	{ 0, "pid", FLAG_STRING, OPTION(filter.pids), "LIST", "only these processes" },
	{ 0, "tid", FLAG_STRING, OPTION(filter.tids), "LIST", "only these threads" },
	{ 'C', "cpu", FLAG_STRING, OPTION(filter.cpus), "LIST", "only these CPUs, as in 0,4-7" },
	{ 'd', "dsos", FLAG_STRING, OPTION(filter.objects), "LIST",
	  "only these objects; NAME@BUILD is one build" },
	{ 'S', "symbols", FLAG_STRING, OPTION(filter.symbols), "LIST", "only these functions" },
	{ 0, "time", FLAG_STRING, OPTION(filter.times), "RANGE",
	  "only START,END, as timestamps, from the start (+2,+5) or as times of day (14:30,14:35); "
	  "or a part such as 10%/2 or 20%-50%" },
	{ 0, "filter", FLAG_STRING, OPTION(filter.fields), "EXPRESSION",
	  "only tracepoints whose fields fit, as in 'prev_state & 2 && prev_comm ~ \"post*\"'" },
	{ 0, "host", FLAG_CHOICE, OPTION(host), NULL,
	  "only the host's samples, unless --guest is given too" },
	{ 0, "guest", FLAG_CHOICE, OPTION(guest), NULL,
	  "only guests' samples, unless --host is given too" },
	{ 0 },
};

static const struct flag stack_filter_flags[] = {
	{ 0, "focus", FLAG_PATTERN, OPTION(filter.focus), "REGEX",
	  "only samples whose stack has a matching function, source file or object" },
	{ 0, "ignore", FLAG_PATTERN, OPTION(filter.ignore), "REGEX",
	  "only samples whose stack has no such match" },
	{ 0, "hide", FLAG_PATTERN, OPTION(filter.hide), "REGEX",
	  "take matching frames out of stacks, and charge their callers" },
	{ 0 },
};

static const struct flag event_flags[] = {
	{ 'e', "event", FLAG_STRING, OPTION(selection.event), "NAME",
	  "only this event: a recorded one, or offcpu-time, wall-time, sched-delay, lock-time, "
	  "syscall-time, block-time or call-time" },
	{ 0, "span", FLAG_STRING, OPTION(selection.pair), "BEGIN,END[,FIELD...]",
	  "show the time from each BEGIN event to the END of the same thread, or with the same fields" },
	{ 0, "weight-by", FLAG_STRING, OPTION(selection.weight), "FIELD",
	  "add up a tracepoint's field, such as bytes_alloc, in place of counting its hits" },
	{ 0 },
};

static const struct flag name_flags[] = {
	{ 0, "demangle", FLAG_CHOICE, OPTION(demangle), NULL,
	  "demangle C++, Rust and D names (the default); -v adds their parameters" },
	{ 0 },
};

static const struct flag stack_flags[] = {
	{ 0, "inline", FLAG_CHOICE, OPTION(inlines), NULL,
	  "show inlined functions in stacks (the default)" },
	{ 0, "max-stack", FLAG_NUMBER, OPTION(max_stack), "N",
	  "keep only the innermost N frames of a stack" },
	{ 0 },
};

static const struct flag file_flags[] = {
	{ 0, "root", FLAG_STRING, OPTION(search.root), "DIR",
	  "a copy of the recorded machine; nothing is read from this one" },
	{ 0, "symfs", FLAG_STRING, OPTION(search.symfs), "DIR",
	  "look for programs and debug files under DIR" },
	{ 0, "buildid-dir", FLAG_STRING, OPTION(search.buildid_dir), "DIR",
	  "the build-id cache (default: $PERF_BUILDID_DIR, or else ~/.debug; none with --root)" },
	{ 0, "debuginfod", FLAG_OPTIONAL_STRING, OPTION(search.debuginfod), "URLS",
	  "ask these debug servers (default: $DEBUGINFOD_URLS)" },
	{ 'k', "vmlinux", FLAG_STRING, OPTION(search.host.vmlinux), "FILE",
	  "the kernel's ELF file" },
	{ 0, "module-dir", FLAG_STRING, OPTION(search.module_dir), "DIR",
	  "look for modules in this build tree" },
	{ 0 },
};

static const struct flag boot_flags[] = {
	{ 0, "ignore-vmlinux", FLAG_BOOL, OPTION(search.ignore_vmlinux), NULL, "use no vmlinux" },
	{ 0, "kallsyms", FLAG_STRING, OPTION(search.host.kallsyms), "FILE",
	  "a copy of /proc/kallsyms, or a System.map" },
	{ 0, "kcore", FLAG_STRING, OPTION(search.host.kcore), "FILE",
	  "a copy of /proc/kcore, or an ELF vmcore" },
	{ 0, "no-kcore", FLAG_BOOL, OPTION(search.no_kcore), NULL, "use no kcore" },
	{ 0, "guestmount", FLAG_STRING, OPTION(search.guestmount), "DIR",
	  "a root for each guest, in a folder named after its pid" },
	{ 0, "guestvmlinux", FLAG_STRING, OPTION(search.guest.vmlinux), "FILE",
	  "the guest kernel's ELF file" },
	{ 0, "guestkallsyms", FLAG_STRING, OPTION(search.guest.kallsyms), "FILE",
	  "a copy of the guest's /proc/kallsyms" },
	{ 0, "guestmodules", FLAG_STRING, OPTION(search.guest.modules), "FILE",
	  "a copy of the guest's /proc/modules" },
	{ 0, "trust-symbols", FLAG_BOOL, OPTION(search.trust_symbols), NULL,
	  "use even the sources that were rejected; names may then be wrong" },
	{ 0 },
};

static const struct flag source_text_flags[] = {
	{ 0, "source-dir", FLAG_STRING, OPTION(search.source_dir), "DIR",
	  "look for source files in this tree" },
	{ 0, "prefix", FLAG_STRING, OPTION(search.source_prefix), "DIR",
	  "put DIR before the paths of source files" },
	{ 0, "prefix-strip", FLAG_NUMBER, OPTION(search.source_prefix_strip), "N",
	  "with --prefix, first remove N leading folders" },
	{ 0 },
};

static const struct flag console_flags[] = {
	{ 'v', "verbose", FLAG_COUNT, OPTION(verbose), NULL, "say which files are tried" },
	{ 'q', "quiet", FLAG_BOOL, OPTION(quiet), NULL, "print no warnings" },
	{ 0, "color", FLAG_OPTIONAL_STRING, OPTION(color), "always|never|auto",
	  "when to use colour (default: auto)" },
	{ 0, "stdio-color", FLAG_OPTIONAL_STRING, OPTION(color) },
	{ 0, "no-pager", FLAG_BOOL, OPTION(no_pager), NULL, "write straight to the terminal" },
	{ 'h', "help", FLAG_BOOL, OPTION(help), NULL, "show the verb's help" },
	{ 0 },
};

static const char input_title[] = "Input", filters_title[] = "Filters",
		  names_title[] = "Names and stacks";

const struct flag_group common_flag_groups[] = {
	{ FLAGS_INPUT, input_title, input_flags },
	{ FLAGS_MERGE, input_title, merge_flags },
	{ FLAGS_DUMP, input_title, dump_flags },
	{ FLAGS_EVENTS, "Events", event_flags },
	{ FLAGS_FILTERS, filters_title, filter_flags },
	{ FLAGS_FILTERS | FLAGS_NAMES, filters_title, stack_filter_flags },
	{ FLAGS_NAMES, names_title, name_flags },
	{ FLAGS_STACKS, names_title, stack_flags },
	{ FLAGS_FILES, "Where to find symbols and code", file_flags },
	{ FLAGS_BOOTS, "Other sources for kernels and guests", boot_flags },
	{ FLAGS_SOURCE_TEXT, "Where to find source text", source_text_flags },
	{ 0, "Terminal", console_flags },
	{ 0 },
};

/* Appends a flag as it would be typed, unless it has its default. */
static void spell_flag(struct text *word, const struct flag *flag, const void *member)
{
	bool is_text = flag->type == FLAG_STRING || flag->type == FLAG_PATTERN;

	if (is_text && *(const char *const *)member)
		text_printf(word, "--%s=%s", flag->name, *(const char *const *)member);
	if (flag->type == FLAG_NUMBER && *(const unsigned *)member)
		text_printf(word, "--%s=%u", flag->name, *(const unsigned *)member);
	if (flag->type == FLAG_BOOL && *(const bool *)member)
		text_printf(word, "--%s", flag->name);
	if (flag->type == FLAG_CHOICE && *(const enum flag_choice *)member)
		text_printf(word, "--%s%s",
			    *(const enum flag_choice *)member == CHOICE_NO ? "no-" : "",
			    flag->name);
}

struct error *common_spell_flags(const struct common_options *common, unsigned bits,
				 struct arena *arena, struct strings *words)
{
	AUTO(text_free) struct text word = { 0 };

	for (const struct flag_group *group = common_flag_groups; group->flags; group++) {
		if (!group->bits || (bits & group->bits) != group->bits)
			continue;
		for (const struct flag *flag = group->flags; flag->name; flag++) {
			word.size = 0;
			if (flag->offset != OPTION(search.debuginfod))
				spell_flag(&word, flag, (const char *)common + flag->offset);
			if (word.size)
				TRY(vec_push(&words->list,
					     TRY_ALLOC(arena_strdup(arena, text_string(&word)))));
		}
	}
	return text_error(&word);
}
