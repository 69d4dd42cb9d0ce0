#include "capture/plan.h"
#include "cli/common.h"
#include "cli/console.h"
#include "cli/flags/capture.h"
#include "cli/process/probes.h"
#include "cli/sampling.h"
#include "record/cache/cache_store.h"

enum {
	MAX_COMPRESSION_LEVEL = 22
};

struct record_flags {
	struct capture_flags capture;
	struct control_flags control;
	struct series_policy policy; /* the flags that need no further parsing */
	const char *output, *cache, *switch_output, *most_size;
	bool kcore, no_cache, no_build_ids, is_dry_run;
	unsigned compression_level;
};

#define OPTION(member) offsetof(struct record_flags, member)
#define CAPTURE(member) OPTION(capture.member)
#define CONTROL(member) OPTION(control.member)
#define SAMPLE(member) CAPTURE(sample.member)

static const struct flag flags[] = {
	{ 'e', "event", FLAG_STEP_WITH_VALUE, CAPTURE(events), "EVENTS",
	  "what to sample (default: cycles, or else cpu-clock)" },
	{ 0, "filter", FLAG_STEP_WITH_VALUE, CAPTURE(events), "EXPRESSION",
	  "only hits of the tracepoints just named whose fields fit, as in 'bytes_req > 4096'" },
	{ 0, "exclude-perf", FLAG_STEP, CAPTURE(events), NULL,
	  "leave out the recorder's own hits of them" },
	{ 0, "off-cpu", FLAG_BOOL, CAPTURE(options.off_cpu), NULL,
	  "record where threads wait too, for how long, and who wakes them; implies -g" },
	SAMPLE_FLAG_ROWS(SAMPLE),

	{ 'p', "pid", FLAG_STRING, CAPTURE(options.target.pids), "PIDS",
	  "sample running processes" },
	{ 't', "tid", FLAG_STRING, CAPTURE(options.target.tids), "TIDS", "sample running threads" },
	{ 'u', "uid", FLAG_STRING, CAPTURE(options.target.user), "USER",
	  "sample the running processes of a user" },
	{ 0, "with-children", FLAG_BOOL, CAPTURE(options.target.with_children), NULL,
	  "with -p or -u, also the children that run already, and theirs" },
	{ 'a', "all-cpus", FLAG_BOOL, CAPTURE(options.target.all_cpus), NULL,
	  "sample the whole system (the default without a command)" },
	{ 'C', "cpu", FLAG_STRING, CAPTURE(options.target.cpus), "CPUS",
	  "sample these CPUs, such as 0,2-3" },
	{ 'G', "cgroup", FLAG_STEP_WITH_VALUE, CAPTURE(events), "CGROUPS",
	  "sample one cgroup, or one for each event in turn; implies -a" },
	{ 'i', "no-inherit", FLAG_BOOL, CAPTURE(options.no_inherit), NULL,
	  "leave out new threads and children" },
	{ 0, "per-thread", FLAG_BOOL, CAPTURE(options.no_inherit), NULL, NULL },
	{ 0, "all-user", FLAG_BOOL, CAPTURE(options.all_user), NULL, "sample user mode only" },
	{ 0, "all-kernel", FLAG_BOOL, CAPTURE(options.all_kernel), NULL, "sample the kernel only" },

	{ 0, "sample-cpu", FLAG_BOOL, CAPTURE(options.sample_cpu), NULL,
	  "record each sample's CPU" },
	{ 0, "switch-events", FLAG_BOOL, CAPTURE(options.switch_events), NULL,
	  "record context switches" },
	{ 0, "all-cgroups", FLAG_BOOL, CAPTURE(options.all_cgroups), NULL,
	  "record each sample's cgroup" },
	{ 0, "namespaces", FLAG_BOOL, CAPTURE(options.namespaces), NULL,
	  "record each thread's namespaces" },
	{ 'k', "clockid", FLAG_STRING, CAPTURE(clock), "CLOCK",
	  "time samples by mono (the default), raw, real, boot or tai" },

	{ 0, "guest", FLAG_BOOL, CAPTURE(options.guest), NULL, "sample KVM guests too" },
	{ 0, "no-host", FLAG_BOOL, CAPTURE(options.no_host), NULL,
	  "sample guests only, where the event can tell them apart" },
	{ 0, "guestmount", FLAG_STRING, CAPTURE(options.guestmount), "DIR",
	  "sample guests too, and find each one's root in DIR/PID" },
	{ 0, "guestkallsyms", FLAG_STRING, CAPTURE(options.guest_kallsyms), "FILE",
	  "sample guests too, given a copy of the guest's /proc/kallsyms" },
	{ 0, "guestmodules", FLAG_STRING, CAPTURE(options.guest_modules), "FILE",
	  "sample guests too, given a copy of the guest's /proc/modules" },

	{ 'o', "output", FLAG_STRING, OPTION(output), "FILE",
	  "where to write, or - for standard output (default: perf.data)" },
	{ 'z', "compression-level", FLAG_OPTIONAL_NUMBER, OPTION(compression_level), "N",
	  "compress with zstd, at a level from 1 (the default) to 22" },
	{ 'm', "mmap-pages", FLAG_STRING, CAPTURE(ring_size), "SIZE",
	  "each CPU's ring buffer, in pages or as 512K, 4M" },
	{ 0, "kcore", FLAG_BOOL, OPTION(kcore), NULL,
	  "keep the live kernel code; the output becomes a directory" },
	{ 0, "buildid-dir", FLAG_STRING, OPTION(cache), "DIR",
	  "the build-id cache (default: $PERF_BUILDID_DIR, or else ~/.debug)" },
	{ 'N', "no-buildid-cache", FLAG_BOOL, OPTION(no_cache), NULL,
	  "keep nothing in the build-id cache" },
	{ 'B', "no-buildid", FLAG_BOOL, OPTION(no_build_ids), NULL,
	  "like -N, and list no build-ids in the header; the maps still have theirs" },

	CONTROL_FLAG_ROWS(CONTROL),
	{ 0, "max-size", FLAG_STRING, OPTION(most_size), "SIZE",
	  "stop once so much is written, as 500M" },
	{ 0, "switch-output", FLAG_ATTACHED_STRING, OPTION(switch_output), "WHEN",
	  "begin a new file on SIGUSR2, and after a size or a time such as 100M or 5m" },
	{ 0, "switch-max-files", FLAG_NUMBER, OPTION(policy.most_files), "N",
	  "keep only the latest N of those files" },
	{ 0, "timestamp-filename", FLAG_BOOL, OPTION(policy.stamps_name), NULL,
	  "add the time to the name of the finished file" },
	{ 0, "overwrite", FLAG_BOOL, OPTION(policy.overwrites), NULL,
	  "hold only the latest samples, as many as -m allows; write them on SIGUSR2 and at the end" },
	{ 0, "dry-run", FLAG_BOOL, OPTION(is_dry_run), NULL,
	  "check the flags and events, and stop" },
	{ 0 },
};

