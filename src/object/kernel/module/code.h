/* Links a module's code from its file against the recorded kernel, as the loader would. */
#pragma once

#include "object/kernel/module/layout.h"

struct linked_section {
	uint8_t *code;	   /* NULL if the file has none for this section */
	uint8_t *unlinked; /* 1 for each byte that the loader rewrote in a way we cannot repeat */
	size_t size;
};

struct code_relocation {
	uint64_t offset; /* in the module */
	uint64_t target;
	bool counts_from_end; /* x86 means the target plus the distance to the instruction's end */
};

/* A zeroed struct is empty. */
struct module_code {
	struct linked_section *sections;	 /* by section number */
	VEC(struct code_relocation) relocations; /* by offset; only if it was linked apart */
	struct arena arena;
};

MUST_CHECK struct error *module_code_link(struct object *module, const struct elf_file *file,
					  const struct module_layout *layout,
					  struct module_code *code);

struct symbol_addresses {
	VEC(struct runtime_addr) list; /* by symbol number */
};

/* Links the code as if it began at 0, and each symbol lay at the given address. */
MUST_CHECK struct error *module_code_link_apart(const struct elf_file *file,
						const struct module_layout *layout,
						const struct symbol_addresses *symbols,
						struct module_code *code);
void module_code_free(struct module_code *code);
