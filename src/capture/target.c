#include "capture/target.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/open.h"
#include "capture/settings.h"

struct error *process_threads(int32_t pid, struct number_set *threads)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return number_set_add_directory(path, threads);
}

static struct error *find_cpus(const char *wanted, struct resolved_target *target)
{
	struct kernel_setting online;

	if (!kernel_setting_read(&online, NULL, "/sys/devices/system/cpu/online"))
		snprintf(online.text, sizeof(online.text), "0-%ld",
			 sysconf(_SC_NPROCESSORS_ONLN) - 1);
	TRY(number_set_parse(online.text, "CPUs", &target->online_cpus));
	TRY(number_set_parse(wanted ?: online.text, "CPUs", &target->cpus));
	vec_for_each(cpu, &target->cpus.list)
		if (!number_set_contains(&target->online_cpus, *cpu))
			return error_new(ERROR_USAGE, "CPU %d is not online; these are: %s", *cpu,
					 online.text);
	return NULL;
}

static struct error *check_running(const struct number_set *ids, const char *what)
{
	struct kernel_setting name;

	vec_for_each(id, &ids->list)
		if (!kernel_setting_read(&name, NULL, "/proc/%d/comm", *id))
			return error_new(ERROR_NOT_FOUND, "there is no %s %d", what, *id);
	return NULL;
}

struct listed_process {
	int32_t pid, parent_pid;
	uid_t user;
};

struct process_list {
	VEC(struct listed_process) list;
};

static uid_t effective_user(const struct kernel_setting *status)
{
	struct slice ids = slice_of(status->text);
	uint64_t real, effective;

	return slice_skip_past(&ids, "\nUid:\t") && scan_decimal(&ids, &real) &&
			       scan_decimal(&ids, &effective)
		       ? (uid_t)effective
		       : (uid_t)-1;
}

/* Lists every process but this one. */
static struct error *list_processes(struct process_list *processes)
{
	AUTO(vec_free) struct number_set pids = { 0 };
	struct kernel_setting status;

	TRY(number_set_add_directory("/proc", &pids));
	vec_for_each(pid, &pids.list)
		if (*pid != getpid() && kernel_setting_read(&status, NULL, "/proc/%d/status", *pid))
			TRY(vec_push(&processes->list,
				     (struct listed_process){
					     *pid, kernel_setting_field(&status, "\nPPid:"),
					     effective_user(&status) }));
	return NULL;
}

static struct error *add_processes_of(const char *user, const struct process_list *processes,
				      struct number_set *pids)
{
	struct passwd entry, *found = NULL;
	char strings[16 * KIB];
	uint64_t id;

	getpwnam_r(user, &entry, strings, sizeof(strings), &found);
	if (found)
		id = found->pw_uid;
	else if (!slice_to_number(slice_of(user), &id))
		return error_new(ERROR_USAGE, "there is no user '%s'", user);
	vec_for_each(process, &processes->list)
		if (process->user == id)
			TRY(vec_push(&pids->list, process->pid));
	return pids->list.count ? NULL : error_new(ERROR_NOT_FOUND, "%s has no process", user);
}

static bool is_child_of(const struct listed_process *process, const struct number_set *pids)
{
	return number_set_contains(pids, process->parent_pid) &&
	       !number_set_contains(pids, process->pid);
}

static struct error *add_descendants(const struct process_list *processes, struct number_set *pids)
{
	for (size_t before = 0; before < pids->list.count;) {
		before = pids->list.count;
		vec_for_each(process, &processes->list)
			if (is_child_of(process, pids))
				TRY(number_set_add(pids, process->pid));
	}
	return NULL;
}

/* A set-uid program such as ssh-agent is its user's, but refuses. If all do, opening says why. */
static void drop_forbidden(struct number_set *pids, struct resolved_target *target)
{
	struct perf_event_attr harmless = event_request_dummy(NULL).attr;
	size_t kept = 0;

	vec_for_each(pid, &pids->list)
		if (perf_event_can_open(&harmless, *pid, -1) || errno != EACCES)
			pids->list.items[kept++] = *pid;
	if (!kept)
		return;
	target->forbidden = pids->list.count - kept;
	pids->list.count = kept;
}

static struct error *find_threads(const struct capture_target *wanted,
				  struct resolved_target *target)
{
	AUTO(vec_free) struct process_list processes = { 0 };
	AUTO(vec_free) struct number_set pids = { 0 };

	if (wanted->tids)
		TRY(number_set_parse(wanted->tids, "threads", &target->threads));
	if (wanted->pids)
		TRY(number_set_parse(wanted->pids, "processes", &pids));
	TRY(check_running(&target->threads, "thread"));
	TRY(check_running(&pids, "process"));
	if (wanted->pids || wanted->user)
		TRY(list_processes(&processes));
	if (wanted->user)
		TRY(add_processes_of(wanted->user, &processes, &pids));
	if (wanted->with_children)
		TRY(add_descendants(&processes, &pids));
	vec_for_each(process, &processes.list)
		target->children_left_out += is_child_of(process, &pids);
	if (wanted->user || wanted->with_children)
		drop_forbidden(&pids, target);
	/* A process may have ended since it was found. */
	vec_for_each(pid, &pids.list)
		TRY(error_tolerate(process_threads(*pid, &target->threads)));
	return NULL;
}

struct error *target_resolve(const struct capture_target *wanted, struct resolved_target *target)
{
	*target = (struct resolved_target){ .kind = TARGET_THREADS };
	TRY(find_cpus(wanted->cpus, target));
	if (wanted->user && (wanted->pids || wanted->tids))
		return error_new(ERROR_USAGE, "-u cannot go with -p or -t");
	if (wanted->with_children && !wanted->pids && !wanted->user)
		return error_new(ERROR_USAGE, "--with-children needs -p or -u");
	if (capture_target_is_of_threads(wanted))
		return wanted->all_cpus ? error_new(ERROR_USAGE, "-a cannot go with -p, -t or -u")
					: find_threads(wanted, target);
	if (wanted->all_cpus || wanted->cpus) {
		target->kind = TARGET_CPUS;
		return vec_push(&target->threads.list, ANY_THREAD);
	}
	if (!wanted->command_pid)
		return process_threads(getpid(), &target->threads);
	target->kind = TARGET_COMMAND;
	return vec_push(&target->threads.list, wanted->command_pid);
}

void target_explain(const struct resolved_target *target, const struct notifier *notifier)
{
	if (target->children_left_out)
		notify(notifier, NOTICE_NOTE,
		       "child processes that run already are left out (%zu); to include them, add "
		       "--with-children",
		       target->children_left_out);
	if (target->forbidden)
		notify(notifier, NOTICE_WARNING,
		       "processes that this user may not trace are left out (%zu); run as root or "
		       "with CAP_PERFMON",
		       target->forbidden);
}

void resolved_target_free(struct resolved_target *target)
{
	vec_free(&target->threads);
	vec_free(&target->cpus);
	vec_free(&target->online_cpus);
}

bool is_in_pid_namespace(void)
{
	const ino_t first_namespace = 0xeffffffc; /* the kernel fixes it */
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != first_namespace;
}
