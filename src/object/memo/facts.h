/*
 * An archive holds no program and no debug file, only what its objects answered at home.
 *
 * A fact says that questions of one kind, at each position of a range, had one answer. The journal
 * gathers facts, and a memo answers from them. The numbers here are those of the stored format,
 * which docs/archive.md describes: add to them, and change none.
 */
#pragma once

#include "base/macros.h"

/* The position is a file offset and the group a version, except as noted. */
enum fact_kind {
	FACT_SYMBOL = 0,
	FACT_DATA_SYMBOL = 1,
	FACT_LINES = 2,
	FACT_UNWIND_RULE = 3,
	FACT_SEGMENT_AT = 4,
	FACT_SEGMENT_OF = 5, /* the position is a link address */
	FACT_COVERS = 6,
	FACT_VERSION = 7,     /* the group is a file offset, and the position a time */
	FACT_SOURCE_LINE = 8, /* the group is a path, and the position a line number */
	FACT_NAME = 9,	      /* each symbol that begins there, aliases included */
	FACT_CODE = 10,	      /* and the next three: plus the enum code_source that was asked for */
	FACT_PER_CPU_SYMBOL = 14, /* the position is an offset into a CPU's area */
	FACT_FOLDED = 15,
	FACT_SOURCE_STAMP = 16,	   /* of the innermost line's file */
	FACT_SOURCE_WITHHELD = 17, /* why; the group is a path, and the position 0 */
};

static inline bool fact_is_code(uint64_t kind)
{
	return kind >= FACT_CODE && kind < FACT_PER_CPU_SYMBOL;
}

struct fact {
	uint64_t kind, group;
	uint64_t first, last;
	struct bytes answer; /* never empty in a memo */
};

static inline int compare_facts(const void *first, const void *second)
{
	const struct fact *a = first, *b = second;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return COMPARE(a->group, b->group) ?: COMPARE(a->first, b->first);
}
