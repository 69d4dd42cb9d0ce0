#include "object/kernel/symbols.h"

enum {
	/* A call that never returns leaves its return address in the padding after a function. */
	MAX_FUNCTION_PADDING = 64,
	/* Each look-up compares the aliases anew. The unimplemented system calls have the most. */
	MOST_ALIASES = 512,
};

/* A gap this wide between two symbols is not the body of the first. */
#define MAX_SYMBOL_SIZE (64 * MIB)

/* Whether the name is one that the linker script defines for the bound of a section. */
static bool is_marker(const char *name)
{
	struct kernel_landmarks marks;

	if (name[0] != '_')
		return false;
	if (name[1] != '_')
		return landmark_named(&marks, name) || ends_with(name, "inittext");
	return starts_with(name, "__start_") || starts_with(name, "__stop_") ||
	       starts_with(name, "__end_") || ends_with(name, "_start") ||
	       ends_with(name, "_begin") || ends_with(name, "_end") ||
	       ends_with(name, "_thunk_array");
}

/* Returns the largest size that a symbol of this name can have: 0 for an end marker. */
static uint64_t reach_of(const char *name)
{
	static const char *const ends[] = { "_etext",	  "_einittext",	    "_end",
					    "__init_end", "__exittext_end", "__brk_limit" };

	if (name[0] != '_')
		return UINT64_MAX;
	if (starts_with(name, "__pfx_"))
		return MAX_FUNCTION_PADDING;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		if (name[1] == ends[i][1] && streq(name, ends[i]))
			return 0;
	return UINT64_MAX;
}

/* Whether the name is an alias by which early boot code or the module loader knows a function. */
static bool is_alias(const char *name)
{
	return starts_with(name, "__pi_") || streq(name, "init_module") ||
	       streq(name, "cleanup_module");
}

/* Markers, padding and aliases yield to any function at their address. */
static struct table_symbol ranked_by_name(struct table_symbol symbol)
{
	uint64_t reach = reach_of(symbol.name);

	symbol.size = MIN(symbol.size, reach);
	if (reach != UINT64_MAX || is_marker(symbol.name) || is_alias(symbol.name))
		symbol.binding = BINDING_WEAK;
	return symbol;
}

static bool is_data(const struct kallsyms_entry *entry)
{
	return strchr("dDbBrRvVgGsS", kallsyms_type(entry));
}

static bool is_taken(const struct kallsyms_entry *entry, const struct group_bounds *bounds)
{
	return entry->address >= bounds->start && is_kernel_name(entry->name) &&
	       (kallsyms_is_code(entry) || (bounds->with_data && is_data(entry)) ||
		(kallsyms_is_per_cpu(entry) && entry->address < bounds->per_cpu_end));
}

/* Returns how far an entry may extend. `next` is the index of the first at a higher address. */
static uint64_t entry_reach(const struct kernel_symbols *symbols,
			    const struct kallsyms_entry *entry, size_t next)
{
	const struct kallsyms_group *group = symbols->group;
	bool is_followed_by_code = kallsyms_is_code(entry) && entry->address < group->last_code;

	if (next == group->entries.count)
		return MIN(KERNEL_PAGE_SIZE, UINT64_MAX - entry->address);

	uint64_t gap = group->entries.items[next].address - entry->address;

	if (gap <= MAX_SYMBOL_SIZE && (is_followed_by_code || symbols->bounds.code_ends_at_data))
		return gap;
	return MIN(gap, KERNEL_PAGE_SIZE);
}

static struct table_symbol symbol_of_entry(const struct kernel_symbols *symbols,
					   const struct kallsyms_entry *entry, size_t next)
{
	char type = kallsyms_type(entry);
	bool is_global = type >= 'A' && type <= 'Z' && type != 'W';
	struct table_symbol symbol = {
		.start = LINK_ADDR(entry->address),
		.size = entry_reach(symbols, entry, next),
		.name = entry->name,
		.binding = is_global ? BINDING_GLOBAL : BINDING_LOCAL,
		.is_data = !kallsyms_is_code(entry),
	};

	if (entry->address < symbols->bounds.end)
		symbol.size = MIN(symbol.size, symbols->bounds.end - entry->address);
	else if (!symbol.is_data)
		symbol.size = 0;
	if (kallsyms_is_per_cpu(entry))
		symbol.size = MIN(symbol.size, symbols->bounds.per_cpu_end - entry->address);
	/* Without CONFIG_KALLSYMS_ALL only markers are listed, and not the variables after them. */
	if (symbol.is_data && is_marker(symbol.name))
		symbol.size = MIN(symbol.size, 1);
	return ranked_by_name(symbol);
}

