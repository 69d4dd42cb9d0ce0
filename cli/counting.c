#include "cli/counting.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/output_file.h"
#include "capture/negotiate.h"
#include "cli/console.h"
#include "cli/flags/capture.h"
#include "cli/process/probes.h"
#include "cli/process/stop_signals.h"
#include "cli/view_output.h"
#include "stat/counters.h"
#include "stat/stored.h"

#define NEVER UINT64_MAX
#define GRACE (2ULL * NS_PER_SECOND)	 /* for a command to end after Ctrl-C */
#define WATCH_PERIOD (20ULL * NS_PER_MS) /* of processes that are not our children */

struct counting {
	const struct counting_options *options;
	struct stop_signals signals;
	struct workload workload;
	struct control control;
	struct probe_setup probes;
	struct stat_counters counters;
	struct stat_view view;
	struct readings_writer writer;
	struct stream_sink output;
	struct text title;

	bool counts_command; /* it is the target, and does not just set the duration */
	unsigned runs_done;
	bool is_over;	    /* no further run begins */
	uint64_t origin;    /* when this run's clock started; 0 while it waits for -D */
	unsigned intervals; /* shown in this run */
	int exit_status;
};

static void counting_close(struct counting *counting)
{
	stop_signals_release(&counting->signals);
	workload_end(&counting->workload);
	readings_writer_close(&counting->writer);
	stat_view_close(&counting->view);
	stat_counters_close(&counting->counters);
	control_close(&counting->control);
	text_free(&counting->title);
	if (counting->output.name && counting->output.fd >= 0)
		close(counting->output.fd);
}

static uint64_t now(void)
{
	return clock_now(CLOCK_MONOTONIC);
}

static void wait_for(int fd, uint64_t deadline)
{
	uint64_t start = now();
	struct timespec left = timespec_from_ns(deadline - MIN(start, deadline));

	ppoll(&(struct pollfd){ fd, POLLIN }, 1, deadline == NEVER ? NULL : &left, NULL);
}

/* After a signal, the command gets only a little longer. */
static void await_workload(struct counting *counting)
{
	for (uint64_t deadline = NEVER; now() < deadline;
	     wait_for(counting->signals.fd, deadline)) {
		if (stop_signals_arrived(&counting->signals) && deadline == NEVER)
			deadline = now() + GRACE;
		if (workload_has_ended(&counting->workload))
			return;
	}
}

static struct error *start_workload(struct counting *counting, char **command)
{
	const char *recording = counting->options->recording;

	return workload_fork(command, recording && streq(recording, "-"), &counting->workload);
}

static struct error *run_hook(struct counting *counting, const char *flag, const char *hook)
{
	char *command[] = { (char *)"/bin/sh", (char *)"-c", (char *)hook, NULL };

	if (!hook || counting->workload.pid || stop_signals_arrived(&counting->signals))
		return NULL;
	TRY(start_workload(counting, command));
	TRY(workload_release(&counting->workload));
	await_workload(counting);
	if (!counting->workload.status || stop_signals_arrived(&counting->signals))
		return NULL;
	return error_new(ERROR_SYSTEM, "%s '%s' ended with status %d", flag, hook,
			 counting->workload.status);
}

/* A file is written in place, since others read it while intervals are added. */
static struct error *open_output_file(struct counting *counting, struct counts_output output)
{
	AUTO(text_free) struct text heading = { 0 };
	struct stat status;
	char date[32];

	if (stat(output.path, &status) == 0 && !S_ISREG(status.st_mode))
		return stream_sink_open(output.path, &counting->signals.request, &counting->output);
	TRY(output_check_replaceable(output.path));
	TRY(protect_recordings(output.path, &(struct input_paths){ 0 }));

	int fd = open(output.path,
		      O_WRONLY | O_CREAT | O_CLOEXEC | (output.appends ? O_APPEND : O_TRUNC), 0666);

	if (fd < 0)
		return error_system(errno, "cannot write %s", output.path);

	struct error *error =
		stream_sink_on(fd, output.path, &counting->signals.request, &counting->output);

	close(fd);
	if (!error && counting->options->view.form != SHEET_JSON)
		text_printf(&heading, "# started on %s\n",
			    ctime_r(&(time_t){ time(NULL) }, date) ?: "\n");
	return error ?: text_flush(&heading, &counting->output.sink);
}

static void put_title(struct counting *counting)
{
	const struct capture_target *target = &counting->counters.plan.options.capture.target;
	const char *ids = target->pids ?: target->tids ?: target->user ?: target->cpus;
	struct text *title = &counting->title;

	if (counting->counts_command) {
		for (char **word = counting->options->command; *word; word++) {
			text_put_char(title, title->size ? ' ' : '\'');
			text_put_safe(title, *word);
		}
	} else {
		text_puts(title, target->pids	? "process id '"
				 : target->tids ? "thread id '"
				 : target->user ? "user '"
				 : target->cpus ? "'CPU(s) "
						: "'system wide");
		text_put_safe(title, ids ?: "");
	}
	text_put_char(title, '\'');
}

