/* Numbers as the kernel and the user write them, and sets of CPUs, threads or bits. */
#pragma once

#include "base/scan.h"
#include "base/vec.h"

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
