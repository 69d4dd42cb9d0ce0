/*
 * jit-PID.dump: a log of the code that a JIT compiler loaded and moved, with its bytes and lines.
 * The format is in Linux's tools/perf/Documentation/jitdump-specification.txt.
 */
#pragma once

#include "base/arch.h"
#include "base/arena.h"
#include "base/cursor.h"
#include "base/table.h"
#include "format/jit/code_history.h"
#include "format/source_line.h"

/* What a dump says of one load. It stays with the code if that is moved. */
struct jit_details {
	const char *name;
	struct bytes code;
	struct cursor lines; /* `line_count` entries, still encoded */
	uint64_t line_count;
	uint64_t line_base;	/* the address that `lines` uses for the code's first byte */
	struct bytes eh_frame;	/* see jit_frames.h */
	uint64_t first_address; /* where the code was loaded */
	bool is_swapped;
};

enum {
	JITDUMP_HEADER_SIZE = 40
};

/*
 * Parses a dump piece by piece. Set `arena`, `history` and `is_timed`, and zero the rest. The arena
 * and the history must outlive the parser.
 */
struct jitdump_parser {
	struct arena *arena;
	struct code_history *history;
	bool is_timed; /* the recording's clock is CLOCK_MONOTONIC; cleared if the dump's is not */

	bool has_header, is_swapped;
	bool has_unwind_records;    /* even an empty one shows that the runtime writes tables */
	struct bytes next_eh_frame; /* a table precedes its load record */
	enum arch arch;
	uint64_t line_bias;
	struct table awaiting_load; /* lines that precede their load record, by code address */
	struct table loaded;	    /* details, by the code's index */
};

/* Whether the bytes begin with a jitdump's magic number. */
bool is_jitdump(struct bytes start);

/*
 * Adds the whole records that `data` begins with to the history, which borrows from them, and
 * leaves the rest in `data`. Nothing after a damaged record is ever whole.
 */
MUST_CHECK struct error *jitdump_parse(struct jitdump_parser *parser, struct bytes *data);
void jitdump_parser_free(struct jitdump_parser *parser);

/* Returns the line of the byte at `offset` in the code. Its file is NULL if there is none. */
struct source_line jitdump_line_at(const struct jit_details *details, uint64_t offset);
