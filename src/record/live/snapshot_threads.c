#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/proc_maps.h"
#include "capture/settings.h"
#include "record/live/snapshot.h"

struct thread_snapshot {
	const struct synthesizer *to;
	struct number_set described; /* threads whose process is done */
	size_t forbidden;	     /* how many processes' maps may not be read */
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
	}
	return text_error(&name);
}

static int32_t status_field(const struct kernel_setting *status, const char *label)
{
	const char *found = strstr(status->text, label);

	return found ? (int32_t)strtol(found + strlen(label), NULL, 10) : 0;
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
}

/* Describes the whole process that the thread `member` belongs to, unless it has ended. */
static struct error *put_process(struct thread_snapshot *snapshot, int32_t member)
{
	AUTO(vec_free) struct number_set threads = { 0 };
	struct kernel_setting status;
	bool has_maps = false;

	if (!kernel_setting_read(&status, NULL, "/proc/%d/status", member))
		return NULL;

	int32_t pid = status_field(&status, "\nTgid:"), parent = status_field(&status, "\nPPid:");

	put_thread(snapshot,
		   &(struct task_record){
			   .pid = pid, .parent_pid = parent, .tid = pid, .parent_tid = parent });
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

static struct error *put_processes(struct thread_snapshot *snapshot,
				   const struct resolved_target *target)
{
	AUTO(vec_free) struct number_set all = { 0 };

	if (target->kind == TARGET_CPUS)
		TRY(number_set_add_directory("/proc", &all));
	vec_for_each(pid, &all.list) {
		snapshot->described.list.count = 0;
		TRY(put_process(snapshot, *pid));
	}
	if (target->kind == TARGET_THREADS)
		vec_for_each(tid, &target->threads.list)
			if (!number_set_contains(&snapshot->described, *tid))
				TRY(put_process(snapshot, *tid));
	return NULL;
}

struct error *snapshot_threads(const struct synthesizer *to, const struct resolved_target *target,
			       const struct notifier *notifier)
{
	struct thread_snapshot snapshot = { to };
	struct error *error = put_processes(&snapshot, target);

	/* Sampling starts a moment before the exec gives a command its name. */
	if (target->kind == TARGET_COMMAND)
		synthesize_comm(to, &(struct comm_record){ .pid = target->threads.list.items[0],
							   .tid = target->threads.list.items[0],
							   .name = "perf-exec" });
	if (snapshot.forbidden)
		notify(notifier, NOTICE_WARNING,
		       "running processes whose maps may not be read, and whose samples will have no "
		       "names: %zu%s",
		       snapshot.forbidden, geteuid() ? "; run as root or with CAP_SYS_PTRACE" : "");
	vec_free(&snapshot.described);
	return error;
}
