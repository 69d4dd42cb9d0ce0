#include "object/user/process.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "object/catalog.h"
#include "object/jit/process_status.h"

static bool lead_to_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && is_same_file(&first, &second);
}

bool processes_are_visible(const struct system *system)
{
	return system->guest_pid == HOST_PID && !system->root && !system->file_root;
}

struct error *process_find(const struct system *system, int32_t pid, struct live_process *process)
{
	uint64_t written = timespec_to_ns(system->recording_written);
	struct process_status status;
	char mounts[sizeof(process->directory) + sizeof("/ns/mnt")];

	*process = (struct live_process){ 0 };
	if (!processes_are_visible(system) || pid <= 0)
		return NULL;
	snprintf(process->directory, sizeof(process->directory), "/proc/%d", pid);
	snprintf(process->root, sizeof(process->root), "%s/root", process->directory);
	snprintf(mounts, sizeof(mounts), "%s/ns/mnt", process->directory);
	if (access(process->root, F_OK) != 0)
		return NULL;
	TRY(process_status_read(pid, &status));
	process->inner_pid = status.inner_pid;
	process->is_alive = status.exists && (system->is_live || !written ||
					      status.began <= written + NS_PER_SECOND);
	process->is_contained =
		process->is_alive && (!lead_to_same_file(process->root, "/") ||
				      !lead_to_same_file(mounts, "/proc/self/ns/mnt"));
	return NULL;
}
