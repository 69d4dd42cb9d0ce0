/*
 * What an archive does about each operation of `struct object_ops`. The build fails until a new
 * operation has a row in one of the two lists below.
 *
 * A stored query needs a kind of fact (facts.h), store_OPERATION() in writer.c and
 * answer_OPERATION() in reader.c, since both files make their operations from the list. Something
 * in collect.c must also ask it: tests/archive/test_format.py fails for a kind that no archive has.
 */
#pragma once

#include "archive/facts.h"
#include "object/object.h"

#define STORED_QUERIES(ROW)                         \
	ROW(version, FACT_VERSION)                  \
	ROW(covers, FACT_COVERS)                    \
	ROW(segment_at, FACT_SEGMENT_AT)            \
	ROW(segment_of, FACT_SEGMENT_OF)            \
	ROW(symbol_at, FACT_SYMBOL)                 \
	ROW(data_symbol_at, FACT_DATA_SYMBOL)       \
	ROW(per_cpu_symbol_at, FACT_PER_CPU_SYMBOL) \
	ROW(each_symbol, FACT_NAME)                 \
	ROW(lines_at, FACT_LINES)                   \
	ROW(folded_at, FACT_FOLDED)                 \
	ROW(unwind_rule_at, FACT_UNWIND_RULE)       \
	ROW(read_code, FACT_BEST_CODE)              \
	ROW(patch_at, FACT_PATCH)                   \
	ROW(reference_at, FACT_REFERENCE)           \
	ROW(accesses_in, FACT_ACCESSES)

/* The archive writer and the archive reader both lack these operations, for the reason given. */
#define UNSTORED_QUERIES(ROW)                                                     \
	ROW(destroy, "it is no query")                                            \
	ROW(awaits_unwind_rule, "it is about the files of the machine that asks") \
	ROW(unwind_row_at, "unwind_rule_at stands in for it")                     \
	ROW(has_one_symbol, "it only spares calls of symbol_at, and all of those are stored")

#define QUERY_SIZE(operation, detail) +sizeof(((struct object_ops *)NULL)->operation)
#define QUERY_NAME(operation, detail) ARCHIVE_QUERY_##operation,
#define QUERY_KIND_NAME(operation, kind) ARCHIVE_QUERY_##kind = (kind),

/* These constants exist only so that naming an operation or a kind in two rows is an error. */
enum {
	STORED_QUERIES(QUERY_NAME) UNSTORED_QUERIES(QUERY_NAME) STORED_QUERIES(QUERY_KIND_NAME)
};

#define QUERIES_SIZE (STORED_QUERIES(QUERY_SIZE) UNSTORED_QUERIES(QUERY_SIZE))

_Static_assert(sizeof(struct object_ops) == sizeof(size_t) + QUERIES_SIZE,
	       "each operation of struct object_ops needs a row in archive/queries.h");
