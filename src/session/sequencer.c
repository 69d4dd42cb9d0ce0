#include "session/sequencer.h"

#include "recording/reading.h"

struct error *sequencer_init(struct sequencer *sequencer, struct record_source *source,
			     struct machine *machine, struct pool *pool,
			     const struct workers *workers, const struct session_options *options)
{
	sequencer->source = source;
	sequencer->machine = machine;
	sequencer->recent_contexts = machine_recent_contexts(machine);
	TRY(pipeline_init(&sequencer->pipeline, pool, workers));
	return tracking_init(&sequencer->tracking, source, machine, options, &sequencer->pipeline);
}

void sequencer_free(struct sequencer *sequencer)
{
	pipeline_free(&sequencer->pipeline);
	preloader_free(&sequencer->preloader);
	tracking_free(&sequencer->tracking);
	cgroups_free(&sequencer->cgroups);
}

static struct error *take_sample(struct sequencer *sequencer, const struct record *record)
{
	struct thread_context *context = recent_context_of(sequencer->recent_contexts, record);

	if (unlikely(!context))
		TRY(machine_context_of_sample(sequencer->machine, record, &context));
	if (unlikely(tracking_may_want_event(&sequencer->tracking, record->event))) {
		bool is_replaced;

		TRY(tracking_take_sample(&sequencer->tracking,
					 &(struct tracked_record){ *record, context },
					 &is_replaced));
		if (is_replaced)
			return NULL;
	}
	if (unlikely(preloader_wants_next(&sequencer->preloader))) {
		TRY(preloader_consider(&sequencer->preloader, record, context));
		if (sequencer->preloader.kernel_load)
			sequencer->pipeline.kernel_load = TAKE(sequencer->preloader.kernel_load);
	}
	return pipeline_add_sample(&sequencer->pipeline, record, context);
}

static void count_losses(struct sequencer *sequencer, const struct record *record)
{
	struct lost_record lost;

	if (record->type == RECORD_LOST && record_decode_lost(record, &lost))
		sequencer->lost_records += lost.count;
	/* Even with no tracker to ask for them, a live source's gaps must not pile up. */
	if (record->type == RECORD_LOST && sequencer->source->losses)
		loss_log_advance(sequencer->source->losses, record->time);
	if (record_counts_lost_samples(record) && record_decode_lost(record, &lost))
		sequencer->lost_samples += lost.count;
}

/* In the records that perf makes up for what was there before, only the body names a thread. */
static struct sample_id thread_of(const struct record *record)
{
	struct sample_id ids = record_sample_id(record);
	struct mmap_record mmap;
	struct comm_record comm;
	struct task_record task;

	if (ids.tid || record->time)
		return ids;
	if (record->type == RECORD_COMM && record_decode_comm(record, &comm))
		return (struct sample_id){ .pid = comm.pid, .tid = comm.tid };
	if (record->type == RECORD_FORK && record_decode_task(record, &task))
		return (struct sample_id){ .pid = task.pid, .tid = task.tid };
	if ((record->type == RECORD_MMAP || record->type == RECORD_MMAP2) &&
	    record_decode_mmap(record, &mmap))
		return (struct sample_id){ .pid = mmap.pid, .tid = mmap.tid };
	return ids;
}

static struct error *end_forgotten_threads(struct sequencer *sequencer)
{
	for (const struct lifetime *thread; (thread = machine_take_forgotten(sequencer->machine));)
		TRY(tracking_end_thread(&sequencer->tracking, thread, sequencer->latest_time));
	return NULL;
}

static struct error *take_side_band(struct sequencer *sequencer, const struct record *record)
{
	bool is_tracked = tracking_wants_side_band(&sequencer->tracking, record);
	bool is_consumed =
		sequencer->pipeline.workers->consumer->record && !record_is_from_tool(record);

	if (record_changes_objects(record)) {
		TRY(pipeline_drain(&sequencer->pipeline));
		preloader_stop(&sequencer->preloader);
	}
	TRY(machine_apply(sequencer->machine, record));
	if (record->type == RECORD_CGROUP || record->type == RECORD_NAMESPACES)
		TRY(cgroups_add(&sequencer->cgroups, record, sequencer->pipeline.sequence));
	count_losses(sequencer, record);
	sequencer->latest_time = MAX(sequencer->latest_time, record->time);
	TRY(end_forgotten_threads(sequencer));
	if (!is_tracked && !is_consumed)
		return NULL;

	struct sample_id ids = thread_of(record);
	struct thread_context *context;

	TRY(machine_context(sequencer->machine, ids.pid, ids.tid, &context));
	if (is_tracked)
		TRY(tracking_take_side_band(&sequencer->tracking,
					    &(struct tracked_record){ *record, context }));
	return is_consumed
		       ? pipeline_add(&sequencer->pipeline, &(struct batch_item){ record, context })
		       : NULL;
}

/* Trackers make samples of switches too. */
static bool gives_samples(const struct record *record)
{
	return record->type == RECORD_SAMPLE || record->type == RECORD_SWITCH ||
	       record->type == RECORD_SWITCH_CPU_WIDE;
}

/* A pipe, and some files, do not say beforehand when their samples begin. */
static struct error *note_sample_times(struct sequencer *sequencer, const struct record_run *run)
{
	const struct recording_info *info = sequencer->source->info;

	for (const struct record *record = run->records; record < run->records + run->count;
	     record++) {
		if (!gives_samples(record))
			continue;
		if (!sequencer->has_begun) {
			TRY(pipeline_drain(&sequencer->pipeline));
			sequencer->has_begun = true;
			sequencer->first_sample_time = info->first_sample_time ?: record->time;
			if (sequencer->timed_filter)
				TRY(filter_begin(sequencer->timed_filter, info,
						 sequencer->first_sample_time));
		}
		sequencer->last_sample_time = MAX(sequencer->last_sample_time, record->time);
	}
	return NULL;
}

static struct error *take_all(struct sequencer *sequencer)
{
	for (struct record_run run;;) {
		struct error *error = record_run_read(sequencer->source, &run);

		/* What was read before a failure is still shown. */
		if (error)
			return error_first(error, pipeline_drain(&sequencer->pipeline));
		if (!run.count)
			break;
		if (sequencer->timed_filter || !sequencer->has_begun)
			TRY(note_sample_times(sequencer, &run));

		const struct record *last = &run.records[run.count - 1];

		for (const struct record *record = run.records; record <= last; record++) {
			if (likely(record->type == RECORD_SAMPLE))
				TRY(take_sample(sequencer, record));
			else
				TRY(take_side_band(sequencer, record));
		}
		sequencer->latest_time = MAX(sequencer->latest_time, last->time);
	}
	if (!sequencer->source->info->is_live)
		TRY(tracking_end_recording(&sequencer->tracking, sequencer->latest_time));
	return pipeline_drain(&sequencer->pipeline);
}

struct error *sequencer_run(struct sequencer *sequencer)
{
	owner_claim(machine_owner(sequencer->machine));
	owner_claim(&sequencer->pipeline.owner);

	struct error *error = take_all(sequencer);

	if (error)
		pipeline_abandon(&sequencer->pipeline);
	preloader_stop(&sequencer->preloader);
	owner_release(&sequencer->pipeline.owner);
	owner_release(machine_owner(sequencer->machine));
	return error;
}
