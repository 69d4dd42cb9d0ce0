#include "record/jit/follower.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/sort.h"
#include "capture/event_clock.h"
#include "machine/jit_maps.h"
#include "object/jit/jit_program.h"
#include "object/names.h"
#include "record/jit/watch.h"

#define MOST_BYTES_KEPT (2 * (uint64_t)GIB)
/* Logs are polled often for a while after one has grown, and briefly after a first code map. */
#define EAGER_AFTER_GROWTH (5 * (uint64_t)NS_PER_SECOND)
#define EAGER_AFTER_MAP (100 * (uint64_t)NS_PER_MS)

enum {
	SHORTEST_PAUSE_MS = 10,
	POLLS_PER_MS = 10,    /* keeps polling to about a hundredth of a CPU */
	DESCRIPTOR_SHARE = 8, /* logs get this fraction of the descriptor limit */
};

enum process_event_kind {
	PROCESS_FORK,
	PROCESS_EARLY_FORK, /* before the recording; the child still runs its parent's program */
	PROCESS_EXEC,
	PROCESS_EXIT,
	PROCESS_CODE,
	PROCESS_JITDUMP,
};

struct process_event {
	uint64_t time;
	enum process_event_kind kind;
	int32_t pid, other; /* the parent of a fork, or the thread that exits */
	const char *path;
};

/* A process that was seen to start or to generate code, and has not been seen to exit. */
struct known_process {
	struct jit_process_start start;
	struct jit_watch *watch; /* NULL unless its program generates code */
	bool is_listed;
};

struct jit_follower {
	struct jit_watch_context context;
	bool is_live;
	uint64_t last_first_map;
	VEC(struct process_event) events; /* of the current pass */
	struct arena paths;		  /* holds the paths of `events` */
	struct table processes;		  /* by pid */
	VEC(struct known_process *) watched;
};

struct error *jit_follower_create(struct event_clock clock, bool is_live,
				  const struct notifier *notifier, struct jit_follower **result)
{
	struct jit_follower *follower = TRY_ALLOC(calloc(1, sizeof(*follower)));
	struct jit_watch_context *context = &follower->context;

	follower->is_live = is_live;
	context->tails =
		(struct log_tail_context){ clock, notifier, MOST_BYTES_KEPT,
					   (size_t)sysconf(_SC_OPEN_MAX) / DESCRIPTOR_SHARE };
	context->own_tmp = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (context->own_tmp >= 0)
		fstat(context->own_tmp, &context->own_tmp_status);
	*result = follower;
	return NULL;
}

static void drop_watch(struct jit_follower *follower, struct known_process *process)
{
	if (!process->watch)
		return;
	for (size_t kind = 0; follower->is_live && kind < LOG_KIND_COUNT; kind++)
		follower->context.tails.bytes_left += process->watch->tails[kind].bytes_kept;
	jit_watch_free(process->watch, &follower->context);
	free(TAKE(process->watch));
}

void jit_follower_destroy(struct jit_follower *follower)
{
	struct known_process *process;

	if (!follower)
		return;
	table_for_each(process, &follower->processes) {
		drop_watch(follower, process);
		free(process);
	}
	if (follower->context.own_tmp >= 0)
		close(follower->context.own_tmp);
	log_tail_context_free(&follower->context.tails);
	vec_free(&follower->events);
	vec_free(&follower->watched);
	table_free(&follower->processes);
	arena_free(&follower->paths);
	free(follower);
}

static struct error *note_map(struct jit_follower *follower, const struct mmap_record *mmap,
			      uint64_t time)
{
	struct process_event event = { time, PROCESS_CODE, mmap->pid };

	if (path_is_jitdump(mmap->path)) {
		event.kind = PROCESS_JITDUMP;
		event.path = TRY_ALLOC(arena_strdup(&follower->paths, mmap->path));
	} else if (!mmap_is_of_jit_code(mmap) && !mmap_may_hold_jit_code(mmap)) {
		return NULL;
	}
	return vec_push(&follower->events, event);
}

