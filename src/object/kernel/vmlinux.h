/* Where a vmlinux may be, and how it relates to the recorded kernel. */
#pragma once

#include "object/kernel/file_search.h"

extern const struct file_search_ops vmlinux_search_ops;

struct landmarks vmlinux_landmarks(const struct elf_file *vmlinux);

/* From the kernel's offsets, which are runtime addresses, to the file's addresses. */
struct segment vmlinux_placement(const struct object *kernel, const struct elf_file *vmlinux);

/* The loaded section that holds the address, or NULL. */
const struct elf_section *vmlinux_section_at(const struct elf_file *vmlinux,
					     struct link_addr address);
