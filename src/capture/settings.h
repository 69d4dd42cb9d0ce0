/* The small texts that /proc, /sys and the command line describe things with. */
#pragma once

#include "base/scan.h"
#include "base/vec.h"

#define PARANOID_SETTING "/proc/sys/kernel/perf_event_paranoid"
#define MAX_RATE_SETTING "/proc/sys/kernel/perf_event_max_sample_rate"
#define MAX_STACK_SETTING "/proc/sys/kernel/perf_event_max_stack"

struct setting {
	char text[1024];
};

/* A one-line file, without its newline. `root` is as for file_open(). False if unreadable. */
bool setting_read(struct setting *setting, const char *root, const char *path_format, ...)
	PRINTF_LIKE(3, 4);
int64_t setting_number(const char *path, int64_t fallback);

/* Decimal, or hexadecimal after 0x, and nothing else. */
bool slice_to_number(struct slice text, uint64_t *value);

/* Ascending, without repeats. A zeroed one is empty. */
struct numbers {
	VEC(int32_t) list;
};

/* Adds those of a list like "0,2-3". `what` names them in errors. */
MUST_CHECK struct error *numbers_parse(const char *text, const char *what, struct numbers *numbers);
/* Adds the names in a directory that are numbers. */
MUST_CHECK struct error *numbers_in_directory(const char *path, struct numbers *numbers);
bool numbers_contain(const struct numbers *numbers, int32_t number);
