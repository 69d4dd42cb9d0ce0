/* Reads what a vmlinux or a module's file says about itself. */
#pragma once

#include "format/elf/elf_file.h"
#include "format/kernel/landmarks.h"

/* Whether an ELF symbol names code or data that is loaded. */
bool elf_symbol_is_loaded(const struct elf_file *file, const struct elf_symbol *symbol);

/* Rejects empty and absurdly long names, which would only slow us. The kernel allows 512 bytes. */
static inline bool is_kernel_name(const char *name)
{
	return name[0] && strnlen(name, 4 * KIB) < 4 * KIB;
}

static inline bool section_is_code(const struct elf_section *section)
{
	return (section->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) ==
	       (SHF_ALLOC | SHF_EXECINSTR);
}

/* Returns a value from a module's .modinfo, or "". */
const char *module_info(const struct elf_file *file, const char *key);

struct kernel_landmarks vmlinux_landmarks(const struct elf_file *vmlinux);

/* Returns the address of a symbol that the linker script defines, or 0. */
uint64_t vmlinux_marker(const struct elf_file *vmlinux, const char *name);

/* Returns the bytes that start at linux_banner, or nothing if the file lacks them. */
struct bytes vmlinux_banner(const struct elf_file *vmlinux);

/* The loaded section that holds the address, or NULL. */
const struct elf_section *vmlinux_section_at(const struct elf_file *vmlinux,
					     struct link_addr address);
