/* The line table of one unit, run once and kept as rows. */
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

/* Rows for consecutive code. */
struct line_sequence {
	uint64_t start, end;
	uint64_t first_row, row_count;
};

struct source_file {
	const char *name; /* NULL if unknown */
	uint64_t directory;
	const uint8_t *md5;	    /* or NULL */
	_Atomic(const char *) path; /* once it was asked for */
};

/* A zeroed one is empty. */
struct line_table {
	const char *unit_directory;
	VEC(const char *) directories; /* the first is the unit's own */
	VEC(struct source_file) files;
	VEC(struct line_row) rows;
	VEC(struct line_sequence) sequences; /* by address */

	pthread_mutex_t lock; /* guards the arena */
	struct arena paths;
};

/* Leaves out sequences that start below `lowest_code`. */
MUST_CHECK struct error *line_table_read(const struct dwarf_unit *unit, uint64_t lowest_code,
					 struct line_table *table);
void line_table_free(struct line_table *table);
size_t line_table_memory(const struct line_table *table);

/* These yield NULL if there is none, and are safe from any thread. */

/* The last, if several start together. */
const struct line_sequence *line_table_sequence_at(const struct line_table *table,
						   struct link_addr address);
const struct line_row *line_sequence_row_at(const struct line_table *table,
					    const struct line_sequence *sequence,
					    struct link_addr address);
const uint8_t *line_table_md5(const struct line_table *table, uint64_t file);
MUST_CHECK struct error *line_table_path(struct line_table *table, uint64_t file,
					 const char **path);
