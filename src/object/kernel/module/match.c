/* Compares a module's file with a kallsyms: are they one build, and where did the sections go? */
#include "object/kernel/module/layout.h"
#include "object/kernel/symbols.h"

enum {
	/* Kernels before 6.1 cut names to this length. */
	SHORTEST_NAME_LIMIT = 127
};

/* Where the kallsyms puts one section. */
struct section_sighting {
	uint64_t address;
	bool is_seen, is_inconsistent;
};

struct listed_name {
	const struct kallsyms_entry *entry;
	bool is_shared; /* by several static symbols */
	bool is_in_file;
};

struct module_match {
	struct table names;
	struct section_sighting *sightings; /* by section number */
	bool file_has_more, code_is_inconsistent;
	struct arena arena;
};

static void match_free(struct module_match *match)
{
	table_free(&match->names);
	arena_free(&match->arena);
}

static bool may_be_cut(const char *name)
{
	return strnlen(name, SHORTEST_NAME_LIMIT) == SHORTEST_NAME_LIMIT;
}

static struct listed_name *find_name(const struct module_match *match, const char *wanted)
{
	struct listed_name *name;

	table_for_each_match(name, &match->names, hash_string(wanted))
		if (streq(name->entry->name, wanted))
			break;
	return name;
}

static struct error *index_names(struct module_match *match, const struct kallsyms_group *group)
{
	vec_for_each(entry, &group->entries) {
		struct listed_name *name = find_name(match, entry->name);

		if (name) {
			name->is_shared = true;
		} else if (!may_be_cut(entry->name)) {
			name = TRY_ALLOC(arena_new(&match->arena, struct listed_name));
			name->entry = entry;
			TRY(table_add(&match->names, hash_string(entry->name), name));
		}
	}
	return NULL;
}

static void sight(struct module_match *match, const struct elf_symbol *symbol,
		  enum module_region region)
{
	struct listed_name *name = find_name(match, symbol->name);
	struct section_sighting *sighting = &match->sightings[symbol->section];

	if (!name) {
		match->file_has_more |= region == REGION_CODE && symbol->type == STT_FUNC;
		return;
	}
	name->is_in_file = true;
	if (name->is_shared || region == REGION_NONE || symbol->type == STT_NOTYPE)
		return;

	uint64_t address = name->entry->address - symbol->value;

	sighting->is_inconsistent |= sighting->is_seen && sighting->address != address;
	match->code_is_inconsistent |= sighting->is_inconsistent && region == REGION_CODE;
	sighting->address = address;
	sighting->is_seen = true;
}

static bool kallsyms_has_more(const struct module_match *match)
{
	const struct listed_name *name;

	table_for_each(name, &match->names)
		if (!name->is_in_file && kallsyms_is_code(name->entry))
			return true;
	return false;
}

static bool is_sighted(const struct section_sighting *sighting)
{
	return sighting->is_seen && !sighting->is_inconsistent;
}

/*
 * Sections without symbols, such as strings, move with their region, provided that all the sighted
 * ones did. `shift` is from the computed offsets to the kallsyms's addresses.
 */
static bool find_shift(const struct module_layout *layout, const struct module_match *match,
		       enum module_region region, uint64_t *shift)
{
	bool is_found = false;

	for (size_t i = 0; i < layout->sections.count; i++) {
		const struct placed_section *section = &layout->sections.items[i];
		uint64_t own = match->sightings[i].address - section->offset.value;

		if (section->region != region || !is_sighted(&match->sightings[i]))
			continue;
		if (is_found && own != *shift)
			return false;
		*shift = own;
		is_found = true;
	}
	return is_found;
}

static void move_region(struct module_layout *layout, const struct module_match *match,
			const struct kallsyms_source *kallsyms, enum module_region region)
{
	uint64_t shift = 0;
	bool moves_whole = region != REGION_CODE && find_shift(layout, match, region, &shift);

	for (size_t i = 0; i < layout->sections.count; i++) {
		struct placed_section *section = &layout->sections.items[i];
		uint64_t address =
			moves_whole ? section->offset.value + shift : match->sightings[i].address;

		if (section->region != region || !(moves_whole || is_sighted(&match->sightings[i])))
			continue;
		section->offset = link_to_offset(&kallsyms->placement, LINK_ADDR(address));
		section->is_placed = true;
	}
}

struct error *module_layout_follow(struct module_layout *layout, const struct elf_file *file,
				   const struct kallsyms_source *kallsyms)
{
	struct elf_symbols symbols = elf_file_symbols(file, SHT_SYMTAB);
	AUTO(match_free) struct module_match match = { 0 };

	match.sightings = TRY_ALLOC(arena_array(&match.arena, layout->sections.count + 1,
						sizeof(struct section_sighting)));
	TRY(index_names(&match, kallsyms->group));
	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);

		if (elf_symbol_is_loaded(file, &symbol) && !may_be_cut(symbol.name))
			sight(&match, &symbol, layout->sections.items[symbol.section].region);
	}
	/* Stripping explains extra functions on one side, but not on both. */
	layout->disagrees =
		match.code_is_inconsistent || (match.file_has_more && kallsyms_has_more(&match));
	if (layout->disagrees)
		return NULL;
	/* In another load, only the code keeps its distance from the start. */
	for (enum module_region region = 0; region < REGION_COUNT; region++)
		if (region == REGION_CODE || kallsyms->is_in_place)
			move_region(layout, &match, kallsyms, region);
	return NULL;
}
