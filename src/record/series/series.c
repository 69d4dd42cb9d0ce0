#include "record/series/series.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/remove_tree.h"
#include "capture/synthesize.h"
#include "record/live/backlog.h"
#include "record/series/flight_log.h"
#include "record/series/history.h"

#define STAMP_UNIT (10 * (uint64_t)NS_PER_MS)

struct series {
	struct series_options options;
	struct recording_info *info;
	struct recording_part part; /* a flight recorder's is open only while it is written */
	uint64_t size_of_history;   /* in `part` */
	struct series_state done;   /* without `part` */

	bool sorts;
	bool has_failed; /* what is left to do is to complete the open file, if there is one */
	struct backlog backlog;
	struct flight_log flight;
	struct history history; /* of what has been written or overwritten */
	bool is_paused;		/* at the end of the history */

	uint64_t requested_switch, timed_switch; /* by the records' clock; 0 for none */
	uint64_t last_stamp;
	char *linked_path;
	struct text name;
	VEC(char *) names; /* of the files that `most_files` will remove, the oldest first */
};

/* As in perf, the stamp is the local time in hundredths of a second. No two files share one. */
static struct error *choose_stamped_name(struct series *series)
{
	struct stat status;

	do {
		series->last_stamp =
			MAX(series->last_stamp + 1, clock_now(CLOCK_REALTIME) / STAMP_UNIT);

		time_t seconds = (time_t)(series->last_stamp / 100);
		struct tm local = { 0 };
		char date[32];

		localtime_r(&seconds, &local);
		strftime(date, sizeof(date), "%Y%m%d%H%M%S", &local);
		series->name.size = 0;
		text_printf(&series->name, "%s.%s%02" PRIu64, series->options.path, date,
			    series->last_stamp % 100);
		TRY(text_error(&series->name));
	} while (lstat(text_string(&series->name), &status) == 0);
	return NULL;
}

static struct error *remove_oldest_file(struct series *series)
{
	if (!series->options.policy.most_files)
		return NULL;
	TRY(vec_push(&series->names, NULL));
	*vec_last(&series->names) = TRY_ALLOC(strdup(series->name.data));
	if (series->names.count <= series->options.policy.most_files)
		return NULL;

	AUTO_FREE char *oldest = series->names.items[0];

	memmove(series->names.items, series->names.items + 1,
		--series->names.count * sizeof(oldest));
	return remove_tree(NULL, oldest);
}

static struct error *put_pause(struct series *series, bool begins, uint64_t time)
{
	AUTO(text_free) struct text record = { 0 };

	synthesize_pause(
		&(struct synthesizer){ &record,
				       capture_tracking_event(series->options.part.capture), time },
		begins);
	TRY(text_error(&record));
	return recording_writer_put(series->part.writer, record.data, record.size);
}

/* The history stands in a pause, so that no reader takes its time for recorded time. */
static struct error *begin_file(struct series *series, const char *path)
{
	struct bytes records;

	TRY(recording_part_open(&series->options.part, path, &series->part));
	TRY(history_recall(&series->history, &records));
	if (series->history.latest || series->is_paused)
		TRY(put_pause(series, true, 0));
	TRY(recording_writer_put(series->part.writer, records.data, records.size));
	if (series->history.latest && !series->is_paused)
		TRY(put_pause(series, false, series->history.latest));
	TRY(recording_writer_flush(series->part.writer));
	series->size_of_history = recording_writer_size(series->part.writer);
	return NULL;
}

static struct error *end_file(struct series *series, bool is_stamped)
{
	struct recording_part *part = &series->part;
	struct destination *destination = &part->destination;
	struct error *error = recording_part_finish(part);

	if (series->options.policy.overwrites)
		error = error_first(error, destination_publish(destination));
	if (!error && !destination->is_unpublished)
		error = recording_part_keep_kcore(part);
	is_stamped &= !destination->is_unpublished;
	if (is_stamped && !series->options.policy.overwrites)
		error = error_first(error,
				    choose_stamped_name(series)
					    ?: destination_rename(destination, series->name.data));
	series->done = series_state(series);
	series->done.files_done++;
	if (!error && is_stamped) {
		series->done.name = series->name.data;
		error = remove_oldest_file(series);
	} else {
		series->done.name = series->options.path;
	}
	if (!error && is_stamped && series_takes_requests(&series->options.policy) &&
	    !series->has_failed)
		notify(series->options.notifier, NOTICE_NOTE,
		       "wrote %" PRIu64 " sample%s, %.3f MB, to %s", part->samples,
		       part->samples == 1 ? "" : "s",
		       (double)recording_writer_size(part->writer) / MIB, series->name.data);
	recording_part_close(part);
	return error;
}

