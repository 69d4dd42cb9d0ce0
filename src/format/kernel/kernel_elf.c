#include "format/kernel/kernel_elf.h"

#include "format/symbol_table.h"

enum {
	MAX_BANNER_SIZE = 512
};

bool elf_symbol_is_loaded(const struct elf_file *file, const struct elf_symbol *symbol)
{
	return (symbol->type == STT_FUNC || symbol->type == STT_OBJECT ||
		symbol->type == STT_NOTYPE) &&
	       symbol->section != SHN_UNDEF && symbol->section < file->sections.count &&
	       file->sections.items[symbol->section].header.sh_flags & SHF_ALLOC &&
	       is_kernel_name(symbol->name) && !is_assembler_label(symbol->name);
}

const struct elf_section *vmlinux_section_at(const struct elf_file *vmlinux,
					     struct link_addr address)
{
	vec_for_each(section, &vmlinux->sections)
		if (section->header.sh_flags & SHF_ALLOC && section->header.sh_addr &&
		    address.value - section->header.sh_addr < section->header.sh_size)
			return section;
	return NULL;
}

/* Returns the index of the first global symbol. Landmarks and the banner are globals. */
static size_t first_global(const struct elf_file *vmlinux)
{
	const struct elf_section *table = elf_file_section_of_type(vmlinux, SHT_SYMTAB);

	return table ? table->header.sh_info : 0;
}

struct kernel_landmarks vmlinux_landmarks(const struct elf_file *vmlinux)
{
	struct elf_symbols symbols = elf_file_symbols(vmlinux, SHT_SYMTAB);
	const struct elf_section *head = elf_file_section(vmlinux, ".head.text");
	const struct elf_section *text = elf_file_section(vmlinux, ".text");
	struct kernel_landmarks marks = { 0 };

	for (size_t i = first_global(vmlinux); i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);
		/* Landmarks have no size. Skipping the other names spares a cache miss each. */
		uint64_t *mark = symbol.size ? NULL : landmark_named(&marks, symbol.name);

		if (mark)
			*mark = symbol.value;
	}
	if (symbols.count || !text)
		return marks;
	/* An image unpacked from vmlinuz has no symbols, but still has code. */
	marks.text = MIN(text->header.sh_addr, head ? head->header.sh_addr : UINT64_MAX);
	if (head)
		marks.stext = text->header.sh_addr;
	return marks;
}

uint64_t vmlinux_marker(const struct elf_file *vmlinux, const char *name)
{
	struct elf_symbols symbols = elf_file_symbols(vmlinux, SHT_SYMTAB);

	for (size_t i = first_global(vmlinux); i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);

		if (!symbol.size && streq(symbol.name, name))
			return symbol.value;
	}
	return 0;
}

struct bytes vmlinux_banner(const struct elf_file *vmlinux)
{
	struct elf_symbols symbols = elf_file_symbols(vmlinux, SHT_SYMTAB);

	for (size_t i = first_global(vmlinux); i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);

		if (!streq(symbol.name, "linux_banner") || !elf_symbol_is_loaded(vmlinux, &symbol))
			continue;

		const struct elf_section *section = &vmlinux->sections.items[symbol.section];
		uint64_t at = symbol.value - section->header.sh_addr;

		if (at < section->data.size)
			return (struct bytes){ section->data.data + at,
					       (size_t)MIN(section->data.size - at,
							   (uint64_t)MAX_BANNER_SIZE) };
	}
	return (struct bytes){ 0 };
}

const char *module_info(const struct elf_file *file, const char *key)
{
	const struct elf_section *section = elf_file_section(file, ".modinfo");
	struct cursor cursor = elf_cursor(file, section ? section->data : (struct bytes){ 0 });
	size_t length = strlen(key);

	while (cursor.left) {
		const char *entry = cursor_string(&cursor);

		if (starts_with(entry, key) && entry[length] == '=')
			return entry + length + 1;
	}
	return "";
}
