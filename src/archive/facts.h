/*
 * An archive holds no program and no debug file, only the answers that its objects gave when it
 * was written.
 *
 * A fact says that queries of one kind had one answer at each position of a range. The archive
 * writer gathers facts, and the archive reader answers from them.
 */
#pragma once

#include "object/object.h"

/*
 * Archives store these values (docs/archive.md), so none may change. A fact's position is a file
 * offset and its group is the version of the code, except as noted.
 */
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
	FACT_NAME = 9,	      /* each symbol that begins at the position, aliases included */
	FACT_BEST_CODE = 10,
	FACT_FILE_CODE = 11,
	FACT_LIVE_CODE = 12,
	FACT_RECORDED_CODE = 13,
	FACT_PER_CPU_SYMBOL = 14, /* the position is an offset into a CPU's area */
	FACT_FOLDED = 15,
	FACT_SOURCE_STAMP = 16,	   /* what the innermost line's file is checked against */
	FACT_SOURCE_WITHHELD = 17, /* why a file is not shown; the group is its path */
	FACT_TYPE = 18,		   /* the position is the type's number */
	FACT_ACCESSES = 19,	   /* of the function that begins at the position */
	FACT_PATCH = 20,
	FACT_REFERENCE = 21,
};

/* The kind of fact that answers a request for code from `source`. */
static inline enum fact_kind fact_kind_of_code(enum code_source source)
{
	switch (source) {
	case CODE_BEST:
		break;
	case CODE_FILE:
		return FACT_FILE_CODE;
	case CODE_LIVE:
		return FACT_LIVE_CODE;
	case CODE_RECORDED:
		return FACT_RECORDED_CODE;
	}
	return FACT_BEST_CODE;
}

struct fact {
	uint64_t kind; /* an enum fact_kind, or one that a later release added */
	uint64_t group;
	uint64_t first, last;
	struct bytes answer; /* empty for "not known", which is never written out */
};

static inline int compare_facts(const void *first, const void *second)
{
	const struct fact *a = first, *b = second;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	return COMPARE(a->group, b->group) ?: COMPARE(a->first, b->first);
}
