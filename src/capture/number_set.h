/* Parses numbers as the kernel and the user write them, and sets of CPUs, threads or bits. */
#pragma once

#include "base/scan.h"
#include "base/vec.h"

/* Parses a decimal number, or a hexadecimal one after 0x. It must be the whole of `text`. */
bool slice_to_number(struct slice text, uint64_t *value);

/* The list is ascending and has no repeats. A zeroed struct is empty. */
struct number_set {
	VEC(int32_t) list;
};

/* Adds the numbers of a list such as "0,2-3". `what` names them in error messages. */
MUST_CHECK struct error *number_set_parse(const char *text, const char *what,
					  struct number_set *numbers);
/* Adds the entries of a directory whose names are numbers, such as the pids in /proc. */
MUST_CHECK struct error *number_set_add_directory(const char *path, struct number_set *numbers);
MUST_CHECK struct error *number_set_add(struct number_set *numbers, int32_t number);
bool number_set_contains(const struct number_set *numbers, int32_t number);
