#include "object/user/folded_symbols.h"

#include "format/demangle.h"
#include "format/dwarf/function_name.h"
#include "format/dwarf/section.h"

/* Every symbol is compared with every function, so beyond this many pairs no choice is made. */
enum {
	MOST_COMPARISONS = 1 << 16
};

/* The symbols that start at one address, in the file's order. */
struct symbol_aliases {
	const struct table_symbol *first, *end;
};

static struct symbol_aliases aliases_of(const struct symbol_table *table,
					const struct table_symbol *symbol)
{
	struct symbol_aliases aliases = { symbol, symbol + 1 };

	while (aliases.first > table->symbols.items &&
	       aliases.first[-1].start.value == symbol->start.value)
		aliases.first--;
	while (aliases.end <= vec_last(&table->symbols) &&
	       aliases.end->start.value == symbol->start.value)
		aliases.end++;
	return aliases;
}

static bool has_alias(const struct symbol_table *table, const struct table_symbol *symbol)
{
	return (symbol > table->symbols.items && symbol[-1].start.value == symbol->start.value) ||
	       (symbol < vec_last(&table->symbols) && symbol[1].start.value == symbol->start.value);
}

/* Whether an alias is another function, not a version, a clone or a constructor's variant. */
static struct error *names_another(const struct table_symbol *alias,
				   const struct table_symbol *symbol, bool *answer)
{
	AUTO(text_free) struct text a = { 0 };
	AUTO(text_free) struct text b = { 0 };
	size_t stem = strcspn(symbol->name, ".@");

	*answer = false;
	if (alias == symbol || !alias->has_size || alias->size != symbol->size || !*alias->name)
		return NULL;
	if (!symbol_is_mangled(alias->name) || !symbol_is_mangled(symbol->name)) {
		*answer = strcspn(alias->name, ".@") != stem ||
			  strncmp(alias->name, symbol->name, stem) != 0;
		return NULL;
	}
	if (symbol_spells(alias->name, symbol->name) || symbol_spells(symbol->name, alias->name))
		return NULL;
	text_put_demangled(&a, alias->name, true);
	text_put_demangled(&b, symbol->name, true);
	*answer = !streq(text_string(&a), text_string(&b));
	return text_error(&a) ?: text_error(&b);
}

/* Whether an alias starts with '_'. A C library gives most functions such an alias, on purpose. */
static bool has_reserved_name(struct symbol_aliases aliases)
{
	for (const struct table_symbol *alias = aliases.first; alias < aliases.end; alias++)
		if (*alias->name == '_' && !symbol_is_mangled(alias->name))
			return true;
	return false;
}

static bool linker_can_fold(const struct elf_file *file)
{
	const struct elf_section *comment = elf_file_section(file, ".comment");
	struct bytes tools = comment ? comment->data : (struct bytes){ 0 };

	return elf_file_section(file, ".note.gnu.gold-version") ||
	       (tools.size && (memmem(tools.data, tools.size, "LLD", strlen("LLD")) ||
			       memmem(tools.data, tools.size, "mold", strlen("mold"))));
}

/* The compiler folds no C function that others may take the address of. */
static bool compiler_can_fold(const struct table_symbol *symbol, struct symbol_aliases aliases)
{
	return (symbol->binding == BINDING_LOCAL || symbol_is_mangled(symbol->name)) &&
	       !has_reserved_name(aliases);
}

/* Unpacking libc's DWARF to find only aliases would take longer than most reports do. */
static bool is_worth_reading(const struct elf_file *dwarf, const struct table_symbol *symbol,
			     struct symbol_aliases aliases)
{
	const struct elf_section *info = debug_section_find(dwarf, ".debug_info");

	return !(info->header.sh_flags & SHF_COMPRESSED) || compiler_can_fold(symbol, aliases) ||
	       linker_can_fold(dwarf);
}

static struct error *best_likeness(const char *symbol, const struct function_names *functions,
				   enum name_likeness *best)
{
	*best = LIKENESS_NONE;
	for (size_t i = 0; i < functions->list.count && *best != LIKENESS_SAME; i++) {
		enum name_likeness likeness;

		TRY(function_likeness(symbol, functions->list.items[i], &likeness));
		*best = MAX(*best, likeness);
	}
	return NULL;
}

/* C++ and Rust have no aliases but those that folding makes. */
static struct error *is_folded(struct debug_info *info, const struct table_symbol *symbol,
			       bool *answer)
{
	*answer = symbol_is_mangled(symbol->name);
	return *answer ? NULL : debug_info_shows_folding(info, symbol->start, symbol->name, answer);
}

