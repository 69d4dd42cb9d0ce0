#include "record/recorder.h"

#include "capture/event_clock.h"
#include "capture/hardware_features.h"
#include "capture/synthesize.h"
#include "record/cache/kcore_copy.h"
#include "record/cache/keep.h"
#include "record/convert/background.h"
#include "record/jit/follower.h"
#include "record/live/backlog.h"
#include "record/live/module_keeper.h"

/*
 * A program can be kept only if it is seen before it is deleted or overwritten. So steps are short
 * at the start, and for a while after each new file, since one seldom comes alone.
 */
enum {
	FIRST_STEP_MS = 2,
	LONGEST_ALERT_STEP_MS = 20,
	ALERT_MS = 500,
	LONGEST_STEP_MS = 100,
	RELEASE_MS = 2000,
	SMALL_ROUND = 256 * KIB,
	LONGEST_ROUND = 64 * MIB,
};

struct recorder {
	struct recorder_options options;
	struct capture *capture;
	struct series *output;
	struct mapped_files files;
	struct cache_keeper keeper;
	struct jit_follower *jit;
	struct module_keeper *modules;		/* NULL if there is nowhere to keep them */
	struct background_converter *converter; /* NULL unless stacks are unwound */
	struct record_handler handler;
	bool has_unflushed_records;
	uint64_t size_at_round_end, round_end_ms;
	uint64_t round_end_time; /* by the clock of the records */
	uint64_t samples, throttles;
	size_t files_done;
	int step_ms;
	size_t files_seen;
	uint64_t alert_until_ms, released_ms;
};

static struct error *put(struct recorder *recorder, const struct record *record)
{
	recorder->has_unflushed_records = true;
	return recorder->converter ? background_converter_put(recorder->converter, record)
				   : series_put(recorder->output, record);
}

static struct error *write_map(struct recorder *recorder, const struct record *record)
{
	AUTO(text_free) struct text path = { 0 };
	AUTO(text_free) struct text bytes = { 0 };
	struct record identified = *record;
	struct mmap_record mmap;

	if (record_decode_mmap(record, &mmap)) {
		TRY(mapped_files_identify(&recorder->files, record, &mmap, &path));
		TRY(mmap2_rewrite(&identified, &mmap, &bytes));
	}
	TRY(jit_follower_note(recorder->jit, &identified));
	return put(recorder, &identified);
}

static struct error *write_record(struct record_handler *handler, const struct record *record)
{
	struct recorder *recorder = container_of(handler, struct recorder, handler);

	if (record->type == RECORD_MMAP2)
		return write_map(recorder, record);
	if (unlikely(record->type != RECORD_SAMPLE))
		TRY(jit_follower_note(recorder->jit, record));
	else
		recorder->samples += !event_is_software(record->event, PERF_COUNT_SW_DUMMY);
	recorder->throttles += record->type == RECORD_THROTTLE;
	TRY(mapped_files_follow(&recorder->files, record));
	return put(recorder, record);
}

static struct error *write_jit_logs(struct recorder *recorder, bool is_last)
{
	struct bytes records;

	TRY(jit_follower_poll(recorder->jit, is_last, &records));
	for (size_t done = 0; done < records.size;) {
		struct record record = record_at(records.data + done);

		TRY(put(recorder, &record));
		done += record.size;
	}
	return NULL;
}

static uint64_t capture_time(const struct recorder *recorder)
{
	return event_clock_now(capture_clock(recorder->capture));
}

static const char *name_of_output(const struct recorder *recorder)
{
	return series_takes_requests(&recorder->options.policy)
		       ? "all the files"
		       : series_state(recorder->output).name;
}

static struct error *write_unwound(struct recorder *recorder, uint64_t horizon, bool is_last)
{
	if (!recorder->converter)
		return NULL;
	recorder->has_unflushed_records |= is_last;
	return is_last ? background_converter_finish(recorder->converter, name_of_output(recorder))
		       : background_converter_step(recorder->converter, horizon,
						   &recorder->has_unflushed_records);
}

/* The end of a round promises that no record still to come is older than the previous end. */
static bool round_lacks_samples(const struct recorder *recorder)
{
	return recorder->converter &&
	       background_converter_written_until(recorder->converter) < recorder->round_end_time;
}

/*
 * A pipe's reader resolves samples when their round ends, and cannot look further ahead. So a round
 * is extended while names of JIT code may still come. That is not done for whole CPUs, where such
 * names would always be pending.
 */
