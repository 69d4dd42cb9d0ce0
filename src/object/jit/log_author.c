#include "object/jit/log_author.h"

#include <unistd.h>

#include "object/catalog.h"
#include "object/user/process.h"
#include "recording/wall_clock.h"

/* How long before the kernel's timekeeping perf's clock may have started. */
#define BOOT_CLOCK_LEAD (10 * (uint64_t)NS_PER_SECOND)
/* How wrong another machine's time of day may be. */
#define FOREIGN_CLOCK_ERROR (3600 * (uint64_t)NS_PER_SECOND)

static const struct log_doubt too_old = {
	"it is older than its process",
	"have the runtime write a new one, and record again; if it is the right one, put a copy under "
	"--symfs DIR",
};
static const struct log_doubt too_new = {
	"it was written after its process had ended",
	"if it is a copy, make it with cp -p or put it under --symfs DIR; perfsym record keeps the log "
	"in the recording",
};
static const struct log_doubt of_stranger = {
	"it belongs neither to its process's user nor to root",
	"if you trust its owner, chown it or put a copy under --symfs DIR; perfsym record keeps the log "
	"in the recording",
};

static uint64_t minus(uint64_t a, uint64_t b)
{
	return a - MIN(a, b);
}

/*
 * Returns the earliest time of day for a sample time, or 0. perf's clock counts from about the
 * boot. A recording that may be of this boot is taken to be, since /tmp can keep an earlier boot's
 * logs.
 */
static uint64_t earliest_in_this_boot(const struct recording_info *info, uint64_t time)
{
	uint64_t written = timespec_to_ns(info->written), boot = boot_time();
	uint64_t earliest = minus(boot + span_less_drift(time), BOOT_CLOCK_LEAD);

	return earliest < (written ?: clock_now(CLOCK_REALTIME)) ? earliest : 0;
}

/*
 * Returns the earliest time of day for a sample time. An original recording's file was created
 * before its first sample; a copy's times say nothing.
 */
static uint64_t earliest_time_of_day(const struct recording_info *info, uint64_t time)
{
	uint64_t created = timespec_to_ns(info->created), first = info->first_sample_time;

	if (!recording_is_original(info))
		return earliest_in_this_boot(info, time);

	uint64_t by_file = time < first ? minus(created, first - time)
					: created + span_less_drift(time - first);
	/* A slow copy passes for the original, but perf's clock counts from about the boot. */
	uint64_t by_boot = clock_now(CLOCK_REALTIME) - clock_now(CLOCK_MONOTONIC) + time;

	return MIN(by_file, by_boot);
}

static uint64_t latest_time_of_day(const struct recording_info *info, uint64_t time)
{
	if (!timespec_to_ns(info->written))
		return UINT64_MAX;
	return timespec_to_ns(info->last_sample_time ? recording_latest_moment(info, time)
						     : info->written);
}

/* Converts a window to times of day. Another machine's log is a copy, so it has no latest time. */
static struct time_window window_by_day(const struct recording_info *info,
					struct time_window recorded)
{
	uint64_t start = recorded.since, end = recorded.by;
	struct time_window window = UNKNOWN_WINDOW;

	if (start)
		window.since = recording_time_of_day(info, start);
	if (!recording_is_of_this_host(info)) {
		window.since = minus(window.since, FOREIGN_CLOCK_ERROR);
		return window;
	}
	if (start && !window.since)
		window.since = earliest_time_of_day(info, start);
	if (end != UINT64_MAX)
		window.by = recording_time_of_day(info, end) ?: latest_time_of_day(info, end);
	return window;
}

/* Asks /proc about a program with no recorded end. The pid is still its own, or a successor's. */
static struct error *ask_proc(const struct object *object, struct log_author *author)
{
	const struct recording_info *info = object->jit->store->info;
	struct process_status *process = &author->process;
	uint64_t written = timespec_to_ns(info->written);

	TRY(process_status_read(object->identity.pid, process));

	uint64_t latest_start = process->exists ? process->began : boot_time();
	bool is_successor = written && latest_start > written + FILE_TIME_LAG;

	process->exists &= !is_successor;
	if (!recording_is_of_this_host(info))
		return NULL;
	if (is_successor)
		author->by_day.by = latest_start;
	if (process->exists) {
		author->user = process->user;
		author->by_day.since = author->by_day.since ?: process->began;
	}
	return NULL;
}

struct error *log_author_find(const struct object *object, const struct kept_program *kept,
			      struct log_author *author)
{
	const struct jit_program *program = object->jit;
	const struct recording_info *info = program->store->info;
	uint64_t end = 0;

	if (object->system->guest_pid == HOST_PID)
		TRY(jit_store_find_end(program->store, object->identity.pid,
				       object->identity.program_start, &end));
	*author = (struct log_author){
		.user = info->owner,
		.by_recording = { .since = program->earliest_log, .by = end ?: UINT64_MAX },
		.dump_inode = program->dump_inode,
	};
	author->by_day = window_by_day(info, author->by_recording);
	if (!end && !(kept && kept->has_ended) && processes_are_visible(object->system))
		TRY(ask_proc(object, author));
	if (kept && kept->user != NO_USER)
		author->user = kept->user;
	if (kept && recording_is_of_this_host(info))
		author->by_day.since = MAX(author->by_day.since, kept->began);
	return NULL;
}

static bool may_own(const struct log_author *author, uid_t owner)
{
	return owner == 0 || owner == author->user || owner == geteuid();
}

static struct log_doubt check_entries(const struct log_author *author,
				      const struct code_history *history)
{
	if (vec_last(&history->codes)->came.by < author->by_recording.since)
		return too_old;
	return history->codes.items[0].came.since > author->by_recording.by
		       ? too_new
		       : (struct log_doubt){ 0 };
}

static struct log_doubt check_file_time(const struct log_author *author, struct timespec modified)
{
	uint64_t time = modified.tv_sec > 0 ? timespec_to_ns(modified) : 0;

	if (time < minus(author->by_day.since, file_time_lag(time)))
		return too_old;
	return minus(time, NS_PER_MS) > author->by_day.by ? too_new : (struct log_doubt){ 0 };
}

struct log_doubt log_author_check(const struct log_author *author, const struct jit_log *log,
				  struct log_file file)
{
	const struct stat *status = file.status;
	bool was_mapped =
		status && log->kind == LOG_JITDUMP && status->st_ino == author->dump_inode;

	if (status && !was_mapped &&
	    !(may_own(author, status->st_uid) && may_own(author, file.link_owner)))
		return of_stranger;
	if (log->is_timed && log->history.codes.count)
		return check_entries(author, &log->history);
	return status ? check_file_time(author, status->st_mtim) : (struct log_doubt){ 0 };
}
