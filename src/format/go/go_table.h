/*
 * Reads the table that Go 1.18 and later put in every program for their own tracebacks, and that
 * stripping leaves: the "pclntab". It lists the Go functions, and maps each instruction to its
 * frame size, file, line and inlined call. Go's runtime/symtab.go defines the format.
 *
 * A table points into its ELF file and is immutable, so any thread may read it. Damage gives no
 * answer, and is no error.
 */
#pragma once

#include "base/arena.h"
#include "format/elf/elf_file.h"
#include "format/source_line.h"
#include "format/symbol_table.h"

struct go_table {
	const struct elf_file *file;
	struct bytes whole; /* from the header to the end of the last function's record */
	/* The runtime gets these two from the module data, which is outside the table. */
	struct link_addr text;	    /* what the functions' offsets are relative to */
	struct bytes function_data; /* holds the trees of inlined calls; may be empty */

	bool is_1_20_format;
	uint8_t instruction_unit; /* in bytes */
	uint32_t function_count;
	struct bytes names, unit_files, file_names, value_tables, functions;
};

enum go_function_flag {
	GO_IS_TOP_FRAME = 1, /* nothing calls it */
	GO_WRITES_SP = 2,    /* it may set the stack pointer in ways that its frame sizes omit */
};

struct go_function {
	const char *name; /* never NULL */
	struct link_addr start;
	uint32_t extent; /* up to the next function */
	uint8_t flags;	 /* enum go_function_flag */
	/* These tables map offsets in the function to values. C functions have none. */
	struct bytes frame_sizes, files, lines, inlined_call_numbers;
	uint32_t first_unit_file;
	uint32_t inlined_calls; /* an offset in the function data, or UINT32_MAX */
};

/* The instructions that have one value in one of a function's tables. */
struct go_run {
	int32_t value; /* -1 if the table has none for the instruction */
	uint32_t end;  /* an offset in the function */
};

/*
 * Reads the header at the start of `whole`, and returns false if it is not a sound one. The caller
 * then sets `text` and `function_data`.
 */
bool go_table_init(struct go_table *table, const struct elf_file *file, struct bytes whole);

/* The number `function_count` gives the end of the last function. */
struct link_addr go_function_start(const struct go_table *table, uint32_t number);
bool go_function_at(const struct go_table *table, struct link_addr address,
		    struct go_function *function);
struct go_run go_run_at(const struct go_table *table, struct bytes values, uint32_t offset);

/* Whether the trees of inlined calls that the table refers to are found in its `function_data`. */
bool go_function_data_fits(const struct go_table *table);

/*
 * Adds the functions that the finished `symbols` lack, and finishes those again. Names that are not
 * in the file go into `names`.
 */
MUST_CHECK struct error *go_table_add_symbols(const struct go_table *table,
					      struct symbol_table *symbols, struct arena *names);

/* Replaces the levels of `lines`, as debug_info_lines_at() does. */
MUST_CHECK struct error *go_table_lines_at(const struct go_table *table, struct link_addr address,
					   uint64_t built_by, struct source_lines *lines);
