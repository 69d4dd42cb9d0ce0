#include "object/kernel/symbols.h"

enum {
	/* The alignment after a function, where a call that never returns leaves its address. */
	MAX_PADDING = 64,
};

/* A gap this wide is no symbol's body. */
#define MAX_SYMBOL_SIZE (64 * MIB)

/* What the linker script defines to bound a section. */
static bool is_marker(const char *name)
{
	struct landmarks marks;

	if (name[0] != '_')
		return false;
	if (name[1] != '_')
		return landmark_named(&marks, name) || ends_with(name, "inittext");
	return starts_with(name, "__start_") || starts_with(name, "__stop_") ||
	       starts_with(name, "__end_") || ends_with(name, "_start") ||
	       ends_with(name, "_begin") || ends_with(name, "_end") ||
	       ends_with(name, "_thunk_array");
}

/* How far a symbol may reach by its name alone. */
static uint64_t reach_of(const char *name)
{
	static const char *const ends[] = { "_etext",	  "_einittext",	    "_end",
					    "__init_end", "__exittext_end", "__brk_limit" };

	if (name[0] != '_')
		return UINT64_MAX;
	if (starts_with(name, "__pfx_"))
		return MAX_PADDING;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (name[1] == ends[i][1] && streq(name, ends[i]))
			return 0;
	return UINT64_MAX;
}

/* Markers and padding yield to any function at their address; alone, they have nothing to lose. */
static struct error *add(struct kernel_symbols *symbols, struct table_symbol symbol,
			 bool has_aliases)
{
	uint64_t reach = reach_of(symbol.name);

	symbol.size = MIN(symbol.size, reach);
	if (has_aliases && (reach != UINT64_MAX || is_marker(symbol.name)))
		symbol.binding = BINDING_WEAK;
	return symbol_table_add(&symbols->table, symbol);
}

static bool is_label(const char *name)
{
	return (name[0] == '$' || name[0] == '.' || name[0] == 'L') &&
	       is_assembler_label(name, strnlen(name, 4));
}

static bool is_data(const struct kallsyms_entry *entry)
{
	return entry->type && strchr("dDbBrRvVgGsS", entry->type);
}

static bool is_taken(const struct kallsyms_entry *entry, const struct group_bounds *bounds)
{
	if (kallsyms_is_code(entry))
		return !is_label(entry->name);
	return bounds->with_data && is_data(entry) && !is_label(entry->name);
}

/* `next` is the address of the following symbol, or 0. */
static uint64_t entry_reach(const struct kallsyms_group *group, const struct group_bounds *bounds,
			    const struct kallsyms_entry *entry, uint64_t next)
{
	bool is_last_code = kallsyms_is_code(entry) && entry->address >= group->last_code;
	uint64_t gap = next - entry->address;

	if (!next || gap > MAX_SYMBOL_SIZE)
		return KERNEL_PAGE_SIZE;
	if (!bounds->code_ends_at_data && (is_last_code || !kallsyms_is_code(entry)))
		return MIN(gap, KERNEL_PAGE_SIZE);
	return gap;
}

struct error *kernel_symbols_add_group(struct kernel_symbols *symbols,
				       const struct kallsyms_group *group,
				       const struct group_bounds *bounds)
{
	const struct kallsyms_entry *entries = group->entries.items;
	size_t count = group->entries.count;

	TRY(vec_reserve(&symbols->table.symbols, count));
	for (size_t i = 0, next = 0; i < count; i++) {
		const struct kallsyms_entry *entry = &entries[i];
		bool has_aliases = next > i;

		if (entry->address < bounds->start || !is_taken(entry, bounds))
			continue;
		while (next < count &&
		       (entries[next].address <= entry->address || is_label(entries[next].name)))
			next++;

		struct table_symbol symbol = {
			.start = LINK_ADDR(entry->address),
			.size = entry_reach(group, bounds, entry,
					    next < count ? entries[next].address : 0),
			.name = entry->name,
			.binding = entry->type & 0x20 || entry->type == 'W' ? BINDING_LOCAL
									    : BINDING_GLOBAL,
			.is_data = !kallsyms_is_code(entry),
		};

		if (entry->address < bounds->end)
			symbol.size = MIN(symbol.size, bounds->end - entry->address);
		else if (!symbol.is_data)
			symbol.size = 0;
		TRY(add(symbols, symbol, has_aliases || next > i + 1));
	}
	return NULL;
}