struct error *jit_follower_note(struct jit_follower *follower, const struct record *record)
{
	struct mmap_record mmap;
	struct comm_record comm;
	struct task_record task;

	if ((record->type == RECORD_MMAP || record->type == RECORD_MMAP2) &&
	    cpu_mode_of(record->misc) == MODE_USER && record_decode_mmap(record, &mmap))
		return note_map(follower, &mmap, record->time);
	if (record->type == RECORD_COMM && record_decode_comm(record, &comm) && comm.is_exec)
		return vec_push(&follower->events,
				(struct process_event){ record->time, PROCESS_EXEC, comm.pid });
	if (record->type == RECORD_FORK && record_decode_task(record, &task) && task.time &&
	    fork_makes_process(&task))
		return vec_push(
			&follower->events,
			(struct process_event){ record->time ? task.time : 0,
						record->time ? PROCESS_FORK : PROCESS_EARLY_FORK,
						task.pid, task.parent_pid });
	if (record->type == RECORD_EXIT && record_decode_task(record, &task))
		return vec_push(&follower->events, (struct process_event){ task.time, PROCESS_EXIT,
									   task.pid, task.tid });
	return NULL;
}

static struct error *get_process(struct jit_follower *follower, int32_t pid,
				 struct known_process **process)
{
	*process = table_get(&follower->processes, (uint32_t)pid);
	if (*process)
		return NULL;
	TRY(table_reserve(&follower->processes, 1));
	*process = TRY_ALLOC(calloc(1, sizeof(**process)));
	(*process)->start.pid = pid;
	return table_add(&follower->processes, (uint32_t)pid, *process);
}

static void forget_process(struct jit_follower *follower, struct known_process *process)
{
	drop_watch(follower, process);
	table_remove(&follower->processes, (uint32_t)process->start.pid, process);
	free(process);
}

static struct error *begin_watch(struct jit_follower *follower, struct known_process *process,
				 uint64_t moment)
{
	if (process->watch)
		return NULL;
	if (!process->is_listed)
		TRY(vec_push(&follower->watched, process));
	process->is_listed = true;
	process->start.moment = moment;
	process->watch = TRY_ALLOC(malloc(sizeof(*process->watch)));
	return jit_watch_begin(process->watch, &follower->context, process->start);
}

/* Handles a fork or an exec, after which another program has the pid. */
static struct error *begin_program(struct jit_follower *follower, struct known_process *process,
				   const struct process_event *event)
{
	struct jit_watch *watch = process->watch;

	/* The event is older than the watch: its ring was read before the record arrived. */
	if (watch && event->time < watch->writer.moment)
		return NULL;
	if (watch)
		TRY(jit_watch_end(watch, &follower->context, event->time));
	if (watch || event->kind == PROCESS_FORK)
		process->start.earliest_log = event->time;
	process->start.first_seen = process->start.first_seen ?: event->time;
	drop_watch(follower, process);
	if (event->kind == PROCESS_EXEC)
		return NULL;

	const struct known_process *parent =
		table_get(&follower->processes, (uint32_t)event->other);

	process->start.parent_pid = event->other;
	return parent && parent->watch ? begin_watch(follower, process, event->time) : NULL;
}

static void note_exit(struct jit_follower *follower, const struct process_event *event)
{
	struct known_process *process = table_get(&follower->processes, (uint32_t)event->pid);
	struct jit_watch *watch = process ? process->watch : NULL;

	if (watch && event->time >= watch->writer.moment) {
		watch->last_exit = MAX(watch->last_exit, event->time);
		watch->has_lost_leader |= event->other == event->pid;
	} else if (process && !process->is_listed && event->other == event->pid) {
		forget_process(follower, process);
	}
}

