#include "object/jit/process_status.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scan.h"

/* Field numbers in /proc/PID/stat, from 1. Field 2 is the comm, which may hold any character. */
enum {
	STATE_FIELD = 3,
	FLAGS_FIELD = 9,
	THREAD_COUNT_FIELD = 20,
	START_TIME_FIELD = 22,
	STACK_START_FIELD = 28,
};

#define PF_FORKNOEXEC 0x40

uint64_t boot_time(void)
{
	return clock_now(CLOCK_REALTIME) - clock_now(CLOCK_BOOTTIME);
}

static bool parse_stat(const char *line, struct process_status *status)
{
	const char *name_end = strrchr(line, ')');
	struct slice rest = slice_of(name_end && name_end[1] ? name_end + 2 : "");
	struct slice fields[STACK_START_FIELD + 1];
	uint64_t flags;

	for (size_t field = STATE_FIELD; field <= STACK_START_FIELD; field++)
		if (!scan_word(&rest, &fields[field]))
			return false;
	if (!scan_decimal(&fields[FLAGS_FIELD], &flags) ||
	    !scan_decimal(&fields[START_TIME_FIELD], &status->start_in_ticks) ||
	    !scan_decimal(&fields[STACK_START_FIELD], &status->stack_start))
		return false;
	status->is_mere_fork = flags & PF_FORKNOEXEC;
	status->has_ended = slice_is_among(fields[STATE_FIELD], "Z X") &&
			    slice_is_among(fields[THREAD_COUNT_FIELD], "0 1");
	status->began = boot_time() +
			status->start_in_ticks * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
	return true;
}

/* The last number counts: in NSpid the innermost namespace's, and in Uid the file system user. */
static bool parse_status(const struct contents *text, struct process_status *status)
{
	struct line_scanner scanner = line_scanner_over(text->data, text->size);
	bool has_user = false;

	for (struct slice line, key; scan_line(&scanner, &line) && scan_word(&line, &key);) {
		for (uint64_t number; scan_decimal(&line, &number);) {
			if (slice_is(key, "Tgid:"))
				status->pid = (int32_t)number;
			if (slice_is(key, "NSpid:"))
				status->inner_pid = (int32_t)number;
			if (slice_is(key, "Uid:")) {
				status->user = (uint32_t)number;
				has_user = true;
			}
		}
	}
	return has_user;
}

/*
 * Leaves `contents` empty if the process is gone. It makes few system calls, as `record` asks
 * often.
 */
static struct error *read_proc_file(int32_t pid, const char *name, struct contents *contents)
{
	char path[sizeof("/proc/-2147483648/status")];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return errno == ENOENT ? NULL : error_tolerate(error_system(errno, "%s", path));

	struct error *error = fd_read_all(fd, path, MIB, contents);

	close(fd);
	return error_tolerate(error);
}

struct error *process_status_read(int32_t pid, struct process_status *status)
{
	AUTO(contents_free) struct contents lines = { 0 };
	AUTO(contents_free) struct contents stat_line = { 0 };

	*status = (struct process_status){ .inner_pid = pid };
	TRY(read_proc_file(pid, "status", &lines));
	if (lines.data)
		TRY(read_proc_file(pid, "stat", &stat_line));
	status->exists = stat_line.data && parse_stat((const char *)stat_line.data, status) &&
			 parse_status(&lines, status);
	return NULL;
}
