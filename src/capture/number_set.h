/* Numbers as the kernel and the user write them, and sets of CPUs, threads or bits. */
#pragma once

#include "base/scan.h"
#include "base/vec.h"

/* Decimal, or hexadecimal after 0x, and nothing else. */
bool slice_to_number(struct slice text, uint64_t *value);

/* Ascending, without repeats. A zeroed one is empty. */
struct number_set {
	VEC(int32_t) list;
};

/* Adds those of a list like "0,2-3". `what` names them in errors. */
MUST_CHECK struct error *number_set_parse(const char *text, const char *what,
					  struct number_set *numbers);
/* Adds the names in a directory that are numbers. */
MUST_CHECK struct error *number_set_add_directory(const char *path, struct number_set *numbers);
bool number_set_contains(const struct number_set *numbers, int32_t number);
