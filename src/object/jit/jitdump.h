/*
 * jit-PID.dump: a log of the code that a JIT compiler loaded and moved, with its bytes and lines.
 * The format is in Linux's tools/perf/Documentation/jitdump-specification.txt.
 */
#pragma once

#include "base/arch.h"
#include "base/arena.h"
#include "base/cursor.h"
#include "object/jit/code_history.h"
#include "object/object.h"

/* What a load leaves behind, wherever the code is moved later. */
struct jit_details {
	const char *name;
	struct bytes code;
	struct cursor lines; /* `line_count` entries, still encoded */
	uint64_t line_count;
	uint64_t line_origin; /* the address that they give for the code's first byte */
};

struct jitdump_header {
	enum arch arch;
	bool has_cycle_times; /* its times count CPU cycles, and not CLOCK_MONOTONIC */
};

/*
 * Fills and finishes the history. A cut or damaged log gives what comes before the damage.
 * `data` and `arena` must outlive the history; `name` is for errors.
 */
MUST_CHECK struct error *jitdump_parse(const char *name, struct bytes data, struct arena *arena,
				       struct jitdump_header *header, struct code_history *history);

/* The line of the byte `offset` into the code. Its file is NULL if there is none. */
struct source_line jitdump_line_at(const struct jit_details *details, uint64_t offset);
