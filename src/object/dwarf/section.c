#include "object/dwarf/section.h"

#include <libdeflate.h>
#include <stdio.h>
#include <zstd.h>

#include "base/cursor.h"
#include "object/elf/decompress.h"

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_ZLIB, /* these two are numbered as in a compression header */
	COMPRESSION_ZSTD,
	COMPRESSION_UNKNOWN,
};

struct stored_section {
	enum compression compression;
	struct bytes bytes;
	uint64_t full_size;
};

const struct elf_section *debug_section_find(const struct elf_file *file, const char *name)
{
	const struct elf_section *section = elf_file_section(file, name);
	char old_name[32];

	if (!section) {
		snprintf(old_name, sizeof(old_name), ".z%s", name + 1);
		section = elf_file_section(file, old_name);
	}
	return section && section->data.size ? section : NULL;
}

static struct stored_section read_storage(const struct elf_file *file,
					  const struct elf_section *section)
{
	struct cursor cursor =
		cursor_over(section->data.data, section->data.size, file->is_swapped);
	struct stored_section stored = { .full_size = section->data.size };

	if (section->header.sh_flags & SHF_COMPRESSED) {
		uint32_t type = cursor_u32(&cursor);

		stored.compression =
			type && type < COMPRESSION_UNKNOWN ? type : COMPRESSION_UNKNOWN;
		cursor_take(&cursor, file->is_64_bit ? 4 : 0);
		stored.full_size = file->is_64_bit ? cursor_u64(&cursor) : cursor_u32(&cursor);
		cursor_take(&cursor, file->is_64_bit ? 8 : 4);
	} else if (starts_with(section->name, ".z")) {
		stored.compression = COMPRESSION_ZLIB;
		cursor_take(&cursor, strlen("ZLIB"));
		cursor.swap = __BYTE_ORDER__ != __ORDER_BIG_ENDIAN__;
		stored.full_size = cursor_u64(&cursor);
	}
	stored.bytes = (struct bytes){ cursor.next, cursor.left };
	return stored;
}

static struct error *expand(const struct stored_section *stored, uint8_t *to, bool *is_whole)
{
	struct bytes from = stored->bytes;

	if (stored->compression == COMPRESSION_NONE) {
		memcpy(to, from.data, from.size);
		*is_whole = true;
	} else if (stored->compression == COMPRESSION_ZLIB) {
		struct libdeflate_decompressor *zlib = TRY_ALLOC(libdeflate_alloc_decompressor());

		*is_whole =
			libdeflate_zlib_decompress(zlib, from.data, from.size, to,
						   stored->full_size, NULL) == LIBDEFLATE_SUCCESS;
		libdeflate_free_decompressor(zlib);
	} else if (stored->compression == COMPRESSION_ZSTD) {
		ZSTD_DCtx *zstd = TRY_ALLOC(ZSTD_createDCtx());

		*is_whole = ZSTD_decompressDCtx(zstd, to, stored->full_size, from.data,
						from.size) == stored->full_size;
		ZSTD_freeDCtx(zstd);
	}
	return NULL;
}

/* DWARF needs only the relocations that store a symbol's value in a whole word. */
static const struct word_relocations {
	uint16_t machine;
	uint32_t of_4_bytes, of_8_bytes;
} word_relocations[] = {
	{ EM_X86_64, R_X86_64_32, R_X86_64_64 },	  { EM_386, R_386_32, UINT32_MAX },
	{ EM_AARCH64, R_AARCH64_ABS32, R_AARCH64_ABS64 }, { EM_ARM, R_ARM_ABS32, UINT32_MAX },
	{ EM_PPC64, R_PPC64_ADDR32, R_PPC64_ADDR64 },	  { EM_S390, R_390_32, R_390_64 },
};

static const struct word_relocations *word_relocations_for(const struct elf_file *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(word_relocations); i++)
		if (word_relocations[i].machine == file->header.e_machine)
			return &word_relocations[i];
	return NULL;
}