/* Whether a process merely inherited its map of a jitdump, which is followed for an ancestor. */
static bool is_dump_of_ancestor(const struct jit_follower *follower,
				const struct known_process *process, const char *path)
{
	for (size_t i = 0; i < MAX_ANCESTORS; i++) {
		process = table_get(&follower->processes, (uint32_t)process->start.parent_pid);
		if (!process || !process->watch)
			break;
		if (streq(process->watch->tails[LOG_JITDUMP].name ?: "", path_base_name(path)))
			return true;
	}
	return false;
}

static struct error *apply(struct jit_follower *follower, const struct process_event *event)
{
	struct known_process *process;

	if (event->kind == PROCESS_EXIT) {
		note_exit(follower, event);
		return NULL;
	}
	TRY(get_process(follower, event->pid, &process));
	if (event->kind == PROCESS_FORK || event->kind == PROCESS_EXEC)
		return begin_program(follower, process, event);
	if (event->kind == PROCESS_EARLY_FORK) {
		process->start.parent_pid = event->other;
		return NULL;
	}
	if (!process->watch && event->time)
		follower->last_first_map = event_clock_now(follower->context.tails.clock);
	TRY(begin_watch(follower, process, event->time));
	process->watch->must_find_tmp = true;
	if (!event->path || (!event->time && is_dump_of_ancestor(follower, process, event->path)))
		return NULL;
	return jit_watch_add_dump(process->watch, &follower->context, event->path);
}

static struct error *poll_all(struct jit_follower *follower, bool is_last)
{
	for (size_t i = 0; i < follower->watched.count;) {
		struct known_process *process = follower->watched.items[i];
		bool is_over = false;

		if (process->watch)
			TRY(jit_watch_poll(process->watch, &follower->context, is_last, &is_over));
		if (process->watch && !is_over) {
			i++;
			continue;
		}
		follower->watched.items[i] = follower->watched.items[--follower->watched.count];
		process->is_listed = false;
		if (is_over)
			forget_process(follower, process);
	}
	return NULL;
}

struct error *jit_follower_poll(struct jit_follower *follower, bool is_last, struct bytes *records)
{
	struct log_tail_context *tails = &follower->context.tails;

	tails->out.size = 0;
	follower->context.known_parent_pid = 0;
	TRY(sort_by_key(follower->events.items, follower->events.count,
			sizeof(struct process_event)));
	vec_for_each(event, &follower->events)
		TRY(apply(follower, event));
	follower->events.count = 0;
	arena_free(&follower->paths);
	TRY(poll_all(follower, is_last));
	if (is_last && tails->losses > 1)
		notify(tails->notifier, NOTICE_WARNING,
		       "nor are %zu more logs of JIT code; -v lists them", tails->losses - 1);
	*records = (struct bytes){ (const uint8_t *)tails->out.data, tails->out.size };
	return text_error(&tails->out);
}

bool jit_follower_expects_late_logs(const struct jit_follower *follower)
{
	vec_for_each(process, &follower->watched) {
		const struct log_tail *tails = (*process)->watch->tails;

		if (tails[LOG_JITDUMP].name || !tails[LOG_PERF_MAP].bytes_kept ||
		    tails[LOG_PERF_MAP].is_unsettled)
			return true;
	}
	return false;
}

int jit_follower_pause_ms(const struct jit_follower *follower, int longest_ms)
{
	const struct log_tail_context *tails = &follower->context.tails;
	size_t pause = MAX((size_t)SHORTEST_PAUSE_MS, follower->watched.count / POLLS_PER_MS);
	uint64_t now = event_clock_now(tails->clock);
	bool is_eager = (tails->last_growth && now - tails->last_growth < EAGER_AFTER_GROWTH) ||
			now - follower->last_first_map < EAGER_AFTER_MAP;

	if (!follower->watched.count || !is_eager)
		return longest_ms;
	return longest_ms < 0 || pause < (size_t)longest_ms ? (int)pause : longest_ms;
}