static bool round_should_go_on(const struct recorder *recorder, const struct series_state *output)
{
	const struct capture_target *target = &recorder->options.capture.target;

	return output->is_stream && !target->all_cpus && !target->cpus &&
	       output->size - recorder->size_at_round_end < LONGEST_ROUND &&
	       jit_follower_expects_late_logs(recorder->jit);
}

/* To write a file at every short step would cost more than the step itself. */
static bool round_can_wait(const struct recorder *recorder, const struct series_state *output,
			   uint64_t now_ms)
{
	return !output->is_stream &&
	       now_ms + (uint64_t)recorder->step_ms < recorder->round_end_ms + LONGEST_STEP_MS &&
	       output->size - recorder->size_at_round_end < SMALL_ROUND;
}

static void choose_next_step(struct recorder *recorder, uint64_t now_ms)
{
	if (recorder->options.cache && recorder->files.list.count != recorder->files_seen)
		recorder->alert_until_ms = now_ms + ALERT_MS;
	recorder->files_seen = recorder->files.list.count;

	bool is_alert = now_ms < recorder->alert_until_ms ||
			(recorder->converter && background_converter_is_busy(recorder->converter));
	int longest = is_alert ? LONGEST_ALERT_STEP_MS : LONGEST_STEP_MS;

	recorder->step_ms = MIN(MAX(2 * recorder->step_ms, FIRST_STEP_MS), longest);
}

/* A recorder that rotates its files may run for weeks. */
static void release_deleted_files(struct recorder *recorder)
{
	uint64_t now_ms = clock_now_ms(CLOCK_MONOTONIC);

	if (!recorder->keeper.is_eager || now_ms < recorder->released_ms + RELEASE_MS ||
	    (recorder->converter && background_converter_is_busy(recorder->converter)))
		return;
	recorder->released_ms = now_ms;
	cache_keeper_release_deleted(&recorder->keeper);
}

static struct error *advance_output(struct recorder *recorder, uint64_t horizon)
{
	if (recorder->converter)
		horizon = MIN(horizon, background_converter_written_until(recorder->converter));
	TRY(series_advance(recorder->output, horizon));

	size_t files_done = series_state(recorder->output).files_done;

	if (files_done == recorder->files_done)
		return NULL;
	recorder->files_done = files_done;
	return capture_restate(recorder->capture, &recorder->handler);
}

/* A round is one or more passes over all the ring buffers, which tells readers how far to sort. */
static struct error *write_round(struct recorder *recorder,
				 struct error *(*read)(struct capture *, struct record_handler *))
{
	uint64_t horizon = capture_time(recorder) - SETTLING_TIME;

	TRY(read(recorder->capture, &recorder->handler));
	TRY(cache_keeper_step(&recorder->keeper));
	release_deleted_files(recorder);
	TRY(write_jit_logs(recorder, read == capture_stop));
	TRY(write_unwound(recorder, horizon, read == capture_stop));
	TRY(advance_output(recorder, horizon));

	struct series_state output = series_state(recorder->output);
	uint64_t now_ms = clock_now_ms(CLOCK_MONOTONIC);

	choose_next_step(recorder, now_ms);
	if ((!recorder->has_unflushed_records && !output.is_behind) ||
	    (read == capture_read && round_can_wait(recorder, &output, now_ms)))
		return NULL;
	recorder->has_unflushed_records = false;
	if (round_lacks_samples(recorder) || round_should_go_on(recorder, &output))
		return series_flush(recorder->output, false);
	recorder->size_at_round_end = output.size;
	recorder->round_end_ms = now_ms;
	recorder->round_end_time = capture_time(recorder);
	return series_flush(recorder->output, true);
}

static struct error *open_output(struct recorder *recorder, uint32_t ring_pages)
{
	const struct recorder_options *options = &recorder->options;
	struct series_options output = {
		.part = { recorder->capture, options->lists_no_build_ids ? NULL : &recorder->files,
			  recorder->modules, options->keeps_kcore, options->compression_level,
			  options->stop },
		.policy = options->policy,
		.path = options->output,
		.notifier = options->capture.notifier,
	};

	output.policy.memory = capture_ring_total(recorder->capture, ring_pages);
	TRY(hardware_features_add(capture_info(recorder->capture)));
	return series_open(&output, &recorder->output);
}