/* Programs read CSV and JSON from standard error, so only text gets these notes. */
static void explain_scope(const struct counting *counting)
{
	const struct stat_plan *plan = &counting->counters.plan;

	if (counting->options->view.form)
		return;
	target_explain(&plan->target, console_notifier());
	if (!plan->options.capture.all_user && event_list_fell_to_user_mode(&plan->events))
		notify(console_notifier(), NOTICE_NOTE,
		       "counting user mode only, where no thread is ever switched; for the kernel "
		       "too, run as root or run: sudo sysctl kernel.perf_event_paranoid=1");
}

/* The outputs are opened last, so that a refusal leaves earlier files alone. */
static struct error *prepare_first_run(struct counting *counting)
{
	const struct counting_options *options = counting->options;
	const struct stat_readings *readings = &counting->counters.readings;
	struct stat_options stat = options->stat;
	struct stat_view_options view = options->view;

	stat.capture.target.command_pid = counting->workload.pid;
	stat.command = options->command ? counting->workload.name : NULL;
	stat.capture.starts_disabled = counting->control.starts_disabled;
	TRY(probes_prepare(&counting->probes, options->common, &counting->workload, &stat.capture));
	if (counting->workload.is_held && options->runs != 1)
		return error_new(ERROR_USAGE, "-r cannot go with a breakpoint on a variable, whose "
					      "address may change from run to run");
	TRY(stat_counters_open(&stat, &counting->counters));
	counting->counts_command =
		counting->counters.plan.target.kind == TARGET_COMMAND || counting->workload.is_held;
	explain_scope(counting);
	put_title(counting);
	view.title = text_string(&counting->title);
	TRY(text_error(&counting->title));
	TRY(stat_view_open(readings, &view, &counting->output.sink, &counting->view));
	if (options->recording)
		TRY(readings_writer_open(
			options->recording, &counting->signals.request, readings,
			(struct stored_settings){ stat.places, options->interval_ms, view.is_raw },
			&counting->writer));
	return options->output.path ? open_output_file(counting, options->output) : NULL;
}

static struct error *show_interval(struct counting *counting)
{
	const struct counting_options *options = counting->options;
	uint64_t time = counting->origin ? now() - counting->origin : 0;

	counting->intervals++;
	TRY(stat_counters_read(&counting->counters));
	if (options->recording)
		TRY(readings_writer_put(&counting->writer, time, false));
	return options->output.is_silent ? NULL : stat_view_show_interval(&counting->view, time);
}

static struct error *list_events(const struct counting *counting)
{
	AUTO(text_free) struct text names = { 0 };
	struct fd_sink errors = fd_sink_on(STDERR_FILENO, "standard error");

	vec_for_each(event, &counting->counters.readings.events)
		text_printf(&names, "%s\n", event->name);
	return text_flush(&names, &errors.sink);
}

static struct error *obey_orders(struct counting *counting)
{
	for (struct order order; !counting->is_over;) {
		TRY(control_next(&counting->control, &order));
		if (!order.kind)
			return NULL;
		if (order.kind == ORDER_ENABLE || order.kind == ORDER_DISABLE)
			TRY(stat_counters_switch(&counting->counters, order.event,
						 order.kind == ORDER_ENABLE));
		if (order.kind == ORDER_ENABLE && !counting->origin)
			counting->origin = now();
		if (order.kind == ORDER_EVLIST)
			TRY(list_events(counting));
		counting->is_over = order.kind == ORDER_STOP;
	}
	return control_next(&counting->control, &(struct order){ 0 }); /* acknowledges the stop */
}

/* Intervals keep to the run's clock. Those that were missed, as under Ctrl-Z, become one. */
static uint64_t next_interval(const struct counting *counting)
{
	uint64_t length = (uint64_t)counting->options->interval_ms * NS_PER_MS;

	if (!length || !counting->origin)
		return NEVER;
	return counting->origin + ((now() - counting->origin) / length + 1) * length;
}

static bool has_all_intervals(const struct counting *counting)
{
	return counting->options->interval_count &&
	       counting->intervals >= counting->options->interval_count;
}

static struct error *count_to_the_end(struct counting *counting)
{
	const struct counting_options *options = counting->options;
	bool watches =
		!options->command && capture_target_is_of_threads(&options->stat.capture.target);

