/* Where a vmlinux may be, and how it relates to the recorded kernel. */
#pragma once

#include "format/kernel/kernel_elf.h"
#include "object/kernel/file_search.h"

extern const struct file_search_ops vmlinux_search_ops;

/* As vmlinux_landmarks(), for a file from the store, whose symbols are then searched only once. */
MUST_CHECK struct error *shared_landmarks(struct store_lease *lease, const struct elf_file *vmlinux,
					  struct landmarks *marks);

/* From the kernel's offsets, which are runtime addresses, to the file's addresses. */
MUST_CHECK struct error *vmlinux_placement(const struct object *kernel,
					   const struct elf_file *vmlinux,
					   struct segment *placement);
