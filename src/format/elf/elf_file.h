/*
 * An ELF file in memory, with its headers decoded by libelf into flat tables. It is immutable once
 * open, so any thread may read it. A file compressed as a whole (xz, zstd, gzip) opens as its
 * contents.
 */
#pragma once

#include <gelf.h>

#include "base/address.h"
#include "base/arch.h"
#include "base/build_id.h"
#include "base/cursor.h"
#include "base/file.h"

#define NOT_ELF_REASON "not an ELF file"
#define PE_FILE_REASON "it is a PE file, not an ELF file"

struct elf_section {
	const char *name; /* never NULL */
	GElf_Shdr header;
	struct bytes data; /* as stored, and within the file; empty for SHT_NOBITS */
};

struct elf_file {
	char *path;
	struct stat status;
	struct timespec created; /* see file_birth_time() */
	struct contents image;

	GElf_Ehdr header;
	enum arch arch;
	bool is_64_bit, is_swapped;
	struct build_id build_id;
	VEC(struct elf_section) sections; /* by section number */
	VEC(GElf_Phdr) segments;
};

/* `root` and `path` are for file_open_through_zip(), and `may_map` is for file_load(). */
MUST_CHECK struct error *elf_file_open(const char *root, const char *path, bool may_map,
				       struct elf_file **file);
MUST_CHECK struct error *elf_file_load(const struct file *source, bool may_map,
				       struct elf_file **file);
/* Takes ownership of `image`, even on failure. `name` becomes the file's path. */
MUST_CHECK struct error *elf_file_from_memory(const char *name, struct contents *image,
					      struct elf_file **file);
void elf_file_close(struct elf_file *file);
DEFINE_AUTO(elf_file_close, struct elf_file)

/* These load a file into the caller's struct. Call elf_file_free() even on failure. */
MUST_CHECK struct error *elf_file_init(struct elf_file *file, const struct file *source,
				       bool may_map);
MUST_CHECK struct error *elf_file_init_from_memory(struct elf_file *file, const char *name,
						   struct contents *image);
void elf_file_free(struct elf_file *file);
/* Returns the memory that the file uses, counting its whole image. */
size_t elf_file_memory(const struct elf_file *file);

/* Reads only the build-id, with a few small reads. Its size is 0 if the file has none. */
MUST_CHECK struct error *elf_read_build_id(const struct file *file, struct build_id *id);

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type);

/* Returns a range of the image, or nothing unless the whole range lies within it. */
struct bytes elf_file_bytes(const struct elf_file *file, uint64_t offset, uint64_t size);

/* Returns a string section, cut after its last NUL so that every offset in it is safe. */
struct bytes elf_string_table(const struct elf_file *file, size_t section);

static inline const char *elf_string_at(struct bytes table, uint64_t offset)
{
	return offset < table.size ? (const char *)table.data + offset : "";
}

static inline struct cursor elf_cursor(const struct elf_file *file, struct bytes data)
{
	return cursor_over(data.data, data.size, file->is_swapped);
}

static inline size_t elf_word_size(const struct elf_file *file)
{
	return file->is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t);
}

static inline uint64_t elf_read_word(const struct elf_file *file, struct cursor *cursor)
{
	return file->is_64_bit ? cursor_u64(cursor) : cursor_u32(cursor);
}

/* The section number of an absolute or a common symbol. */
#define ELF_NO_SECTION UINT32_MAX

/* One entry of a symbol table. */
struct elf_symbol {
	const char *name; /* in the image; never NULL */
	uint64_t value, size;
	uint32_t section; /* its number, SHN_UNDEF or ELF_NO_SECTION */
	uint8_t type, binding, visibility;
};

/* A view of .symtab or .dynsym. It is empty if the file has none. */
struct elf_symbols {
	const struct elf_file *file;
	struct bytes entries, names, section_numbers;
	size_t count;
};

struct elf_symbols elf_file_symbols(const struct elf_file *file, uint32_t section_type);
struct elf_symbol elf_symbol_at(const struct elf_symbols *symbols, size_t index);

struct elf_relocation {
	uint64_t offset;
	uint32_t type, symbol;
	int64_t addend; /* 0 in SHT_REL */
};

size_t elf_relocation_count(const struct elf_file *file, const struct elf_section *section);
struct elf_relocation elf_relocation_at(const struct elf_file *file,
					const struct elf_section *section, size_t index);
