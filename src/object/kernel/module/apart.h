/*
 * A module apart from any kernel. Its code lies at its offsets, and all else at made-up addresses,
 * each import included. Its DWARF is read at the same addresses. So types and names can be had for
 * whatever its code refers to, though nothing recorded where the loader put that.
 */
#pragma once

#include "dataflow/dataflow.h"
#include "format/symbol_table.h"
#include "object/kernel/module/code.h"

struct shared_btf;

struct section_addresses {
	VEC(struct link_addr) list; /* by section number */
};

/* A zeroed struct is empty. */
struct module_apart {
	enum arch arch;
	const struct module_layout *layout;
	struct section_addresses addresses;
	struct module_code code;
	struct symbol_table symbols;
	struct patch_sites patches;
};

MUST_CHECK struct error *module_apart_addresses(const struct elf_file *file,
						const struct module_layout *layout,
						struct section_addresses *addresses);

/* The file and the layout must outlive `apart`. Free it even on failure. */
MUST_CHECK struct error *module_apart_link(struct module_apart *apart, const struct elf_file *file,
					   const struct module_layout *layout);
void module_apart_free(struct module_apart *apart);

/* One thread's view of the module. */
struct apart_image {
	struct code_image image;
	const struct module_apart *apart;
	const struct shared_btf *btf; /* tells which names are shared; or NULL */
};

struct apart_image module_apart_image(const struct module_apart *apart,
				      const struct shared_btf *btf);

/* Works like object_reference_at(), for the instruction of `size` bytes at `offset`. */
void module_apart_reference(const struct module_apart *apart, struct file_offset offset,
			    size_t size, struct reference *reference);
