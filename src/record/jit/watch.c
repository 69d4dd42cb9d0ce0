#include "record/jit/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/confine.h"
#include "base/file.h"
#include "capture/event_clock.h"
#include "format/jit/perf_map.h"
#include "object/jit/log_author.h"

/* Processes are checked this often, since an exit outside -C or in lost records goes unseen. */
#define CHECK_INTERVAL (5 * (uint64_t)NS_PER_SECOND)
#define NO_DIRECTORY (-1)

static uint64_t time_of_day(const struct jit_watch_context *context, uint64_t time)
{
	uint64_t now = event_clock_now(context->tails.clock);

	return clock_now(CLOCK_REALTIME) - (now - time);
}

static void put_record(const struct jit_watch *watch, struct jit_watch_context *context,
		       enum jit_record_kind kind)
{
	const struct log_writer *writer = &watch->writer;

	jit_record_put(&context->tails.out, &(struct jit_record){ .kind = kind,
								  .pid = writer->pid,
								  .moment = writer->moment,
								  .user = writer->user,
								  .began = writer->began });
}

static void close_directory(struct jit_watch *watch, struct jit_watch_context *context,
			    enum jit_log_kind kind)
{
	int *directory = &watch->writer.directories[kind];

	if (*directory != NO_DIRECTORY && *directory != context->own_tmp) {
		close(*directory);
		context->tails.descriptors_left++;
	}
	*directory = NO_DIRECTORY;
}

/* Takes over `fd`. Held open, a directory stays readable when its container has gone. */
static void hold_directory(struct jit_watch *watch, struct jit_watch_context *context,
			   enum jit_log_kind kind, int fd)
{
	struct stat status;
	bool is_own_tmp =
		fstat(fd, &status) == 0 && is_same_file(&status, &context->own_tmp_status);

	close_directory(watch, context, kind);
	if (!is_own_tmp && context->tails.descriptors_left) {
		context->tails.descriptors_left--;
		watch->writer.directories[kind] = fd;
		return;
	}
	close(fd);
	if (is_own_tmp)
		watch->writer.directories[kind] = context->own_tmp;
	else
		log_tail_give_up(&watch->tails[kind], &context->tails, &watch->writer,
				 strerror(EMFILE));
}

static int open_as_seen_by(int32_t pid, const char *directory)
{
	char root[sizeof("/proc/-2147483648/root")];

	snprintf(root, sizeof(root), "/proc/%d/root", pid);
	return open_confined(root, directory, O_PATH | O_DIRECTORY);
}

/* If the process is gone or hides its root, its parent's root is tried, and then our own. */
static void find_directory(struct jit_watch *watch, struct jit_watch_context *context,
			   enum jit_log_kind kind, const char *directory)
{
	int fd = watch->process.exists ? open_as_seen_by(watch->writer.pid, directory) : -1;

	if (fd < 0 && watch->writer.directories[kind] != NO_DIRECTORY)
		return;
	if (fd < 0 && watch->parent_pid)
		fd = open_as_seen_by(watch->parent_pid, directory);
	if (fd < 0)
		fd = open_confined(NULL, directory, O_PATH | O_DIRECTORY);
	if (fd >= 0)
		hold_directory(watch, context, kind, fd);
	else if (errno != ENOENT || kind == LOG_JITDUMP)
		log_tail_give_up(&watch->tails[kind], &context->tails, &watch->writer,
				 strerror(errno));
}

static struct error *identify(struct jit_watch *watch, struct jit_watch_context *context,
			      struct jit_process_start start)
{
	struct process_status *process = &watch->process, *parent = &context->known_parent;
	struct log_writer *writer = &watch->writer;

	TRY(process_status_read(start.pid, process));
	if (process->exists && start.moment &&
	    process->began > time_of_day(context, start.moment) + FILE_TIME_LAG)
		*process = (struct process_status){ .inner_pid = start.pid };
	if (!process->exists && start.parent_pid && start.parent_pid != context->known_parent_pid) {
		TRY(process_status_read(start.parent_pid, parent));
		context->known_parent_pid = start.parent_pid;
	}
	if (process->exists)
		writer->user = process->user;
	else
		writer->user = start.parent_pid && parent->exists ? parent->user : geteuid();
	if (!start.earliest_log && !process->exists)
		start.earliest_log = start.first_seen;
	writer->began =
		start.earliest_log ? time_of_day(context, start.earliest_log) : process->began;
	return NULL;
}