bool elf_symbol_is_loaded(const struct elf_file *file, const struct elf_symbol *symbol)
{
	return (symbol->type == STT_FUNC || symbol->type == STT_OBJECT ||
		symbol->type == STT_NOTYPE) &&
	       symbol->section != SHN_UNDEF && symbol->section < file->sections.count &&
	       file->sections.items[symbol->section].header.sh_flags & SHF_ALLOC &&
	       is_kernel_name(symbol->name) && !is_label(symbol->name);
}

struct error *kernel_symbols_add_elf(struct kernel_symbols *symbols,
				     const struct elf_symbol *symbol,
				     const struct elf_section *section,
				     struct link_addr section_start, uint64_t offset)
{
	bool is_code = section_is_code(section);
	uint64_t left = section->header.sh_size - MIN(offset, section->header.sh_size);
	uint64_t size = MIN(symbol->size, left) + (is_code ? MAX_PADDING : 0);

	return add(symbols,
		   (struct table_symbol){
			   .start = LINK_ADDR(section_start.value + offset),
			   .size = symbol->size ? MIN(size, left) : left,
			   .name = symbol->name,
			   .binding = symbol->binding == STB_GLOBAL && left ? BINDING_GLOBAL
				      : left				    ? BINDING_LOCAL
									    : BINDING_WEAK,
			   .is_data = !is_code,
		   },
		   true);
}

struct error *kernel_symbols_add_vmlinux(struct kernel_symbols *symbols,
					 const struct elf_file *vmlinux, bool with_data)
{
	struct elf_symbols all = elf_file_symbols(vmlinux, SHT_SYMTAB);

	TRY(vec_reserve(&symbols->table.symbols, all.count));
	for (size_t i = 0; i < all.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&all, i);

		if (symbol.section >= vmlinux->sections.count)
			continue;

		const struct elf_section *section = &vmlinux->sections.items[symbol.section];
		uint64_t start = section->header.sh_addr;

		if (!(with_data || section_is_code(section)) ||
		    !elf_symbol_is_loaded(vmlinux, &symbol))
			continue;
		if (vmlinux->arch == ARCH_ARM && symbol.type == STT_FUNC)
			symbol.value &= ~(uint64_t)1;
		/* A section at 0 holds per-CPU variables, whose values are no addresses. */
		if (start && symbol.value >= start)
			TRY(kernel_symbols_add_elf(symbols, &symbol, section, LINK_ADDR(start),
						   symbol.value - start));
	}
	return NULL;
}

static struct symbol to_symbol(const struct kernel_symbols *symbols,
			       const struct table_symbol *found)
{
	return (struct symbol){
		.name = found->name,
		.offset = link_to_offset(&symbols->origin, found->start),
		.size = found->size,
	};
}

void kernel_symbols_find(const struct kernel_symbols *symbols, struct file_offset offset,
			 bool with_data, struct symbol *symbol)
{
	const struct table_symbol *found =
		symbol_table_find(&symbols->table, offset_to_link(&symbols->origin, offset));

	if (found && (with_data || !found->is_data))
		*symbol = to_symbol(symbols, found);
}

struct error *kernel_symbols_each(const struct kernel_symbols *symbols,
				  struct error *(*visit)(void *context, const struct symbol *),
				  void *context)
{
	vec_for_each(each, &symbols->table.symbols) {
		struct symbol symbol = to_symbol(symbols, each);

		TRY(visit(context, &symbol));
	}
	return NULL;
}
