/* Links a module's code from its file against the recorded kernel, as the loader would. */
#pragma once

#include "object/kernel/module/layout.h"

struct linked_section {
	uint8_t *code;	   /* NULL if the file has none for this section */
	uint8_t *unlinked; /* 1 for each byte that the loader rewrote in a way we cannot repeat */
	size_t size;
};

/* A zeroed struct is empty. */
struct module_code {
	struct linked_section *sections; /* by section number */
	struct arena arena;
};

MUST_CHECK struct error *module_code_link(struct object *module, const struct elf_file *file,
					  const struct module_layout *layout,
					  struct module_code *code);