struct error *jit_watch_begin(struct jit_watch *watch, struct jit_watch_context *context,
			      struct jit_process_start start)
{
	*watch = (struct jit_watch){
		.writer = { .pid = start.pid,
			    .moment = start.moment,
			    .ended = UINT64_MAX,
			    .directories = { NO_DIRECTORY, NO_DIRECTORY } },
		.tails = { { LOG_JITDUMP }, { LOG_PERF_MAP } },
		.parent_pid = start.parent_pid,
		.must_find_tmp = true,
	};
	TRY(identify(watch, context, start));
	if (watch->process.exists)
		watch->next_check = event_clock_now(context->tails.clock) + CHECK_INTERVAL;
	put_record(watch, context, JIT_FOLLOWED);
	watch->tails[LOG_PERF_MAP].name =
		TRY_ALLOC(strdup(path_base_name(perf_map_path(watch->process.inner_pid).text)));
	return NULL;
}

struct error *jit_watch_add_dump(struct jit_watch *watch, struct jit_watch_context *context,
				 const char *path)
{
	struct log_tail *tail = &watch->tails[LOG_JITDUMP];
	const char *name = path_base_name(path);

	if (tail->name && !streq(tail->name, name) && !tail->is_lost)
		log_tail_give_up(tail, &context->tails, &watch->writer, "it has begun another");
	if (tail->name)
		return NULL;

	AUTO_FREE char *directory = TRY_ALLOC(strndup(path, (size_t)(name - path)));

	tail->name = TRY_ALLOC(strdup(name));
	find_directory(watch, context, LOG_JITDUMP, directory);
	return NULL;
}

static struct error *poll_logs(struct jit_watch *watch, struct jit_watch_context *context,
			       bool is_last)
{
	const struct log_tail *map = &watch->tails[LOG_PERF_MAP];

	if (watch->must_find_tmp && !map->bytes_kept && !map->is_open && !map->is_lost)
		find_directory(watch, context, LOG_PERF_MAP, "/tmp");
	watch->must_find_tmp = false;
	for (size_t kind = 0; kind < LOG_KIND_COUNT; kind++)
		TRY(log_tail_poll(&watch->tails[kind], &context->tails, &watch->writer, is_last));
	return NULL;
}

struct error *jit_watch_end(struct jit_watch *watch, struct jit_watch_context *context,
			    uint64_t time)
{
	watch->writer.ended = time_of_day(context, time);
	TRY(poll_logs(watch, context, true));
	put_record(watch, context, JIT_ENDED);
	return NULL;
}

/* Rereads the process's status, since it may have ended or dropped its privileges. */
static struct error *check_process(struct jit_watch *watch, struct jit_watch_context *context)
{
	struct process_status now = { 0 };

	if (watch->process.exists)
		TRY(process_status_read(watch->writer.pid, &now));
	now.exists &= now.start_in_ticks == watch->process.start_in_ticks;
	watch->is_gone = !now.exists || now.has_ended;
	watch->must_find_tmp |= !watch->is_gone;
	if (now.exists && now.user != watch->writer.user && now.user != 0) {
		watch->writer.user = now.user;
		put_record(watch, context, JIT_FOLLOWED);
	}
	return NULL;
}

static int count_refused(const struct jit_watch *watch)
{
	return watch->tails[LOG_JITDUMP].is_refused + watch->tails[LOG_PERF_MAP].is_refused;
}

struct error *jit_watch_poll(struct jit_watch *watch, struct jit_watch_context *context,
			     bool is_last, bool *is_over)
{
	uint64_t now = event_clock_now(context->tails.clock);
	/* The exits of its last threads are in the pass that follows the check. */
	bool was_gone = watch->is_gone;

	if (!was_gone && (is_last || watch->has_lost_leader || now >= watch->next_check)) {
		TRY(check_process(watch, context));
		watch->next_check = now + CHECK_INTERVAL;
	}
	*is_over = was_gone || is_last;

	uint64_t end =
		watch->has_lost_leader ? watch->last_exit : event_clock_now(context->tails.clock);

	if (watch->is_gone && *is_over)
		return jit_watch_end(watch, context, end);
	if (watch->is_gone)
		watch->writer.ended = time_of_day(context, end);

	int refused = count_refused(watch);

	TRY(poll_logs(watch, context, is_last));
	if (watch->is_gone || count_refused(watch) <= refused)
		return NULL;
	TRY(check_process(watch, context));
	return is_last ? NULL : poll_logs(watch, context, false);
}

void jit_watch_free(struct jit_watch *watch, struct jit_watch_context *context)
{
	for (enum jit_log_kind kind = 0; kind < LOG_KIND_COUNT; kind++) {
		log_tail_close(&watch->tails[kind], &context->tails);
		close_directory(watch, context, kind);
	}
}
