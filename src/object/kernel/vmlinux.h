/* Lists the places where a vmlinux may be, and relates a vmlinux to the recorded kernel. */
#pragma once

#include "format/kernel/kernel_elf.h"
#include "object/kernel/file_search.h"

extern const struct file_search_ops vmlinux_search_ops;

/* Gets the landmarks of a vmlinux from the store, so that its symbols are searched only once. */
MUST_CHECK struct error *shared_landmarks(struct store_lease *lease, const struct elf_file *vmlinux,
					  struct kernel_landmarks *marks);

/* Gets the places where a vmlinux patches itself from the store. */
MUST_CHECK struct error *shared_patch_sites(struct store_lease *lease,
					    const struct elf_file *vmlinux,
					    const struct patch_sites **sites);

/* Finds the mapping from the kernel's offsets, which are runtime addresses, to the file's. */
MUST_CHECK struct error *vmlinux_placement(const struct object *kernel,
					   const struct elf_file *vmlinux,
					   struct segment *placement);