/* Picks the alias most like a function in the DWARF. In a tie the first wins, as in folding. */
static struct error *find_survivor(struct debug_info *info, struct symbol_aliases aliases,
				   const struct table_symbol **symbol)
{
	AUTO(vec_free) struct function_names functions = { 0 };
	const struct table_symbol *preferred = *symbol, *survivor = preferred;
	enum name_likeness best, likeness;
	bool was_folded;

	TRY(debug_info_functions_at(info, preferred->start, preferred->name, &functions));
	TRY(best_likeness(preferred->name, &functions, &best));
	if (best == LIKENESS_SAME ||
	    functions.list.count * (size_t)(aliases.end - aliases.first) > MOST_COMPARISONS)
		return NULL;
	for (const struct table_symbol *alias = aliases.first; alias < aliases.end; alias++) {
		if (!alias->has_size || alias->size != preferred->size)
			continue;
		TRY(best_likeness(alias->name, &functions, &likeness));
		if (likeness > best || (likeness && likeness == best && alias < survivor)) {
			survivor = alias;
			best = likeness;
		}
	}
	if (survivor == preferred)
		return NULL;
	TRY(is_folded(info, preferred, &was_folded));
	*symbol = was_folded ? survivor : preferred;
	return NULL;
}

static struct error *choose(const struct folding_evidence *evidence, struct symbol_aliases aliases,
			    const struct table_symbol **symbol)
{
	const struct source_roles *roles;
	struct debug_info *info;
	bool has_another = false;

	/* NEED_LINES could start a download, which a name alone does not justify. */
	TRY(user_sources_find(evidence->object, evidence->sources, NEED_SYMBOLS, &roles));
	if (!roles->dwarf || !is_worth_reading(roles->dwarf->elf, *symbol, aliases))
		return NULL;
	for (const struct table_symbol *alias = aliases.first; alias < aliases.end && !has_another;
	     alias++)
		TRY(names_another(alias, *symbol, &has_another));
	if (!has_another)
		return NULL;
	TRY(user_lines_get(evidence->lines, evidence->object, evidence->sources, &info));
	return info ? find_survivor(info, aliases, symbol) : NULL;
}

static const struct table_symbol *chosen_for(struct folded_symbols *folded,
					     const struct table_symbol *preferred)
{
	LOCK(&folded->lock);
	return table_get(&folded->chosen, (uintptr_t)preferred);
}

struct error *folded_symbols_choose(struct folded_symbols *folded,
				    const struct folding_evidence *evidence,
				    const struct table_symbol **symbol)
{
	const struct table_symbol *preferred = *symbol;
	const struct symbol_table *table;

	if (!preferred || preferred->is_plt || !preferred->has_size)
		return NULL;
	TRY(user_symbols_table(evidence->symbols, SYMBOLS_CODE, &table));
	if (likely(!has_alias(table, preferred)))
		return NULL;
	if ((*symbol = chosen_for(folded, preferred)))
		return NULL;
	*symbol = preferred;
	TRY(choose(evidence, aliases_of(table, preferred), symbol));

	/* Another thread may have come to the same choice. */
	LOCK(&folded->lock);
	if (table_get(&folded->chosen, (uintptr_t)preferred))
		return NULL;
	return table_add(&folded->chosen, (uintptr_t)preferred, *symbol);
}

/* gold drops the symbol of a local function that it folds, and keeps its DWARF. */
static struct error *list_without_symbols(struct debug_info *info, struct symbol_aliases aliases,
					  struct source_lines *others)
{
	AUTO(vec_free) struct function_names functions = { 0 };
	size_t with_symbols = others->levels.count;

	if (!debug_info_is_shared(info, aliases.first->start))
		return NULL;
	TRY(debug_info_functions_at(info, aliases.first->start, NULL, &functions));
	if (functions.list.count * (size_t)(aliases.end - aliases.first) > MOST_COMPARISONS)
		return NULL;
	vec_for_each(name, &functions.list) {
		enum name_likeness likeness = LIKENESS_NONE;

		for (const struct table_symbol *alias = aliases.first;
		     alias < aliases.end && !likeness; alias++)
			TRY(function_likeness(alias->name, *name, &likeness));
		if (!likeness && (others->levels.count == with_symbols ||
				  !streq(vec_last(&others->levels)->function, *name)))
			TRY(vec_push(&others->levels, (struct source_line){ *name }));
	}
	return NULL;
}

struct error *folded_symbols_list(const struct folding_evidence *evidence,
				  const struct table_symbol *chosen, struct source_lines *others)
{
	const struct symbol_table *table;
	struct debug_info *info;

	if (!chosen || chosen->is_plt || !chosen->has_size)
		return NULL;
	TRY(user_symbols_table(evidence->symbols, SYMBOLS_CODE, &table));
	TRY(user_lines_get(evidence->lines, evidence->object, evidence->sources, &info));

	struct symbol_aliases aliases = aliases_of(table, chosen);
	const struct table_symbol *last_listed = chosen;
	bool may_be_folded = info || !has_reserved_name(aliases);

	for (const struct table_symbol *alias = aliases.first; may_be_folded && alias < aliases.end;
	     alias++) {
		bool is_other;

		TRY(names_another(alias, chosen, &is_other));
		if (is_other)
			TRY(names_another(alias, last_listed, &is_other));
		if (is_other && info)
			TRY(is_folded(info, alias, &is_other));
		if (!is_other)
			continue;
		TRY(vec_push(&others->levels, (struct source_line){ alias->name }));
		last_listed = alias;
	}
	return info ? list_without_symbols(info, aliases, others) : NULL;
}
