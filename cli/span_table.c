#include "cli/span_table.h"

#include <unistd.h>

#include "cli/console.h"
#include "cli/process/probes.h"
#include "cli/process/stop_signals.h"

enum {
	LIVE_STEP_MS = 100
};

void span_table_free(struct span_table *table)
{
	histogram_destroyp(&table->histogram);
	profile_destroy(table->profile);
	session_destroy(table->session);
	live_closep(&table->live);
	workload_end(&table->workload);
	merged_profile_free(&table->merged);
	input_set_close(table->inputs);
	table_plan_free(&table->plan);
	view_output_close(&table->output);
	input_paths_free(&table->paths);
}

static struct error *plan(const struct common_options *common, const struct span_table_flags *given,
			  struct recording_traits traits, const struct recording_info *info,
			  struct span_table *table)
{
	struct table_flags flags = given->table;

	flags.histogram = given->extras.histogram;
	flags.graph = flags.graph ?: "none";
	flags.request.periods =
		given->extras.percentiles ? DISTRIBUTION_BUCKETS : DISTRIBUTION_EXTREMES;
	TRY(table_flags_plan(&flags, common, traits, info, &table->plan, &table->report));
	table_plan_for_text(&table->plan);
	return NULL;
}

static struct error *open_output(const char *path, struct span_table *table)
{
	table->sink = console_paged_output();
	if (!path)
		return NULL;
	TRY(view_output_open(path, false, &table->paths, &table->output));
	table->sink = table->output.sink;
	return NULL;
}

static struct error *read_recordings(const struct invocation *invocation,
				     const struct span_table_flags *flags, struct span_table *table)
{
	const struct capture_target *target = &flags->capture.options.target;
	struct common_options common = *invocation->common;
	const struct input *first;

	common.filter.pids = target->pids ?: common.filter.pids;
	common.filter.tids = target->tids ?: common.filter.tids;
	common.filter.cpus = target->cpus ?: common.filter.cpus;
	TRY(merged_paths(invocation, &table->paths));
	TRY(common_open_inputs(&common, &table->paths, &table->inputs));
	TRY(open_output(flags->output, table));
	TRY(input_set_peek(table->inputs, 0, &first));
	TRY(plan(&common, flags, input_set_traits(table->inputs), first->info, table));

	struct input_plan counting = { table_session_options(&common, &table->plan),
				       .table = &table->plan };

	TRY(input_set_merge(table->inputs, &counting, &table->merged));
	input_set_warn(table->inputs);
	return histogram_build(table->merged.profile, &table->plan.histogram, &table->histogram);
}

static struct error *count_to_the_end(struct span_table *table, struct stop_signals *signals)
{
	struct workload *workload = &table->workload;
	struct capture_wakeup wakeup;

	if (workload->name)
		TRY(workload_release(workload));
	else
		notify(console_notifier(), NOTICE_NOTE, "measuring; press Ctrl-C to stop");
	do {
		TRY(live_wait(table->live, signals->fd, LIVE_STEP_MS, &wakeup));
		TRY(profile_count(table->profile));
	} while (!stop_signals_arrived(signals) &&
		 !(workload->name ? workload_has_ended(workload) : wakeup.target_ended));
	TRY(live_stop(table->live));
	TRY(profile_count(table->profile));
	return table_plan_finish(&table->plan, table->profile);
}

static struct error *watch_machine(struct invocation *invocation,
				   const struct span_table_flags *flags, struct span_table *table)
{
	AUTO(stop_signals_release) struct stop_signals signals = { 0 };
	AUTO(capture_options_free) struct capture_options capture = { 0 };
	struct probe_setup probes;

	TRY(capture_flags_parse(&flags->capture, invocation->argument_count, &capture));
	TRY(open_output(flags->output, table));
	if (invocation->argument_count)
		TRY(workload_fork(invocation->arguments, false, &table->workload));
	capture.target.command_pid = table->workload.pid;
	TRY(probes_prepare(&probes, invocation->common, &table->workload, &capture));
	probes.lookup.wants_calls = true;
	raise_descriptor_limit();
	TRY(stop_signals_catch(&signals, &table->workload));
	TRY(live_open(&capture, &table->live));

	struct record_source *source = live_source(table->live);

	TRY(plan(invocation->common, flags, recording_traits_of(source->info), source->info,
		 table));

	struct session_options options = table_session_options(invocation->common, &table->plan);

	TRY(session_create(source, &options, &table->session));
	TRY(profile_create(table->session, &table->plan.profile, &table->profile));
	TRY(count_to_the_end(table, &signals));
	session_warn(table->session);
	workload_wait(&table->workload);
	invocation->exit_status = table->workload.status;
	return histogram_build(table->profile, &table->plan.histogram, &table->histogram);
}

static bool is_empty(const struct histogram *histogram)
{
	vec_for_each(table, &histogram->tables)
		if (table->entries.count)
			return false;
	return true;
}

struct error *span_table_make(struct invocation *invocation, const struct span_table_flags *flags,
			      bool is_live, struct span_table *table)
{
	if (is_live && invocation->common->inputs.list.count)
		return error_new(ERROR_USAGE,
				 "it either reads a recording or measures the machine");
	TRY(is_live ? watch_machine(invocation, flags, table)
		    : read_recordings(invocation, flags, table));
	if (is_empty(table->histogram))
		notify(console_notifier(), NOTICE_WARNING,
		       "there were no such spans, or none that passes the filters");
	return NULL;
}

struct error *span_table_commit(struct span_table *table)
{
	return table->output.sink ? view_output_commit(&table->output) : NULL;
}
