#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "tasks/live/snapshot.h"

struct snapshot {
	const struct synthesizer *to;
	struct numbers described; /* threads whose process is done */
	size_t forbidden;	  /* those whose maps may not be read */
};

/* "55d0a000-55d0c000 r-xp 00002000 fe:01 1234   /usr/bin/cat". The path is left in `line`. */
static bool parse_map(struct slice *line, struct mmap_record *mmap)
{
	struct slice range, rights, device;
	uint64_t end, major, minor;

	if (!scan_word(line, &range) || !scan_word(line, &rights) || rights.size != 4 ||
	    !scan_hex(line, &mmap->mapping.offset.value) || !scan_word(line, &device) ||
	    !scan_decimal(line, &mmap->inode))
		return false;

	struct slice start = slice_cut(&range, '-'), major_text = slice_cut(&device, ':');

	if (!scan_hex(&start, &mmap->mapping.start.value) || !scan_hex(&range, &end) ||
	    !scan_hex(&major_text, &major) || !scan_hex(&device, &minor))
		return false;
	mmap->mapping.size = end - mmap->mapping.start.value;
	mmap->major = (uint32_t)major;
	mmap->minor = (uint32_t)minor;
	mmap->protection = (rights.data[0] == 'r' ? PROT_READ : 0) |
			   (rights.data[1] == 'w' ? PROT_WRITE : 0) |
			   (rights.data[2] == 'x' ? PROT_EXEC : 0);
	mmap->flags = rights.data[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	return true;
}

/* Through a thread, since a process whose first thread has ended shows no maps of its own. */
static struct error *put_maps(struct snapshot *snapshot, int32_t pid, int32_t tid, bool *found)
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
		struct mmap_record mmap = { .pid = pid, .tid = pid };

		if (!parse_map(&line, &mmap) ||
		    !((mmap.protection & PROT_EXEC) || snapshot->to->tracker->attr.mmap_data))
			continue;
		name.size = 0;
		text_put(&name, line.data, line.size);
		mmap.path = text_string(&name);
		/* As in the kernel's own records. */
		if (!line.size || starts_with(mmap.path, "[anon:")) {
			mmap.path = "//anon";
			mmap.mapping.offset = FILE_OFFSET(mmap.mapping.start.value);
		}
		synthesize_mmap(snapshot->to, MODE_USER, &mmap);
	}
	return text_error(&name);
}

static int32_t status_field(const struct setting *status, const char *label)
{
	const char *found = strstr(status->text, label);

	return found ? (int32_t)strtol(found + strlen(label), NULL, 10) : 0;
}

static void put_thread(const struct snapshot *snapshot, const struct task_record *task)
{
	struct setting name;

	if (!setting_read(&name, NULL, "/proc/%d/task/%d/comm", task->pid, task->tid))
		return;
	synthesize_fork(snapshot->to, task);
	synthesize_comm(
		snapshot->to,
		&(struct comm_record){ .pid = task->pid, .tid = task->tid, .name = name.text });
}

/* The whole process that a thread belongs to, unless it has ended. */
static struct error *put_process(struct snapshot *snapshot, int32_t member)
{
	AUTO(vec_free) struct numbers threads = { 0 };
	struct setting status;
	bool has_maps = false;

	if (!setting_read(&status, NULL, "/proc/%d/status", member))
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

static struct error *put_processes(struct snapshot *snapshot, const struct resolved_target *target)
{
	AUTO(vec_free) struct numbers all = { 0 };

	if (target->kind == TARGET_CPUS)
		TRY(numbers_in_directory("/proc", &all));
	vec_for_each(pid, &all.list) {
		snapshot->described.list.count = 0;
		TRY(put_process(snapshot, *pid));
	}
	if (target->kind == TARGET_THREADS)
		vec_for_each(tid, &target->threads.list)
			if (!numbers_contain(&snapshot->described, *tid))
				TRY(put_process(snapshot, *tid));
	return NULL;
}

struct error *snapshot_threads(const struct synthesizer *to, const struct resolved_target *target,
			       const struct notifier *notifier)
{
	struct snapshot snapshot = { to };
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
