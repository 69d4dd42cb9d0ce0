/* The line table of one unit. Its program is run once, and the result is kept as rows. */
#pragma once

#include "base/arena.h"
#include "base/lock.h"
#include "format/dwarf/dwarf_file.h"
#include "format/dwarf/range_map.h"

struct line_row {
	uint64_t address;
	uint32_t line;
	uint32_t file : 20, column : 12; /* a column that does not fit is 0, for unknown */
};

/* A sequence is a run of rows that covers contiguous code. */
struct line_sequence {
	uint64_t start, end;
	uint64_t first_row, row_count;
};

struct source_file {
	const char *name; /* NULL if unknown */
	uint64_t directory;
	const uint8_t *md5;	    /* or NULL */
	_Atomic(const char *) path; /* the full path; NULL until first asked for */
};

/* A zeroed table is empty. */
struct line_table {
	/* If set before the table is read, the rows are all that begin a statement, and no other.
	 */
	bool has_only_statements;
	bool has_other_rows; /* some were left out for that */

	const char *unit_directory;
	VEC(const char *) directories; /* the first is the unit's own */
	VEC(struct source_file) files;
	VEC(struct line_row) rows;
	VEC(struct line_sequence) sequences; /* by address */

	pthread_mutex_t lock; /* guards the arena */
	struct arena paths;
};

/* Reads a unit's table, without the sequences below `lowest_code`, which are of discarded code. */
MUST_CHECK struct error *line_table_read(const struct dwarf_unit *unit, uint64_t lowest_code,
					 struct line_table *table);
void line_table_free(struct line_table *table);
size_t line_table_memory(const struct line_table *table);

/*
 * Returns the sequence that holds the address (the last, if several start together), or NULL. This
 * and the look-ups below are safe from any thread, and yield NULL where they find nothing.
 */
const struct line_sequence *line_table_sequence_at(const struct line_table *table,
						   struct link_addr address);
const struct line_row *line_sequence_row_at(const struct line_table *table,
					    const struct line_sequence *sequence,
					    struct link_addr address);
const uint8_t *line_table_md5(const struct line_table *table, uint64_t file);
MUST_CHECK struct error *line_table_path(struct line_table *table, uint64_t file,
					 const char **path);