static struct error *parse_output_flags(const struct record_flags *given,
					struct recorder_options *options)
{
	*options = (struct recorder_options){
		.output = given->output ?: "perf.data",
		.policy = given->policy,
		.lists_no_build_ids = given->no_build_ids,
		.compression_level = (int)given->compression_level,
		.keeps_kcore = given->kcore,
		.may_map = true,
	};
	if (given->compression_level > MAX_COMPRESSION_LEVEL)
		return error_new(ERROR_USAGE, "the highest compression level is %d",
				 MAX_COMPRESSION_LEVEL);
	if (given->switch_output)
		TRY(series_parse_switch(given->switch_output, &options->policy));
	return given->most_size ? series_parse_size(given->most_size, &options->policy) : NULL;
}

static struct error *find_cache(const struct invocation *invocation, struct arena *arena,
				const char **cache)
{
	const struct record_flags *given = invocation->options;

	if (given->no_cache || given->no_build_ids)
		return NULL;
	TRY(cache_directory(given->cache ?: invocation->common->search.buildid_dir, arena, cache));
	if (!*cache)
		notify(console_notifier(), NOTICE_WARNING,
		       "$HOME is not set, so nothing is kept in a build-id cache, and what is "
		       "rebuilt or removed will lose its names; name one with --buildid-dir");
	return NULL;
}

static struct error *check_events(const struct capture_options *options)
{
	AUTO(capture_plan_free) struct capture_plan plan = { 0 };

	return capture_plan_make(options, &plan);
}

static struct error *run_record(struct invocation *invocation)
{
	const struct record_flags *given = invocation->options;
	AUTO(workload_end) struct workload workload = { 0 };
	AUTO(control_close) struct control control = { 0 };
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(capture_options_free) struct capture_options capture = { 0 };
	struct recorder_options options;
	struct probe_setup probes;

	TRY(parse_output_flags(given, &options));
	TRY(capture_flags_parse(&given->capture, invocation->argument_count, &capture));
	TRY(find_cache(invocation, &arena, &options.cache));
	TRY(control_open(&given->control, &control));
	if (invocation->argument_count)
		TRY(workload_fork(invocation->arguments, streq(options.output, "-"), &workload));
	capture.target.command_pid = workload.pid;
	capture.starts_disabled = control.starts_disabled;
	capture.is_switchable = control.starts_disabled || given->control.channel;
	TRY(probes_prepare(&probes, invocation->common, &workload, &capture));
	if (given->is_dry_run)
		return check_events(&capture);
	options.capture = capture;
	return sampling_run(&options, &workload, &control, &invocation->exit_status);
}

