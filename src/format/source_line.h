/* What a line table or a JIT log says about an address. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* One level of what the source says about an address. Strings as in `struct symbol`. */
struct source_line {
	const char *function; /* the linkage name if there is one; NULL if unknown */
	const char *file;     /* a full path as far as it is known; NULL if unknown */
	uint32_t line, column;

	/* Of the innermost level, to tell whether its file was edited since. Zero if not known. */
	const uint8_t *md5; /* SOURCE_MD5_SIZE bytes */
	uint64_t built_by;  /* the code existed by then, in nanoseconds since 1970 */
};

#define SOURCE_MD5_SIZE 16

/* Innermost first. All but the last level were inlined into the next. */
struct source_lines {
	VEC(struct source_line) levels;
	/* For the operation: whose lines are wanted, as folded functions share their code. */
	const char *symbol;
};