	for (uint64_t due = NEVER; !has_all_intervals(counting);) {
		if (stop_signals_arrived(&counting->signals)) {
			await_workload(counting);
			break;
		}
		TRY(obey_orders(counting));
		counting->is_over |= watches && stat_counters_target_has_ended(&counting->counters);

		uint64_t end =
			options->timeout_ms && counting->origin
				? counting->origin + (uint64_t)options->timeout_ms * NS_PER_MS
				: NEVER;

		if (counting->is_over || now() >= end ||
		    (options->command && workload_has_ended(&counting->workload)))
			break;
		if (now() >= due) {
			TRY(show_interval(counting));
			due = NEVER;
			continue;
		}
		if (due == NEVER)
			due = next_interval(counting);

		uint64_t look = watches ? now() + WATCH_PERIOD : NEVER;

		wait_for(counting->control.fd, MIN(MIN(due, end), look));
	}
	return NULL;
}

static uint64_t timeval_to_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * NS_PER_US;
}

static void end_workload(struct counting *counting)
{
	struct workload *workload = &counting->workload;
	bool is_cut_short = workload->pid && !stop_signals_arrived(&counting->signals);

	if (is_cut_short) {
		kill(workload->pid, SIGTERM);
		kill(workload->pid, SIGCONT);
		await_workload(counting);
	}
	counting->exit_status = is_cut_short ? 0 : workload->status;
	if (counting->counts_command && !workload->pid)
		stat_counters_add_usage(&counting->counters,
					timeval_to_ns(workload->usage.ru_utime),
					timeval_to_ns(workload->usage.ru_stime));
}

static struct error *measure(struct counting *counting)
{
	const struct counting_options *options = counting->options;
	struct control *control = &counting->control;

	if (!control->starts_disabled)
		TRY(stat_counters_switch(&counting->counters, NULL, true));
	counting->origin = control->switches.count ? 0 : now();
	counting->intervals = 0;
	control_start(control);
	if (options->command)
		TRY(workload_release(&counting->workload));
	TRY(count_to_the_end(counting));
	TRY(stat_counters_switch(&counting->counters, NULL, false));
	if (options->interval_ms && !has_all_intervals(counting))
		TRY(show_interval(counting));
	TRY(stat_counters_read(&counting->counters));
	if (options->command)
		end_workload(counting);
	return NULL;
}

static struct error *sum_up(struct counting *counting)
{
	const struct counting_options *options = counting->options;

	if (options->output.is_silent || (options->interval_ms && !options->sums_intervals) ||
	    !counting->view.runs.elapsed.count)
		return NULL;
	return stat_view_sum_up(&counting->view);
}

static struct error *run_once(struct counting *counting)
{
	const struct counting_options *options = counting->options;

	stat_counters_let_go(&counting->counters);
	TRY(run_hook(counting, "--pre", options->before));
	if (options->syncs)
		sync();
	if (stop_signals_arrived(&counting->signals))
		return NULL;
	if (options->command)
		TRY(start_workload(counting, options->command));
	TRY(counting->runs_done ? stat_counters_follow(&counting->counters, counting->workload.pid)
				: prepare_first_run(counting));
	TRY(measure(counting));
	/* A run that was interrupted would only spoil the mean of the whole ones. */
	if (!counting->view.runs.elapsed.count || !stop_signals_arrived(&counting->signals))
		TRY(stat_view_add_run(&counting->view));
	counting->runs_done++;
	if (options->recording && !options->interval_ms)
		TRY(readings_writer_put(&counting->writer,
					counting->counters.readings.times.elapsed, true));
	return run_hook(counting, "--post", options->after);
}

static struct error *run_all(struct counting *counting)
{
	unsigned runs = counting->options->runs;

	do {
		TRY(run_once(counting));
		if (!runs)
			TRY(sum_up(counting));
	} while (counting->runs_done != runs && !counting->is_over &&
		 !stop_signals_arrived(&counting->signals));
	return NULL;
}

struct error *counting_run(const struct counting_options *options, int *exit_status)
{
	AUTO(counting_close) struct counting counting = { options };
	struct counts_output output = options->output;

	/* The descriptors that the user names come first, or one of ours might pass for them. */
	if (output.fd && fcntl((int)output.fd, F_GETFD) < 0)
		return error_system(errno, "--log-fd %u", output.fd);
	TRY(control_open(&options->control, &counting.control));
	workload_keep_inheritance();
	raise_descriptor_limit();
	TRY(stop_signals_catch(&counting.signals, &counting.workload));
	TRY(control_watch(&counting.control, counting.signals.fd));
	if (!output.path && !output.is_silent)
		TRY(stream_sink_on(output.fd ? (int)output.fd : STDERR_FILENO,
				   output.fd ? "the log" : "standard error",
				   &counting.signals.request, &counting.output));

	/* The runs that were whole are printed even if a later one fails. */
	struct error *error = run_all(&counting);

	error = error_first(error, sum_up(&counting));
	if (counting.writer.writer)
		error = error_first(error, readings_writer_finish(&counting.writer));
	if (!error && counting.workload.pid) {
		stop_signals_release(&counting.signals);
		workload_end(&counting.workload);
		counting.exit_status = counting.workload.status;
	}
	*exit_status = counting.exit_status;
	return error;
}
