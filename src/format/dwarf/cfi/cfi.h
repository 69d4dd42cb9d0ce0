/* Call frame information from .eh_frame and .debug_frame. Queries are safe from any thread. */
#pragma once

#include "format/elf/elf_file.h"

struct cfi;
struct unwind_rule;

/* Either file may be NULL. Both must outlive it. */
MUST_CHECK struct error *cfi_open(const struct elf_file *program, const struct elf_file *debug_file,
				  struct cfi **cfi);
void cfi_close(struct cfi *cfi);
/* The bytes taken so far. No query may be running. */
size_t cfi_memory(const struct cfi *cfi);

/* Compiled once for each address, and valid until cfi_close(). NULL if there is none. */
MUST_CHECK struct error *cfi_rule_at(struct cfi *cfi, struct link_addr address,
				     const struct unwind_rule **rule);

/* The extent of the function around an address, for code without symbols. `size` is 0 if none. */
MUST_CHECK struct error *cfi_function_at(struct cfi *cfi, struct link_addr address,
					 struct link_addr *start, uint64_t *size);
