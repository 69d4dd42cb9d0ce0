#include "format/dwarf/relocations.h"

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

const struct elf_section *debug_relocations_of(const struct elf_file *file,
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

bool debug_relocations_apply(const struct elf_file *file, const struct elf_section *relocations,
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
