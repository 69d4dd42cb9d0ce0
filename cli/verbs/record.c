#include <inttypes.h>
#include <unistd.h>

#include "cli/common.h"
#include "cli/console.h"
#include "cli/flags/capture.h"
#include "cli/process/signals.h"
#include "cli/process/stop_signals.h"
#include "cli/process/workload.h"
#include "record/cache/cache_store.h"
#include "record/recorder.h"

enum {
	MAX_COMPRESSION_LEVEL = 22
};

struct record_flags {
	struct capture_flags capture;
	const char *output, *cache;
	bool kcore, no_cache;
	unsigned compression_level;
};

#define OPTION(member) offsetof(struct record_flags, member)
#define CAPTURE(member) OPTION(capture.member)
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
	{ 'G', "cgroup", FLAG_LIST, CAPTURE(cgroups), "CGROUPS",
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
	{ 0 },
};

static struct error *sample_to_the_end(struct recorder *recorder, struct stop_signals *signals,
				       struct workload *workload)
{
	for (struct capture_wakeup wakeup;;) {
		TRY(recorder_step(recorder, signals->fd, &wakeup));
		/*
		 * Signals are checked after every step, not only when the signalfd woke us, because
		 * a blocked write to a pipe may have read the signal already.
		 */
		if (stop_signals_arrived(signals) ||
		    (workload->name ? workload_has_ended(workload) : wakeup.target_ended))
			return NULL;
	}
}

static void sum_up(struct recorder_totals totals, const char *output)
{
	if (totals.lost)
		notify(console_notifier(), NOTICE_WARNING,
		       "lost %" PRIu64 " samples (%.1f%%) in the kernel; raise %s-m, or lower -F",
		       totals.lost, percent_of(totals.lost, totals.lost + totals.samples),
		       geteuid() ? "`ulimit -l` and " : "");
	if (totals.throttles)
		notify(console_notifier(), NOTICE_WARNING,
		       "the kernel throttled sampling %" PRIu64 " times; lower -F",
		       totals.throttles);
	notify(console_notifier(), NOTICE_NOTE, "wrote %" PRIu64 " sample%s, %.3f MB, to %s",
	       totals.samples, totals.samples == 1 ? "" : "s", (double)totals.size / MIB,
	       streq(output, "-") ? "standard output" : output);
}

static struct error *record(struct recorder_options options, struct workload *workload,
			    struct recorder_totals *totals)
{
	AUTO(stop_signals_release) struct stop_signals signals = { 0 };
	AUTO(recorder_closep) struct recorder *recorder = NULL;

	raise_descriptor_limit(); /* after the fork, so the command keeps its limit */
	signals_survive_shrunken_files();
	TRY(stop_signals_catch(&signals, workload));
	options.stop = &signals.request;
	TRY(recorder_open(&options, &recorder));
	if (workload->name)
		TRY(workload_release(workload));
	else
		notify(console_notifier(), NOTICE_NOTE, "recording; press Ctrl-C to stop");

	struct error *error = sample_to_the_end(recorder, &signals, workload);

	/*
	 * Notices are held until the signals are unblocked. A write to a stalled standard error
	 * could not be interrupted before then.
	 */
	console_hold_notices(true);
	error = error_first(error, recorder_finish(recorder));
	*totals = recorder_totals(recorder);
	return error;
}

static struct error *run_record(struct invocation *invocation)
{
	const struct record_flags *given = invocation->options;
	AUTO(workload_end) struct workload workload = { 0 };
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(capture_options_free) struct capture_options capture = { 0 };
	struct recorder_options options = {
		.output = given->output ?: "perf.data",
		.compression_level = (int)given->compression_level,
		.keeps_kcore = given->kcore,
		.may_map = true,
	};

	if (given->compression_level > MAX_COMPRESSION_LEVEL)
		return error_new(ERROR_USAGE, "the highest compression level is %d",
				 MAX_COMPRESSION_LEVEL);
	TRY(capture_flags_parse(&given->capture, invocation->argument_count, &capture));
	options.capture = capture;
	if (!given->no_cache)
		TRY(cache_directory(given->cache ?: invocation->common->search.buildid_dir, &arena,
				    &options.cache));
	if (!given->no_cache && !options.cache)
		notify(console_notifier(), NOTICE_WARNING,
		       "$HOME is not set, so nothing is kept in a build-id cache, and what is "
		       "rebuilt or removed will lose its names; name one with --buildid-dir");
	if (invocation->argument_count)
		TRY(workload_fork(invocation->arguments, streq(options.output, "-"), &workload));
	options.capture.target.command_pid = workload.pid;

	struct recorder_totals totals = { 0 };
	struct error *error = record(options, &workload, &totals);

	console_hold_notices(false);
	console_finish();
	if (!error) {
		sum_up(totals, options.output);
		workload_wait(&workload);
	}
	invocation->exit_status = workload.status;
	return error;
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
