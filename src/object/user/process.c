#include "object/user/process.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "object/catalog.h"

#define START_TIME_FIELD 22 /* of /proc/PID/stat, from 1; the name is the second */
#define CLOCK_SLACK_SECONDS 1.0

static bool began_by(const char *stat_line, struct timespec deadline)
{
	const char *name_end = strrchr(stat_line, ')');
	struct slice fields = slice_of(name_end && name_end[1] ? name_end + 2 : ""), skipped;
	double boot = ((double)clock_now(CLOCK_REALTIME) - (double)clock_now(CLOCK_BOOTTIME)) /
		      NS_PER_SECOND;
	double latest = (double)deadline.tv_sec + (double)deadline.tv_nsec / NS_PER_SECOND;
	uint64_t ticks;

	for (int field = 3; field < START_TIME_FIELD; field++)
		scan_word(&fields, &skipped);
	return scan_decimal(&fields, &ticks) &&
	       boot + (double)ticks / (double)sysconf(_SC_CLK_TCK) <= latest + CLOCK_SLACK_SECONDS;
}

static bool lead_to_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && is_same_file(&first, &second);
}

bool processes_are_at_hand(const struct system *system)
{
	return system->guest_pid == HOST_PID && !system->root && !system->file_root;
}

struct error *process_find(const struct system *system, int32_t pid, struct live_process *process)
{
	AUTO(contents_free) struct contents line = { 0 };
	char mounts[sizeof(process->directory) + sizeof("/ns/mnt")];

	*process = (struct live_process){ 0 };
	if (!processes_are_at_hand(system) || pid <= 0)
		return NULL;
	snprintf(process->directory, sizeof(process->directory), "/proc/%d", pid);
	snprintf(process->root, sizeof(process->root), "%s/root", process->directory);
	snprintf(mounts, sizeof(mounts), "%s/ns/mnt", process->directory);
	if (access(process->root, F_OK) != 0)
		return NULL;
	TRY(error_tolerate(path_read_all(process->directory, "/stat", 4 * KIB, &line)));
	process->is_alive =
		line.data && (system->is_live || !system->recording_written.tv_sec ||
			      began_by((const char *)line.data, system->recording_written));
	process->is_contained =
		process->is_alive && (!lead_to_same_file(process->root, "/") ||
				      !lead_to_same_file(mounts, "/proc/self/ns/mnt"));
	return NULL;
}

struct error *process_inner_pid(const struct live_process *process, int32_t *pid)
{
	AUTO(contents_free) struct contents status = { 0 };

	TRY(error_tolerate(path_read_all(process->directory, "/status", MIB, &status)));

	struct line_scanner scanner = line_scanner_over(status.data, status.size);

	for (struct slice line, key; scan_line(&scanner, &line);) {
		if (!scan_word(&line, &key) || !slice_is(key, "NSpid:"))
			continue;
		for (uint64_t inner; scan_decimal(&line, &inner);)
			*pid = (int32_t)inner;
	}
	return NULL;
}
