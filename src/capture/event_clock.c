#include "capture/event_clock.h"

#include "capture/settings.h"

/* A line is a clock's name, seconds that may be negative, and nanoseconds. */
static uint64_t offset_of(const char *name)
{
	struct kernel_setting offsets;

	kernel_setting_read(&offsets, NULL, "/proc/self/timens_offsets");

	char *line = strstr(offsets.text, name);

	if (!line)
		return 0;

	uint64_t seconds = (uint64_t)strtoll(line + strlen(name), &line, 10);

	return seconds * NS_PER_SECOND + strtoull(line, NULL, 10);
}

struct event_clock event_clock_of(clockid_t id)
{
	if (id == CLOCK_MONOTONIC || id == CLOCK_MONOTONIC_RAW)
		return (struct event_clock){ id, offset_of("monotonic") };
	return (struct event_clock){ id, id == CLOCK_BOOTTIME ? offset_of("boottime") : 0 };
}
