#include "cli/sampling.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/flags/capture.h"
#include "cli/process/signals.h"
#include "cli/process/stop_signals.h"

/* What runs while samples are taken. */
struct recording_run {
	const struct recorder_options *options;
	struct recorder *recorder;
	struct workload *workload;
	struct control *control;
	struct stop_signals *signals;
	bool is_cut_short; /* by an order or by --max-size */
};

static void list_events(const struct recording_info *info)
{
	vec_for_each(event, &info->events)
		notify(console_notifier(), NOTICE_NOTE, "%s", (*event)->name);
}

static struct error *obey(struct recording_run *run, struct order order)
{
	switch (order.kind) {
	case ORDER_ENABLE:
	case ORDER_DISABLE:
		return recorder_enable(run->recorder, order.event, order.kind == ORDER_ENABLE);
	case ORDER_SNAPSHOT:
		return series_takes_requests(&run->options->policy)
			       ? recorder_switch_file(run->recorder)
			       : error_new(ERROR_USAGE,
					   "snapshot needs --switch-output or --overwrite");
	case ORDER_EVLIST:
		list_events(recorder_info(run->recorder));
		break;
	case ORDER_STOP:
		run->is_cut_short = true;
		break;
	case ORDER_NONE:
	case ORDER_PING:
		break;
	}
	return NULL;
}

/* The rings are read after each order, so that no flood of orders can make them overflow. */
static struct error *take_orders(struct recording_run *run)
{
	for (struct order order; !run->is_cut_short;) {
		TRY(control_next(run->control, &order));
		if (!order.kind || stop_signals_arrived(run->signals))
			return NULL;

		struct error *error = obey(run, order);

		if (error && error->code != ERROR_USAGE)
			return error;
		if (error)
			notify(console_notifier(), NOTICE_WARNING, "--control: %s", error->message);
		error_free(error);
		TRY(recorder_step(run->recorder));
	}
	return NULL;
}

static struct error *sample_to_the_end(struct recording_run *run)
{
	control_start(run->control);
	for (struct capture_wakeup wakeup; !run->is_cut_short;) {
		TRY(recorder_wait(run->recorder, run->control->fd, &wakeup));
		if (wakeup.fd_is_ready)
			TRY(take_orders(run));

		/*
		 * Signals are checked after every wait, not only when the signalfd woke us, because
		 * a blocked write to a pipe may have read the signal already.
		 */
		bool is_over = stop_signals_arrived(run->signals) ||
			       (run->workload->name ? workload_has_ended(run->workload)
						    : wakeup.target_ended);

		if (run->signals->has_request) {
			run->signals->has_request = false;
			TRY(recorder_switch_file(run->recorder));
		}
		if (is_over)
			return NULL;
		TRY(recorder_step(run->recorder));
		run->is_cut_short |= recorder_totals(run->recorder).output.is_full;
	}
	return NULL;
}

static void sum_up(struct recorder_totals totals, const struct series_policy *policy)
{
	const struct series_state *output = &totals.output;

	if (totals.lost)
		notify(console_notifier(), NOTICE_WARNING,
		       "lost %" PRIu64 " samples (%.1f%%) in the kernel; raise %s-m, or lower -F",
		       totals.lost, percent_of(totals.lost, totals.lost + totals.taken),
		       geteuid() ? "`ulimit -l` and " : "");
	if (totals.throttles)
		notify(console_notifier(), NOTICE_WARNING,
		       "the kernel throttled sampling %" PRIu64 " times; lower -F",
		       totals.throttles);
	if (output->is_full)
		notify(console_notifier(), NOTICE_NOTE, "stopped at --max-size");
	if (!policy->switches)
		notify(console_notifier(), NOTICE_NOTE,
		       "wrote %" PRIu64 " sample%s, %.3f MB, to %s", output->samples,
		       output->samples == 1 ? "" : "s", (double)output->size / MIB,
		       streq(output->name, "-") ? "standard output" : output->name);
}

static struct error *record(struct recorder_options options, struct workload *workload,
			    struct control *control, bool *is_cut_short)
{
	AUTO(stop_signals_release) struct stop_signals signals = { 0 };
	AUTO(recorder_closep) struct recorder *recorder = NULL;

	raise_descriptor_limit(); /* after the fork, so the command keeps its limit */
	signals_survive_shrunken_files();
	TRY(stop_signals_catch(&signals, workload));
	TRY(control_watch(control, signals.fd));
	signals.takes_requests = series_takes_requests(&options.policy);
	options.stop = &signals.request;
	TRY(recorder_open(&options, &recorder));
	if (workload->name)
		TRY(workload_release(workload));
	else
		notify(console_notifier(), NOTICE_NOTE, "recording; press Ctrl-C to stop");

	struct recording_run run = { &options, recorder, workload, control, &signals };
	struct error *error = sample_to_the_end(&run);

	*is_cut_short = run.is_cut_short;
	/*
	 * Notices are held until the signals are unblocked. A write to a stalled standard error
	 * could not be interrupted before then.
	 */
	console_hold_notices(true);
	error = error_first(error, recorder_finish(recorder));
	if (!error)
		sum_up(recorder_totals(recorder), &options.policy);
	return error;
}

struct error *sampling_run(const struct recorder_options *options, struct workload *workload,
			   struct control *control, int *exit_status)
{
	bool is_cut_short = false;
	struct error *error = record(*options, workload, control, &is_cut_short);

	console_hold_notices(false);
	console_finish();
	/* As in perf, a command that we end was no failure. */
	if (is_cut_short && !workload_has_ended(workload))
		return error;
	if (!error)
		workload_wait(workload);
	*exit_status = workload->status;
	return error;
}
