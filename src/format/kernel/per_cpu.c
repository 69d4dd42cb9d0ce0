#include "format/kernel/per_cpu.h"

struct error *per_cpu_add_listed(struct symbol_table *table, const struct kallsyms_group *core)
{
	uint64_t end = 0;

	vec_for_each(entry, &core->entries) {
		if (entry->address >= core->first_code)
			break;
		if (streq(entry->name, "__per_cpu_end"))
			end = entry->address;
	}
	vec_for_each(entry, &core->entries) {
		if (entry->address >= end)
			break;
		if (!starts_with(entry->name, "__per_cpu_"))
			TRY(symbol_table_add(table, (struct table_symbol){
							    .start = LINK_ADDR(entry->address),
							    .size = end - entry->address,
							    .name = entry->name,
						    }));
	}
	return NULL;
}

struct error *per_cpu_add_vmlinux(struct symbol_table *table, const struct elf_file *vmlinux)
{
	const struct elf_section *section = elf_file_section(vmlinux, ".data..percpu");
	struct elf_symbols all = elf_file_symbols(vmlinux, SHT_SYMTAB);

	if (!section || section->header.sh_addr)
		return NULL;
	for (size_t i = 0; i < all.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&all, i);

		if (symbol.section == (size_t)(section - vmlinux->sections.items) && symbol.size)
			TRY(symbol_table_add(table, (struct table_symbol){
							    .start = LINK_ADDR(symbol.value),
							    .size = symbol.size,
							    .name = symbol.name,
							    .has_size = true,
						    }));
	}
	return NULL;
}
