#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/proc_maps.h"
#include "capture/event_clock.h"
#include "capture/settings.h"
#include "machine/jit_maps.h"
#include "machine/lifetime.h"
#include "object/jit/jit_program.h"
#include "object/jit/process_status.h"
#include "record/jit/divergence.h"
#include "record/live/snapshot.h"

/* Sampling starts only after the memory of all workers has been compared with their parents'. */
#define MOST_BYTES_COMPARED (256 * (uint64_t)MIB)

struct thread_snapshot {
	const struct synthesizer *to;
	struct event_clock clock;
	struct divergence_search divergence; /* its `parent` is 0 unless the process is a worker */
	struct table done;		     /* the pids of the processes that are described */
	bool has_jit_code;		     /* of the latest process */
	struct number_set described;	     /* threads whose process is done */
	size_t forbidden;		     /* how many processes' maps may not be read */
};

/* Reads maps through a thread, since a process whose first thread has ended shows none. */
static struct error *put_maps(struct thread_snapshot *snapshot, int32_t pid, int32_t tid,
			      bool *found)
{
	AUTO(contents_free) struct contents maps = { 0 };
	AUTO(text_free) struct text name = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", pid, tid);

	struct error *error = path_read_all(NULL, path, LIMIT_TEXT_FILE, &maps);
	bool is_forbidden = error && error->errnum == EACCES;
	struct line_scanner scanner = line_scanner_over(maps.data, maps.size);

	snapshot->forbidden += is_forbidden;
	*found = maps.size || is_forbidden;
	TRY(error_tolerate(error));
	for (struct slice line; scan_line(&scanner, &line);) {
		struct proc_map map;

		if (!proc_map_parse(line, &map) ||
		    !((map.protection & PROT_EXEC) || snapshot->to->tracking_event->attr.mmap_data))
			continue;
		name.size = 0;
		text_put(&name, map.path.data, map.path.size);

		struct mmap_record mmap = {
			.pid = pid,
			.tid = pid,
			.mapping = map.mapping,
			.major = map.major,
			.minor = map.minor,
			.inode = map.inode,
			.protection = map.protection,
			.flags = map.flags,
			.path = text_string(&name),
		};

		/* Name anonymous memory as the kernel's own records do. */
		if (!map.path.size || starts_with(mmap.path, "[anon:")) {
			mmap.path = "//anon";
			mmap.mapping.offset = FILE_OFFSET(mmap.mapping.start.value);
		}
		synthesize_mmap(snapshot->to, MODE_USER, &mmap);
		snapshot->has_jit_code |=
			mmap_is_of_jit_code(&mmap) || mmap_may_hold_jit_code(&mmap);
		if (snapshot->divergence.parent && mmap_is_of_jit_code(&mmap) &&
		    !(mmap.flags & MAP_SHARED))
			TRY(divergence_put(&snapshot->divergence, mmap.mapping));
	}
	return text_error(&name);
}

static void put_namespaces(const struct synthesizer *to, int32_t pid, int32_t tid)
{
	struct perf_ns_link_info links[NR_NAMESPACES] = { 0 };
	struct stat status;
	char path[64];

	for (size_t i = 0; i < NR_NAMESPACES; i++) {
		snprintf(path, sizeof(path), "/proc/%d/task/%d/ns/%s", pid, tid,
			 namespace_kind_name(i));
		if (stat(path, &status) == 0)
			links[i] = (struct perf_ns_link_info){ status.st_dev, status.st_ino };
	}
	synthesize_namespaces(to, pid, tid, links);
}

static void put_thread(const struct thread_snapshot *snapshot, const struct task_record *task)
{
	struct kernel_setting name;

	if (!kernel_setting_read(&name, NULL, "/proc/%d/task/%d/comm", task->pid, task->tid))
		return;
	synthesize_fork(snapshot->to, task);
	synthesize_comm(
		snapshot->to,
		&(struct comm_record){ .pid = task->pid, .tid = task->tid, .name = name.text });
	if (snapshot->to->tracking_event->attr.namespaces)
		put_namespaces(snapshot->to, task->pid, task->tid);
}

