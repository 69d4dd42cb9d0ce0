/*
 * Reads .sframe, versions 1 to 3, for x86-64 and arm64. SFrame is a compact digest of DWARF's call
 * frame information that tracks only the CFA, the frame pointer and the return address. A table is
 * immutable once open.
 */
#pragma once

#include "format/dwarf/cfi/unwind_rule.h"
#include "format/elf/elf_file.h"

/* A function descriptor entry (FDE), with what its header says of all functions. */
struct sframe_function {
	struct link_addr start;
	uint32_t size, row_count;
	struct cursor rows;
	uint8_t row_start_size;
	uint8_t block_size; /* if not 0, the rows repeat for each block of this size, as in a PLT */
	int8_t fixed_frame_pointer, fixed_return_address; /* from the CFA; 0 if the rows say */
	bool is_flexible, is_signal_frame;
};

/* A zeroed table is empty. */
struct sframe_table {
	enum arch arch;
	VEC(struct sframe_function) functions; /* sorted */
};

/* Leaves out what is damaged or of an unknown version. `file` must outlive the table. */
MUST_CHECK struct error *sframe_table_open(const struct elf_file *file, struct sframe_table *table);
void sframe_table_close(struct sframe_table *table);

/* Returns NULL if no function holds the address. */
const struct sframe_function *sframe_table_find(const struct sframe_table *table,
						struct link_addr address);

/*
 * Makes the rule for an address in `function`. `rule` will point at `saved`. Returns false if no
 * row covers the address, or the rows are damaged.
 */
bool sframe_rule_at(const struct sframe_table *table, const struct sframe_function *function,
		    struct link_addr address, struct unwind_rule *rule,
		    struct register_recovery saved[UNWIND_REGISTERS]);
