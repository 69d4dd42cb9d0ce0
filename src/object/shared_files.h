/*
 * Gets from the store the values that several kinds of object use. The lease holds each result. An
 * ELF file that is passed in must have come from the same store.
 */
#pragma once

#include "base/arena.h"
#include "format/elf/elf_file.h"
#include "format/symbol_table.h"
#include "object/store.h"

struct cfi;

/* Gets the ELF image of an open file. `may_map` allows mmap(); see file_load(). */
MUST_CHECK struct error *shared_elf(struct store_lease *lease, const struct file *file,
				    bool may_map, const struct elf_file **elf);
/* Gets a small ELF image that is not a file, and is keyed by its bytes. They are copied. */
MUST_CHECK struct error *shared_elf_from_memory(struct store_lease *lease, const char *name,
						struct bytes image, const struct elf_file **elf);
/* Gets the MiniDebugInfo in a program's .gnu_debugdata section. */
MUST_CHECK struct error *shared_mini_debug_info(struct store_lease *lease,
						const struct elf_file *program,
						const struct elf_section *section,
						const struct elf_file **elf);

/* Gets the unwind rules of a program and its debug file. Either may be NULL. */
MUST_CHECK struct error *shared_cfi(struct store_lease *lease, const struct elf_file *program,
				    const struct elf_file *debug_file, struct cfi **cfi);

/* Gets the CRC-32 of the image, as .gnu_debuglink records it. */
MUST_CHECK struct error *shared_crc32(struct store_lease *lease, const struct elf_file *elf,
				      uint32_t *crc);
/* Gets a file's checksum (format/elf/checksum.h), or 0 if it is not a program or library. */
MUST_CHECK struct error *shared_checksum(struct store_lease *lease, const struct file *file,
					 uint64_t *checksum);

/* A symbol table as a value in the store. Each way to fill one is a SHARED_SYMBOLS_KIND. */
struct shared_symbols {
	struct symbol_table table;
	struct arena names; /* holds the names that are in no file */
};

void shared_symbols_free(void *symbols);
size_t shared_symbols_bytes(const void *symbols);

#define SHARED_SYMBOLS_KIND(load)                                                                \
	{                                                                                        \
		sizeof(struct shared_symbols), (load), shared_symbols_free, shared_symbols_bytes \
	}
