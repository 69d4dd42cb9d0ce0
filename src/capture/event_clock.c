#include "capture/event_clock.h"

#include <pthread.h>

#include "capture/settings.h"

static uint64_t monotonic_offset, boottime_offset;

/* A line is a clock's name, seconds that may be negative, and nanoseconds. */
static uint64_t offset_of(const struct kernel_setting *offsets, const char *name)
{
	char *line = strstr(offsets->text, name);

	if (!line)
		return 0;

	uint64_t seconds = (uint64_t)strtoll(line + strlen(name), &line, 10);

	return seconds * NS_PER_SECOND + strtoull(line, NULL, 10);
}

static void read_offsets(void)
{
	struct kernel_setting offsets;

	kernel_setting_read(&offsets, NULL, "/proc/self/timens_offsets");
	monotonic_offset = offset_of(&offsets, "monotonic");
	boottime_offset = offset_of(&offsets, "boottime");
}

uint64_t event_clock_now(clockid_t clock)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_offsets);
	if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW)
		return clock_now(clock) - monotonic_offset;
	return clock_now(clock) - (clock == CLOCK_BOOTTIME ? boottime_offset : 0);
}