/* What `record` has in common with the verbs that only add events to it. */
#define RECORDING_VERB(...)                                                                    \
	.synopsis = "[COMMAND [ARGUMENT...]]", .flags = flags,                                 \
	.options_size = sizeof(struct record_flags),                                           \
	.default_options = &(const struct record_flags){ __VA_ARGS__ }, .takes_command = true, \
	.run = run_record

static const struct verb_example examples[] = {
	{ "perfsym record -g ./server --bench", "profile a command, with call graphs" },
	{ "perfsym record --call-graph dwarf -p 1234 sleep 10",
	  "sample ten seconds of a running program that has no frame pointers" },
	{ "sudo perfsym record --off-cpu -p 1234 sleep 10",
	  "record where it waits as well as where it runs" },
	{ "sudo perfsym record -a --kcore",
	  "sample the whole system until Ctrl-C, and keep its live kernel code" },
	{ "sudo perfsym record -e 'sched:sched_wak*' -a sleep 1", "record tracepoints" },
	{ "sudo perfsym record -a -g -F 19 --switch-output=1m --switch-max-files=60",
	  "keep the last hour, in a file for each minute" },
	{ "perfsym record -o - ./demo | perfsym script",
	  "print the samples without writing a file" },
	{ 0 },
};

const struct verb record_verb = {
	.name = "record",
	.summary = "sample a command, running processes or the whole system",
	.description =
		"Samples through perf_event_open and writes a perf.data that perf reads too. It "
		"lasts until COMMAND ends, or else until the sampled threads end or Ctrl-C. The "
		"exit status is the command's. An earlier recording becomes FILE.old.\n"
		"Every object gets its build-id, and modules that come and go get their maps. "
		"Whatever might be gone later goes to the build-id cache: kallsyms, the vdso, and "
		"sampled programs with their debug files. Of the distribution's programs, only "
		"the symbols are kept.\n"
		"To record for long, --switch-output begins new files, each of which reads by itself, "
		"and --overwrite holds the latest samples until SIGUSR2 asks for them.\n"
		"An event is a name (cycles, cpu-clock, LLC-load-misses), a raw code (r01c2), a "
		"tracepoint (sched:sched_switch, with * and ?) or PMU/TERMS/, then :MODIFIERS "
		"such as u, k, G, H and p. Commas separate events, and braces group them.\n",
	.examples = examples,
	RECORDING_VERB(.output = NULL),
};

#define EXAMPLE(...) ((const struct verb_example[]){ { __VA_ARGS__ }, { 0 } })

const struct verb sched_record_verb = {
	.name = "sched record",
	.summary = "record the scheduler's events on every CPU",
	.description =
		"Runs `record -a` with the tracepoints of switches, wake-ups, migrations and run "
		"time, for `sched latency` and `sched timehist`.\n",
	.examples =
		EXAMPLE("sudo perfsym sched record sleep 5", "five seconds of the whole system"),
	RECORDING_VERB(SCHED_CAPTURE),
};

const struct verb lock_record_verb = {
	.name = "lock record",
	.summary = "record the waits for the kernel's locks",
	.description =
		"Runs `record -g` with the tracepoints lock:contention_begin and lock:contention_end, "
		"for `lock contention`. They came with Linux 5.19.\n",
	.examples =
		EXAMPLE("sudo perfsym lock record -a sleep 5", "five seconds of the whole system"),
	RECORDING_VERB(LOCK_CAPTURE),
};

const struct verb trace_record_verb = {
	.name = "trace record",
	.summary = "record system calls",
	.description =
		"Runs `record` with the tracepoints raw_syscalls:sys_enter and raw_syscalls:sys_exit, "
		"for `trace -s -i`.\n",
	.examples = EXAMPLE("sudo perfsym trace record -g ./server",
			    "a command's calls, with their stacks"),
	RECORDING_VERB(SYSCALL_CAPTURE),
};

const struct verb block_record_verb = {
	.name = "block record",
	.summary = "record the requests to block devices",
	.description = "Runs `record -a -g` with the tracepoints block:block_rq_issue and "
		       "block:block_rq_complete, for `block latency`.\n",
	.examples =
		EXAMPLE("sudo perfsym block record sleep 5", "five seconds of the whole system"),
	RECORDING_VERB(BLOCK_CAPTURE),
};