static struct error *start_converter(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	struct background_converter_options converting = {
		.info = capture_info(recorder->capture),
		.output = recorder->output,
		.files = &recorder->files,
		.cache = options->cache,
		.may_map = options->may_map,
		.notifier = options->capture.notifier,
	};

	if (!capture_copies_whole_stacks(recorder->capture))
		return NULL;
	return background_converter_create(&converting, &recorder->converter);
}

static struct error *keep_modules(struct recorder *recorder)
{
	const struct recorder_options *options = &recorder->options;
	struct module_keeper_options where = { options->cache, options->keeps_kcore,
					       options->capture.notifier };

	if (where.cache || where.for_kcore_dir)
		TRY(module_keeper_open(&where, &recorder->modules));
	capture_keep_modules(recorder->capture, recorder->modules);
	return NULL;
}

struct error *recorder_open(const struct recorder_options *options, struct recorder **result)
{
	AUTO(recorder_closep) struct recorder *recorder = TRY_ALLOC(calloc(1, sizeof(*recorder)));

	recorder->options = *options;
	recorder->options.capture.wants_build_ids = true;
	recorder->handler.take = write_record;
	recorder->keeper =
		(struct cache_keeper){ options->cache, options->capture.notifier, &recorder->files,
				       series_takes_requests(&options->policy) };
	/* A flight recorder's rings are only drained, and -m is for what it keeps. */
	if (options->policy.overwrites)
		recorder->options.capture.ring_pages = 0;
	recorder->options.capture.omits_totals = series_takes_requests(&options->policy);
	TRY(capture_open(&recorder->options.capture, &recorder->capture));
	recorder->files.clock = capture_clock(recorder->capture);
	TRY(keep_modules(recorder));
	TRY(open_output(recorder, options->capture.ring_pages));
	if (options->keeps_kcore)
		TRY(kcore_check(NULL));
	TRY(jit_follower_create(capture_clock(recorder->capture), false, options->capture.notifier,
				&recorder->jit));
	TRY(start_converter(recorder));
	TRY(write_round(recorder, capture_start));
	*result = TAKE(recorder);
	return NULL;
}

void recorder_close(struct recorder *recorder)
{
	background_converter_destroy(recorder->converter);
	if (recorder->output)
		series_close(recorder->output);
	if (recorder->capture)
		capture_close(recorder->capture);
	if (recorder->modules)
		module_keeper_close(recorder->modules);
	cache_keeper_close(&recorder->keeper);
	jit_follower_destroy(recorder->jit);
	mapped_files_free(&recorder->files);
	free(recorder);
}

struct error *recorder_wait(struct recorder *recorder, int fd, struct capture_wakeup *wakeup)
{
	TRY(series_publish(recorder->output));
	return capture_wait(recorder->capture, fd,
			    jit_follower_pause_ms(recorder->jit, recorder->step_ms), wakeup);
}

struct error *recorder_step(struct recorder *recorder)
{
	return write_round(recorder, capture_read);
}

struct error *recorder_enable(struct recorder *recorder, const char *event, bool enables)
{
	return capture_enable(recorder->capture, event, enables, &recorder->handler);
}

struct error *recorder_switch_file(struct recorder *recorder)
{
	struct capture_wakeup unused;

	TRY(capture_restate(recorder->capture, &recorder->handler));
	series_request_switch(recorder->output, capture_time(recorder));
	while (series_state(recorder->output).is_switching) {
		TRY(capture_wait(recorder->capture, -1, FIRST_STEP_MS, &unused));
		TRY(recorder_step(recorder));
	}
	return NULL;
}

const struct recording_info *recorder_info(struct recorder *recorder)
{
	return capture_info(recorder->capture);
}

struct error *recorder_finish(struct recorder *recorder)
{
	struct error *error = recorder->options.policy.overwrites
				      ? capture_restate(recorder->capture, &recorder->handler)
				      : NULL;

	error = error_first(error, write_round(recorder, capture_stop));
	background_converter_destroy(TAKE(recorder->converter));
	error = error_first(error, series_finish(recorder->output));

	struct recorder_totals totals = recorder_totals(recorder);

	if (!error && !totals.taken && !totals.lost && !totals.output.is_full)
		capture_explain_silence(recorder->capture);
	return error_first(error, cache_keeper_finish(&recorder->keeper));
}

struct recorder_totals recorder_totals(const struct recorder *recorder)
{
	return (struct recorder_totals){ series_state(recorder->output), recorder->samples,
					 capture_lost(recorder->capture), recorder->throttles };
}