static struct error *remember(struct series *series, const struct record *record)
{
	if (unlikely(record_is_pause_mark(record)))
		series->is_paused = record->misc & MISC_PAUSE_BEGINS;
	return history_add(&series->history, record);
}

static struct error *write_flight_log(struct series *series, bool is_stamped)
{
	struct record record;

	if (is_stamped)
		TRY(choose_stamped_name(series));

	struct error *error =
		begin_file(series, is_stamped ? series->name.data : series->options.path);

	if (!series->part.writer)
		return error;
	for (const uint8_t *data; !error && (data = flight_log_take(&series->flight));) {
		record_identify(series->info, data, &record);
		error = recording_part_put(&series->part, &record) ?: remember(series, &record);
	}
	return error_first(error, end_file(series, is_stamped));
}

static struct error *switch_file(struct series *series, uint64_t time)
{
	bool overwrites = series->options.policy.overwrites;

	TRY(overwrites ? write_flight_log(series, true) : end_file(series, true));
	series->history.latest = MAX(series->history.latest, time);
	if (overwrites)
		return NULL;
	TRY(begin_file(series, series->options.path));
	return destination_publish(&series->part.destination);
}

/* Makes the switch that was due before `time`, if any. */
static struct error *switch_if_due(struct series *series, uint64_t time)
{
	uint64_t due =
		MIN(series->requested_switch ?: UINT64_MAX, series->timed_switch ?: UINT64_MAX);

	if (likely(due >= time))
		return NULL;
	if (series->requested_switch == due)
		series->requested_switch = 0;
	while (series->timed_switch && series->timed_switch < time)
		series->timed_switch += series->options.policy.switch_time;
	return switch_file(series, due);
}

static struct error *overwrite(struct series *series, const struct record *record)
{
	struct record oldest;

	while (flight_log_is_full(&series->flight, record->size)) {
		record_identify(series->info, flight_log_take(&series->flight), &oldest);
		TRY(remember(series, &oldest));
	}
	flight_log_put(&series->flight, record);
	return NULL;
}

static struct error *take_sorted(struct series *series, const struct record *record)
{
	const struct series_policy *policy = &series->options.policy;

	TRY(switch_if_due(series, record->time));
	if (policy->overwrites)
		return overwrite(series, record);

	uint64_t size = recording_writer_size(series->part.writer) +
			recording_writer_buffered(series->part.writer);

	/* What existed at the start has no time, and without all of it nothing has a name. */
	if (policy->most_size && record->time &&
	    series->done.size + size + record->size > policy->most_size) {
		series->done.is_full = true;
		return NULL;
	}
	if (!record->time && !series->part.samples)
		series->size_of_history = size;
	if (policy->switch_size && record->time &&
	    size - series->size_of_history >= policy->switch_size)
		TRY(switch_file(series, record->time));
	series->done.is_behind = true;
	TRY(recording_part_put(&series->part, record));
	return policy->switches ? remember(series, record) : NULL;
}

struct error *series_put(struct series *series, const struct record *record)
{
	if (likely(!series->sorts))
		return recording_part_put(&series->part, record);

	struct record placed = *record;

	placed.time = history_time_of(series->info, record);
	return series->done.is_full ? NULL : backlog_add(&series->backlog, &placed);
}

static struct error *release(struct series *series, uint64_t horizon)
{
	struct record_source *sorted = &series->backlog.source;

	TRY(backlog_release(&series->backlog, horizon));
	for (struct record record; !series->done.is_full;) {
		TRY(sorted->next(sorted, &record));
		if (!record.data)
			break;
		TRY(take_sorted(series, &record));
	}
	return NULL;
}

struct error *series_advance(struct series *series, uint64_t horizon)
{
	if (!series->sorts || series->has_failed)
		return NULL;

	struct error *error = release(series, horizon);

	if (!error && !series->done.is_full)
		error = switch_if_due(series, horizon);
	series->has_failed = error;
	return error;
}

struct error *series_flush(struct series *series, bool ends_round)
{
	struct recording_writer *writer = series->part.writer;

