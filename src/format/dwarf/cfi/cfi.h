/* Finds unwind rules in .eh_frame, .debug_frame and .sframe. Queries are safe from any thread. */
#pragma once

#include "format/elf/elf_file.h"

struct cfi;
struct unwind_rule;

/* Either file may be NULL. The files must outlive `cfi`. */
MUST_CHECK struct error *cfi_open(const struct elf_file *program, const struct elf_file *debug_file,
				  struct cfi **cfi);
void cfi_close(struct cfi *cfi);
/* Returns the memory used so far. No query may be running. */
size_t cfi_memory(const struct cfi *cfi);

/* Yields the rule at an address, or NULL. It is compiled once, and valid until cfi_close(). */
MUST_CHECK struct error *cfi_rule_at(struct cfi *cfi, struct link_addr address,
				     const struct unwind_rule **rule);

/*
 * Compiles the same rule anew. `span`, if not NULL, gets addresses around this one whose rules
 * differ from it in `ends_function` at most.
 */
MUST_CHECK struct error *cfi_row_at(struct cfi *cfi, struct link_addr address,
				    const struct unwind_rule **rule, struct link_span *span);

/* Finds the extent of the function around an address, without symbols. `size` is 0 if none. */
MUST_CHECK struct error *cfi_function_at(struct cfi *cfi, struct link_addr address,
					 struct link_addr *start, uint64_t *size);