/* Returns the best alias of the symbol that covers the address; it has no name if none does. */
static struct table_symbol find_in_group(const struct kernel_symbols *symbols,
					 struct link_addr address)
{
	const struct kallsyms_entry *entries = symbols->group->entries.items;
	size_t next = kallsyms_count_up_to(symbols->group, address.value), first = next;
	struct table_symbol best = { 0 };

	while (first && next - first < MOST_ALIASES &&
	       entries[first - 1].address == entries[next - 1].address)
		first--;
	for (size_t i = first; i < next; i++) {
		if (!is_taken(&entries[i], &symbols->bounds))
			continue;

		struct table_symbol alias = symbol_of_entry(symbols, &entries[i], next);

		if (address.value - alias.start.value < alias.size &&
		    (!best.name || symbol_is_preferred(&alias, &best)))
			best = alias;
	}
	return best;
}

struct error *kernel_symbols_add_elf(struct symbol_table *table, const struct elf_symbol *symbol,
				     const struct elf_section *section,
				     struct link_addr section_start, uint64_t offset)
{
	bool is_code = section_is_code(section);
	uint64_t left = section->header.sh_size - MIN(offset, section->header.sh_size);
	uint64_t size = MIN(symbol->size, left) + (is_code ? MAX_FUNCTION_PADDING : 0);
	struct table_symbol entry = {
		.start = LINK_ADDR(section_start.value + offset),
		.size = symbol->size ? MIN(size, left) : left,
		.name = symbol->name,
		.binding = symbol->binding == STB_GLOBAL ? BINDING_GLOBAL : BINDING_LOCAL,
		.is_data = !is_code,
	};

	/* The end of one section may be the start of the next. */
	if (!left)
		entry.binding = BINDING_WEAK;
	return symbol_table_add(table, ranked_by_name(entry));
}

struct error *kernel_symbols_add_vmlinux(struct symbol_table *table, const struct elf_file *vmlinux,
					 bool with_data)
{
	struct elf_symbols all = elf_file_symbols(vmlinux, SHT_SYMTAB);

	TRY(vec_reserve(&table->symbols, all.count));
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
			TRY(kernel_symbols_add_elf(table, &symbol, section, LINK_ADDR(start),
						   symbol.value - start));
	}
	return NULL;
}

static struct symbol to_symbol(const struct kernel_symbols *symbols,
			       const struct table_symbol *found)
{
	return (struct symbol){
		.name = found->name,
		.offset = link_to_offset(&symbols->placement, found->start),
		.size = found->size,
	};
}

static struct table_symbol find_in_table(const struct symbol_table *table, struct link_addr address)
{
	const struct table_symbol *found = table ? symbol_table_find(table, address) : NULL;

	return found ? *found : (struct table_symbol){ 0 };
}

void kernel_symbols_find(const struct kernel_symbols *symbols, struct file_offset offset,
			 bool with_data, struct symbol *symbol)
{
	struct link_addr address = offset_to_link(&symbols->placement, offset);
	struct table_symbol found = symbols->group ? find_in_group(symbols, address)
						   : find_in_table(symbols->table, address);

	if (found.name && (with_data || !found.is_data))
		*symbol = to_symbol(symbols, &found);
}

bool kernel_symbols_are_uniform(const struct kernel_symbols *symbols, struct file_offset first,
				struct file_offset last)
{
	struct link_addr from = offset_to_link(&symbols->placement, first);
	struct link_addr to = offset_to_link(&symbols->placement, last);

	if (from.value > to.value)
		return false;
	/* A gap between the file's symbols may hold a trampoline, so it never counts. */
	if (!symbols->group)
		return symbols->table && symbol_table_find(symbols->table, from) &&
		       symbol_table_is_uniform(symbols->table, from, to);

	/* A kallsyms symbol ends by the next one, and its aliases can only end sooner. */
	struct table_symbol found = find_in_group(symbols, from);

	return found.name && to.value - found.start.value < found.size;
}

static struct error *each_in_group(const struct kernel_symbols *symbols, symbol_visitor *visit,
				   void *context)
{
	vec_for_each(entry, &symbols->group->entries) {
		if (!is_taken(entry, &symbols->bounds))
			continue;

		size_t next = kallsyms_count_up_to(symbols->group, entry->address);
		struct table_symbol each = symbol_of_entry(symbols, entry, next);
		struct symbol symbol = to_symbol(symbols, &each);

		TRY(visit(context, &symbol));
	}
	return NULL;
}

struct error *kernel_symbols_each(const struct kernel_symbols *symbols, symbol_visitor *visit,
				  void *context)
{
	if (symbols->group)
		return each_in_group(symbols, visit, context);
	if (!symbols->table)
		return NULL;
	vec_for_each(each, &symbols->table->symbols) {
		struct symbol symbol = to_symbol(symbols, each);

		TRY(visit(context, &symbol));
	}
	return NULL;
}