static struct error *put_threads_and_maps(struct thread_snapshot *snapshot,
					  const struct task_record *fork)
{
	AUTO(vec_free) struct number_set threads = { 0 };
	int32_t pid = fork->pid;
	bool has_maps = false;

	snapshot->has_jit_code = false;
	snapshot->divergence.child = pid;
	snapshot->divergence.parent = fork->time ? fork->parent_pid : 0;
	snapshot->divergence.time = event_clock_now(snapshot->clock);
	put_thread(snapshot, fork);
	TRY(error_tolerate(process_threads(pid, &threads)));
	vec_for_each(tid, &threads.list) {
		if (*tid != pid)
			put_thread(snapshot, &(struct task_record){ .pid = pid,
								    .parent_pid = pid,
								    .tid = *tid,
								    .parent_tid = pid });
		if (!has_maps)
			TRY(put_maps(snapshot, pid, *tid, &has_maps));
	}
	return error_tolerate(process_threads(pid, &snapshot->described));
}

/*
 * Gives a fork its time if both processes still run the program that forked. An orphan's new parent
 * has its stack elsewhere, as has a parent that called execve().
 */
static struct error *date_fork(const struct thread_snapshot *snapshot, struct task_record *fork)
{
	struct process_status child, parent;

	TRY(process_status_read(fork->pid, &child));
	if (!child.exists || !child.is_mere_fork || !child.stack_start)
		return NULL;
	TRY(process_status_read(fork->parent_pid, &parent));

	uint64_t age = clock_now(CLOCK_REALTIME) - child.began,
		 now = event_clock_now(snapshot->clock);

	if (parent.exists && parent.stack_start == child.stack_start)
		fork->time = age < now ? now - age : 1;
	return NULL;
}

/*
 * Describes the whole process that the thread `member` belongs to, unless it has ended. `depth`
 * counts the descendants for whose sake it is described.
 */
static struct error *put_process(struct thread_snapshot *snapshot, int32_t member, size_t depth)
{
	size_t start = snapshot->to->out->size;
	struct kernel_setting status;

	if (!kernel_setting_read(&status, NULL, "/proc/%d/status", member))
		return NULL;

	int32_t pid = kernel_setting_field(&status, "\nTgid:"),
		parent = kernel_setting_field(&status, "\nPPid:");
	struct task_record fork = {
		.pid = pid, .parent_pid = parent, .tid = pid, .parent_tid = parent
	};

	if (table_get(&snapshot->done, (uint32_t)pid))
		return NULL;
	TRY(table_add(&snapshot->done, (uint32_t)pid, snapshot));
	TRY(put_threads_and_maps(snapshot, &fork));
	if (snapshot->has_jit_code && depth < MAX_ANCESTORS)
		TRY(date_fork(snapshot, &fork));
	if (!fork.time)
		return NULL;
	/* The records are taken back, since the parent's must come first. */
	snapshot->to->out->size = start;
	TRY(put_process(snapshot, parent, depth + 1));
	return put_threads_and_maps(snapshot, &fork);
}

static struct error *put_processes(struct thread_snapshot *snapshot,
				   const struct resolved_target *target)
{
	AUTO(vec_free) struct number_set all = { 0 };

	if (target->kind == TARGET_CPUS)
		TRY(number_set_add_directory("/proc", &all));
	vec_for_each(pid, &all.list) {
		snapshot->described.list.count = 0;
		TRY(put_process(snapshot, *pid, 0));
	}
	if (target->kind == TARGET_THREADS)
		vec_for_each(tid, &target->threads.list)
			if (!number_set_contains(&snapshot->described, *tid))
				TRY(put_process(snapshot, *tid, 0));
	return NULL;
}

struct error *snapshot_threads(const struct synthesizer *to, const struct resolved_target *target,
			       struct event_clock clock, const struct notifier *notifier)
{
	struct thread_snapshot snapshot = { to,
					    clock,
					    { to->out, .bytes_left = MOST_BYTES_COMPARED } };
	struct error *error = put_processes(&snapshot, target);

	/* Sampling starts a moment before the exec gives a command its name. */
	if (target->kind == TARGET_COMMAND) {
		int32_t pid = target->threads.list.items[0];

		synthesize_comm(to, &(struct comm_record){ pid, pid, .name = "perf-exec" });
		if (to->tracking_event->attr.namespaces)
			put_namespaces(to, pid, pid);
	}
	if (target->kind == TARGET_CPUS && is_in_pid_namespace()) {
		synthesize_comm(to, &(struct comm_record){ .name = OUTSIDERS_COMM });
		notify(notifier, NOTICE_NOTE,
		       "tasks outside this pid namespace all get pid 0, and their code no names");
	}
	if (snapshot.forbidden)
		notify(notifier, NOTICE_WARNING,
		       "running processes whose maps may not be read, and whose samples will have no "
		       "names: %zu%s",
		       snapshot.forbidden, geteuid() ? "; run as root or with CAP_SYS_PTRACE" : "");
	table_free(&snapshot.done);
	vec_free(&snapshot.described);
	return error;
}