	series->done.is_behind = false;
	if (!writer || series->has_failed)
		return NULL;

	struct error *error =
		ends_round ? recording_writer_end_round(writer) : recording_writer_flush(writer);

	series->has_failed = error;
	return error;
}

void series_request_switch(struct series *series, uint64_t time)
{
	series->requested_switch = time;
}

static bool stamps_last_name(const struct series_policy *policy)
{
	return policy->switches || policy->stamps_name;
}

static struct error *check_policy(const struct series *series)
{
	const struct series_policy *policy = &series->options.policy;

	if (series->part.destination.is_stream && (stamps_last_name(policy) || policy->overwrites))
		return error_new(ERROR_USAGE,
				 "--switch-output, --timestamp-filename and --overwrite write "
				 "files, and %s is none",
				 series->part.destination.name);
	if (policy->most_files && !series_takes_requests(policy))
		return error_new(ERROR_USAGE,
				 "--switch-max-files needs --switch-output or --overwrite");
	if (policy->overwrites && (policy->switch_size || policy->most_size))
		return error_new(ERROR_USAGE, "with --overwrite, -m sets the size of a file, and "
					      "--switch-max-files their number");
	vec_for_each(event, &series->info->events) {
		uint64_t fields = (*event)->attr.sample_type;

		if (fields & PERF_SAMPLE_READ && series_takes_requests(policy))
			return error_new(ERROR_USAGE,
					 "%s reads counts that run on from the start, so its "
					 "recording cannot be split or overwritten",
					 (*event)->name);
		if (!(fields & PERF_SAMPLE_TIME) && series->sorts)
			return error_new(ERROR_USAGE,
					 "%s has no times, so its recording cannot be cut",
					 (*event)->name);
	}
	return NULL;
}

struct error *series_open(const struct series_options *options, struct series **result)
{
	AUTO(series_closep) struct series *series = TRY_ALLOC(calloc(1, sizeof(*series)));
	const struct series_policy *policy = &options->policy;
	struct capture *capture = options->part.capture;
	struct stat status;

	series->options = *options;
	series->history.info = series->info = capture_info(capture);
	series->history.clock = capture_clock(capture);
	series->sorts = series_takes_requests(policy) || policy->most_size;
	backlog_init(&series->backlog, series->info);
	TRY(recording_part_open(&series->options.part, options->path, &series->part));
	TRY(check_policy(series));
	/* A link leads nowhere once its file is renamed, so it is followed only now. */
	if (stamps_last_name(policy) && lstat(options->path, &status) == 0 &&
	    S_ISLNK(status.st_mode))
		series->options.path = series->linked_path =
			TRY_ALLOC(strdup(series->part.destination.path));
	series->done.is_stream = series->part.destination.is_stream;
	/* A flight recorder has now found out that it will be able to write. */
	if (policy->overwrites) {
		recording_part_close(&series->part);
		TRY(flight_log_init(&series->flight, policy->memory));
	}
	*result = TAKE(series);
	return NULL;
}

void series_close(struct series *series)
{
	recording_part_close(&series->part);
	backlog_free(&series->backlog);
	flight_log_free(&series->flight);
	history_free(&series->history);
	free(series->linked_path);
	text_free(&series->name);
	vec_for_each(name, &series->names)
		free(*name);
	vec_free(&series->names);
	free(series);
}

struct error *series_publish(struct series *series)
{
	uint64_t interval = series->options.policy.switch_time;

	if (interval && !series->timed_switch)
		series->timed_switch =
			event_clock_now(capture_clock(series->options.part.capture)) + interval;
	return destination_publish(&series->part.destination);
}

struct error *series_finish(struct series *series)
{
	const struct series_policy *policy = &series->options.policy;
	bool is_stamped = stamps_last_name(policy);
	struct error *error =
		series->sorts && !series->has_failed ? release(series, UINT64_MAX) : NULL;

	if (policy->overwrites && !series->has_failed)
		return error_first(error, write_flight_log(series, is_stamped));
	return series->part.writer ? error_first(error, end_file(series, is_stamped)) : error;
}

struct series_state series_state(const struct series *series)
{
	struct series_state state = series->done;

	state.is_switching = series->requested_switch && !state.is_full;
	state.samples += series->part.samples;
	if (series->part.writer) {
		state.name = series->part.destination.name;
		state.size += recording_writer_size(series->part.writer);
	}
	return state;
}
