/* Decodes symbols and relocations in place, since libelf's accessors are not thread-safe. */
#include "format/elf/elf_file.h"

static size_t symbol_size(const struct elf_file *file)
{
	return file->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static size_t relocation_size(const struct elf_file *file, const struct elf_section *section)
{
	return elf_word_size(file) * (section->header.sh_type == SHT_RELA ? 3 : 2);
}

static struct cursor entry_at(const struct elf_file *file, struct bytes table, size_t index,
			      size_t entry_size)
{
	struct cursor cursor = elf_cursor(file, table);

	cursor_take_array(&cursor, index, entry_size);
	return cursor;
}

struct elf_symbols elf_file_symbols(const struct elf_file *file, uint32_t section_type)
{
	const struct elf_section *table = elf_file_section_of_type(file, section_type);
	const struct elf_section *numbers = elf_file_section_of_type(file, SHT_SYMTAB_SHNDX);
	struct elf_symbols symbols = { .file = file };

	if (!table)
		return symbols;
	symbols.entries = table->data;
	symbols.names = elf_string_table(file, table->header.sh_link);
	symbols.count = table->data.size / symbol_size(file);
	if (numbers && numbers->header.sh_link == (size_t)(table - file->sections.items))
		symbols.section_numbers = numbers->data;
	return symbols;
}

struct elf_symbol elf_symbol_at(const struct elf_symbols *symbols, size_t index)
{
	const struct elf_file *file = symbols->file;
	struct cursor entry = entry_at(file, symbols->entries, index, symbol_size(file));
	struct elf_symbol symbol = { .name = elf_string_at(symbols->names, cursor_u32(&entry)) };

	if (!file->is_64_bit) {
		symbol.value = cursor_u32(&entry);
		symbol.size = cursor_u32(&entry);
	}

	uint8_t info = cursor_u8(&entry);

	symbol.type = GELF_ST_TYPE(info);
	symbol.binding = GELF_ST_BIND(info);
	symbol.visibility = GELF_ST_VISIBILITY(cursor_u8(&entry));
	symbol.section = cursor_u16(&entry);
	if (file->is_64_bit) {
		symbol.value = cursor_u64(&entry);
		symbol.size = cursor_u64(&entry);
	}
	if (unlikely(symbol.section == SHN_XINDEX)) {
		entry = entry_at(file, symbols->section_numbers, index, sizeof(uint32_t));
		symbol.section = cursor_u32(&entry);
	} else if (unlikely(symbol.section >= SHN_LORESERVE)) {
		/* A huge file has real sections with reserved numbers, such as that of SHN_ABS. */
		symbol.section = ELF_NO_SECTION;
	}
	return symbol;
}

size_t elf_relocation_count(const struct elf_file *file, const struct elf_section *section)
{
	if (section->header.sh_type != SHT_REL && section->header.sh_type != SHT_RELA)
		return 0;
	return section->data.size / relocation_size(file, section);
}

struct elf_relocation elf_relocation_at(const struct elf_file *file,
					const struct elf_section *section, size_t index)
{
	struct cursor entry = entry_at(file, section->data, index, relocation_size(file, section));
	struct elf_relocation relocation = { .offset = elf_read_word(file, &entry) };
	uint64_t info = elf_read_word(file, &entry);

	relocation.type = (uint32_t)(file->is_64_bit ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info));
	relocation.symbol = (uint32_t)(file->is_64_bit ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
	if (section->header.sh_type == SHT_RELA)
		relocation.addend =
			file->is_64_bit ? (int64_t)cursor_u64(&entry) : (int32_t)cursor_u32(&entry);
	return relocation;
}
