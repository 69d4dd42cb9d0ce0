/* Reads the small text files of /proc and /sys. */
#pragma once

#include "base/macros.h"

#define PARANOID_SETTING "/proc/sys/kernel/perf_event_paranoid"
#define MAX_RATE_SETTING "/proc/sys/kernel/perf_event_max_sample_rate"
#define MAX_STACK_SETTING "/proc/sys/kernel/perf_event_max_stack"

struct kernel_setting {
	char text[1024];
};

/*
 * Reads the start of a file, without a final newline, and returns false if it is unreadable. `root`
 * is as for file_open().
 */
bool kernel_setting_read(struct kernel_setting *setting, const char *root, const char *path_format,
			 ...) PRINTF_LIKE(3, 4);
int64_t kernel_setting_number(const char *path, int64_t fallback);
/* Returns the number that follows a label such as "\nTgid:", or 0. */
int32_t kernel_setting_field(const struct kernel_setting *setting, const char *label);
