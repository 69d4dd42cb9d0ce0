/*
 * The kinds of value in the store that several kinds of object use. Each result is held by the
 * lease. An ELF file that is passed in must have come from the same store.
 */
#pragma once

#include "base/arena.h"
#include "format/elf/elf_file.h"
#include "format/symbol_table.h"
#include "object/store.h"

struct cfi;

/* As elf_file_load(). */
MUST_CHECK struct error *shared_elf(struct store_lease *lease, const struct file *file,
				    bool may_map, const struct elf_file **elf);
/* For a small image that is no file, and is known by its bytes. They are copied. */
MUST_CHECK struct error *shared_elf_from_memory(struct store_lease *lease, const char *name,
						struct bytes image, const struct elf_file **elf);
/* The MiniDebugInfo in a program's .gnu_debugdata section. */
MUST_CHECK struct error *shared_mini_debug_info(struct store_lease *lease,
						const struct elf_file *program,
						const struct elf_section *section,
						const struct elf_file **elf);

/* As cfi_open(). */
MUST_CHECK struct error *shared_cfi(struct store_lease *lease, const struct elf_file *program,
				    const struct elf_file *debug_file, struct cfi **cfi);

/* The CRC-32 of the image, as a debug link has it. */
MUST_CHECK struct error *shared_crc32(struct store_lease *lease, const struct elf_file *elf,
				      uint32_t *crc);
/* As checksum_read(). */
MUST_CHECK struct error *shared_checksum(struct store_lease *lease, const struct file *file,
					 uint64_t *checksum);

/* A symbol table as a value in the store. Each way to fill one is a SHARED_SYMBOLS_KIND. */
struct shared_symbols {
	struct symbol_table table;
	struct arena names; /* those that are in no file */
};

void shared_symbols_free(void *symbols);
size_t shared_symbols_bytes(const void *symbols);

#define SHARED_SYMBOLS_KIND(load)                                                                \
	{                                                                                        \
		sizeof(struct shared_symbols), (load), shared_symbols_free, shared_symbols_bytes \
	}
