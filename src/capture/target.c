#include "capture/target.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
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

static struct error *find_threads(const struct capture_target *wanted, struct number_set *threads)
{
	AUTO(vec_free) struct number_set pids = { 0 };

	if (wanted->tids)
		TRY(number_set_parse(wanted->tids, "threads", threads));
	if (wanted->pids)
		TRY(number_set_parse(wanted->pids, "processes", &pids));
	TRY(check_running(threads, "thread"));
	TRY(check_running(&pids, "process"));
	vec_for_each(pid, &pids.list)
		TRY(process_threads(*pid, threads));
	return NULL;
}

struct error *target_resolve(const struct capture_target *wanted, struct resolved_target *target)
{
	*target = (struct resolved_target){ .kind = TARGET_THREADS };
	TRY(find_cpus(wanted->cpus, target));
	if (wanted->pids || wanted->tids)
		return wanted->all_cpus ? error_new(ERROR_USAGE, "-a cannot go with -p or -t")
					: find_threads(wanted, &target->threads);
	if (wanted->all_cpus || wanted->cpus) {
		target->kind = TARGET_CPUS;
		return vec_push(&target->threads.list, ANY_THREAD);
	}
	if (!wanted->command_pid)
		return process_threads(getpid(), &target->threads);
	target->kind = TARGET_COMMAND;
	return vec_push(&target->threads.list, wanted->command_pid);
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
