/*
 * Looks up the symbols of the kernel or a module, in a kallsyms or an ELF file. Both follow the
 * kernel's own rule that a symbol ends at the next, so an address has one name whichever is used.
 */
#pragma once

#include "format/kernel/kallsyms.h"
#include "format/kernel/kernel_elf.h"
#include "format/symbol_table.h"
#include "object/object.h"

/* Which of a group's symbols to take, and where they must end. */
struct group_bounds {
	uint64_t start, end;
	uint64_t per_cpu_end; /* of a module; 0 leaves its per-CPU variables out */
	bool with_data;
	bool code_ends_at_data; /* no foreign memory lies between the last function and the data */
};

/* A zeroed struct has no symbols. */
struct kernel_symbols {
	struct segment placement; /* from the object's offsets to the source's addresses */

	/* A kallsyms is searched in place, since building a table would cost more than parsing. */
	const struct kallsyms_group *group;
	struct group_bounds bounds;

	const struct symbol_table *table; /* an ELF file's, used if `group` is NULL; may be NULL */
};

/* Adds a symbol that lies `offset` bytes into `section`, which begins at `section_start`. */
MUST_CHECK struct error *kernel_symbols_add_elf(struct symbol_table *table,
						const struct elf_symbol *symbol,
						const struct elf_section *section,
						struct link_addr section_start, uint64_t offset);
MUST_CHECK struct error *kernel_symbols_add_vmlinux(struct symbol_table *table,
						    const struct elf_file *vmlinux, bool with_data);

/* Finds the symbol at an offset, and leaves `symbol` unchanged if there is none. */
void kernel_symbols_find(const struct kernel_symbols *symbols, struct file_offset offset,
			 bool with_data, struct symbol *symbol);
/* Whether kernel_symbols_find() is sure to give one answer from `first` to `last` inclusive. */
bool kernel_symbols_are_uniform(const struct kernel_symbols *symbols, struct file_offset first,
				struct file_offset last);
MUST_CHECK struct error *kernel_symbols_each(const struct kernel_symbols *symbols,
					     symbol_visitor *visit, void *context);