static const struct elf_section *relocations_of(const struct elf_file *file,
						const struct elf_section *target)
{
	if (file->header.e_type != ET_REL)
		return NULL;
	vec_for_each(section, &file->sections)
		if ((section->header.sh_type == SHT_RELA || section->header.sh_type == SHT_REL) &&
		    section->header.sh_info == target - file->sections.items)
			return section;
	return NULL;
}

static uint64_t symbol_address(const struct elf_symbols *symbols, size_t index,
			       const struct link_addr *section_addresses)
{
	const struct elf_file *file = symbols->file;
	struct elf_symbol symbol = elf_symbol_at(symbols, index);

	if (section_addresses && symbol.section < file->sections.count &&
	    (file->sections.items[symbol.section].header.sh_flags & SHF_ALLOC))
		return symbol.value + section_addresses[symbol.section].value;
	return symbol.value;
}

static void store_word(uint8_t *place, uint64_t value, size_t width, bool is_big_endian)
{
	for (size_t i = 0; i < width; i++)
		place[is_big_endian ? width - 1 - i : i] = (uint8_t)(value >> (8 * i));
}

/* Returns false on a machine whose relocations we do not know. */
static bool relocate(const struct elf_file *file, const struct elf_section *relocations,
		     const struct link_addr *section_addresses, uint8_t *data, size_t size)
{
	const struct word_relocations *types = word_relocations_for(file);
	struct elf_symbols symbols = elf_file_symbols(file, SHT_SYMTAB);
	size_t count = elf_relocation_count(file, relocations);

	for (size_t i = 0; types && i < count; i++) {
		struct elf_relocation entry = elf_relocation_at(file, relocations, i);
		size_t width = entry.type == types->of_8_bytes ? 8 : 4;

		if ((width == 4 && entry.type != types->of_4_bytes) || entry.offset > size ||
		    width > size - entry.offset || entry.symbol >= symbols.count)
			continue;

		struct cursor stored = cursor_over(data + entry.offset, width, file->is_swapped);
		uint64_t addend = relocations->header.sh_type == SHT_REL ? cursor_u32(&stored)
									 : (uint64_t)entry.addend;

		store_word(data + entry.offset,
			   symbol_address(&symbols, entry.symbol, section_addresses) + addend,
			   width, file->header.e_ident[EI_DATA] == ELFDATA2MSB);
	}
	return types;
}

struct error *debug_section_load(const struct elf_file *file, const char *name,
				 const struct link_addr *section_addresses,
				 struct debug_section *result)
{
	const struct elf_section *section = debug_section_find(file, name);

	*result = (struct debug_section){ 0 };
	if (!section)
		return NULL;

	const struct elf_section *relocations = relocations_of(file, section);
	struct stored_section stored = read_storage(file, section);

	if (stored.compression == COMPRESSION_NONE && !relocations) {
		result->bytes = stored.bytes;
		return NULL;
	}
	if (!stored.full_size || stored.full_size > expansion_limit(stored.bytes.size))
		return NULL;

	AUTO_FREE uint8_t *copy = TRY_ALLOC(malloc(stored.full_size));
	bool is_usable = false;

	TRY(expand(&stored, copy, &is_usable));
	if (is_usable && relocations)
		is_usable = relocate(file, relocations, section_addresses, copy, stored.full_size);
	if (is_usable) {
		result->bytes = (struct bytes){ copy, stored.full_size };
		result->copy = TAKE(copy);
	}
	return NULL;
}

void debug_section_free(struct debug_section *section)
{
	free(section->copy);
	*section = (struct debug_section){ 0 };
}

uint64_t lowest_code_address(const struct elf_file *file)
{
	uint64_t lowest = UINT64_MAX;

	vec_for_each(section, &file->sections)
		if (section->header.sh_flags & SHF_EXECINSTR)
			lowest = MIN(lowest, section->header.sh_addr);
	return file->header.e_type == ET_REL || lowest == UINT64_MAX ? 0 : lowest;
}
