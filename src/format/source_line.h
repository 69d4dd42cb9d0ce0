/* The source position of an address, as DWARF or a JIT log gives it. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/*
 * The position in one function: an inlined one, or the one that holds it. The strings are
 * untrusted, and live as long as the object.
 */
struct source_line {
	const char *function; /* the linkage name if there is one; NULL if unknown */
	const char *file;     /* a full path as far as it is known; NULL if unknown */
	uint32_t line, column;

	/*
	 * `md5` and `built_by` tell whether the source file was edited after the build. Only the
	 * innermost level has them, and they are zero if not known.
	 */
	const uint8_t *md5; /* SOURCE_MD5_SIZE bytes */
	uint64_t built_by;  /* the code existed by then, in nanoseconds since 1970 */
	const char *text;   /* the line itself, where the debug information has it, as BPF's does */
};

#define SOURCE_MD5_SIZE 16

/* An address's levels of inlining, innermost first. Each but the last was inlined into the next. */
struct source_lines {
	VEC(struct source_line) levels;
	/* An input to the query: whose lines are wanted, if folded functions share the code. */
	const char *symbol;
};
