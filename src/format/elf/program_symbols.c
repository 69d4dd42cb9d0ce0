#include "format/elf/program_symbols.h"

static bool names_something(const struct elf_symbol *symbol)
{
	if (symbol->type == STT_NOTYPE)
		return *symbol->name && symbol->visibility != STV_HIDDEN &&
		       symbol->visibility != STV_INTERNAL && !is_assembler_label(symbol->name);
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC ||
	       symbol->type == STT_OBJECT;
}

static enum symbol_binding binding_of(const struct elf_symbol *symbol)
{
	return symbol->binding == STB_GLOBAL ? BINDING_GLOBAL
	       : symbol->binding == STB_WEAK ? BINDING_WEAK
					     : BINDING_LOCAL;
}

struct error *program_symbols_add(struct symbol_table *table, const struct elf_symbols *symbols,
				  bool wants_data)
{
	const struct elf_file *file = symbols->file;

	TRY(vec_reserve(&table->symbols, symbols->count));
	/* Reading a name would miss the cache, so that is left until one is shown. */
	for (size_t i = 1; i < symbols->count; i++) {
		struct elf_symbol symbol = elf_symbol_at(symbols, i);

		if (symbol.section >= file->sections.count || !names_something(&symbol))
			continue;

		const GElf_Shdr *section = &file->sections.items[symbol.section].header;
		bool is_data = !(section->sh_flags & SHF_EXECINSTR);
		bool is_thumb =
			file->arch == ARCH_ARM && symbol.type == STT_FUNC && symbol.value & 1;
		uint64_t start = symbol.value - is_thumb, into_section = start - section->sh_addr;

		if (is_data != wants_data || !(section->sh_flags & SHF_ALLOC) ||
		    into_section >= section->sh_size)
			continue;
		TRY(symbol_table_add(table,
				     (struct table_symbol){
					     .start = LINK_ADDR(start),
					     .size = symbol.size ?: section->sh_size - into_section,
					     .name = symbol.name,
					     .binding = (uint8_t)binding_of(&symbol),
					     .has_size = symbol.size,
					     .is_data = is_data,
					     .is_thumb = is_thumb,
				     }));
	}
	return NULL;
}
