#include "format/elf/plt.h"

#include <inttypes.h>

#include "base/sort.h"
#include "format/elf/plt_stub.h"

#define LONGEST_SLOT_NAME 1024 /* names are copied, and any number of slots may share one */

static const char *const relocation_sections[] = { ".rela.plt", ".rela.dyn", ".rela.iplt",
						   ".rel.plt",	".rel.dyn",  ".rel.iplt" };

struct located_stub {
	struct link_addr start;
	struct plt_stub stub;
};

struct plt_reader {
	const struct elf_file *program;
	const struct plt_format *format;
	struct elf_symbols imports;
	const struct elf_section *lazy_relocations, *got, *got_plt;
	VEC(struct elf_relocation) slots; /* by address */
	VEC(struct located_stub) stubs;
	uint64_t got_address; /* what %ebx holds on i386 */
};

static void plt_free(struct plt_reader *plt)
{
	vec_free(&plt->slots);
	vec_free(&plt->stubs);
}

struct plt_sections plt_sections_of(const struct elf_file *program)
{
	static const char *const names[PLT_SECTION_KINDS] = { ".plt", ".plt.sec", ".plt.got",
							      ".plt.bnd", ".iplt" };
	struct plt_sections found = { 0 };

	for (size_t i = 0; i < PLT_SECTION_KINDS; i++) {
		const struct elf_section *section = elf_file_section(program, names[i]);

		if (section)
			found.list[found.count++] = section;
	}
	return found;
}

const struct elf_section *plt_section_at(const struct plt_sections *sections,
					 struct link_addr address)
{
	for (size_t i = 0; i < sections->count; i++) {
		const struct elf_section *section = sections->list[i];

		if (address.value - section->header.sh_addr < section->data.size)
			return section;
	}
	return NULL;
}

bool plt_sections_overlap(const struct plt_sections *sections, struct link_addr first,
			  struct link_addr last)
{
	for (size_t i = 0; i < sections->count; i++)
		if (sections->list[i]->header.sh_addr - first.value <= last.value - first.value)
			return true;
	return plt_section_at(sections, first);
}

static struct error *gather_slots(struct plt_reader *plt, const struct elf_section *section)
{
	size_t count = section ? elf_relocation_count(plt->program, section) : 0;

	for (size_t i = 0; i < count; i++) {
		struct elf_relocation slot = elf_relocation_at(plt->program, section, i);

		if (slot.type == plt->format->jump_slot || slot.type == plt->format->global_data ||
		    slot.type == plt->format->indirect)
			TRY(vec_push(&plt->slots, slot));
	}
	return NULL;
}

static struct error *gather_stubs(struct plt_reader *plt, const struct elf_section *section)
{
	struct bytes code = section->data;
	uint64_t previous_slot = 0;

	for (size_t at = 0; at < code.size; at += plt->format->alignment) {
		struct link_addr start = LINK_ADDR(section->header.sh_addr + at);
		struct plt_stub stub = plt->format->decode(
			(struct bytes){ code.data + at, code.size - at }, start);

		/* A stub decodes again just after its landing pad; skip that duplicate. */
		if (stub.kind == PLT_NO_STUB ||
		    (stub.kind == PLT_SLOT && stub.target == previous_slot))
			continue;
		previous_slot = stub.target;
		stub.size = MIN(stub.size, code.size - at);
		if (plt->stubs.count) {
			struct located_stub *last = vec_last(&plt->stubs);

			last->stub.size = MIN(last->stub.size, start.value - last->start.value);
		}
		TRY(vec_push(&plt->stubs, (struct located_stub){ start, stub }));
	}
	return NULL;
}

static const struct elf_relocation *slot_at(const struct plt_reader *plt, uint64_t address)
{
	size_t before = count_keys_up_to(plt->slots.items, plt->slots.count,
					 vec_item_size(&plt->slots), address);

	return before && plt->slots.items[before - 1].offset == address
		       ? &plt->slots.items[before - 1]
		       : NULL;
}

static const struct elf_relocation *lazy_slot(const struct plt_reader *plt, uint64_t index)
{
	const struct elf_section *section = plt->lazy_relocations;

	if (!section || index >= elf_relocation_count(plt->program, section))
		return NULL;
	return slot_at(plt, elf_relocation_at(plt->program, section, index).offset);
}

static const struct elf_relocation *slot_of(const struct plt_reader *plt,
					    const struct plt_stub *stub)
{
	switch (stub->kind) {
	case PLT_GOT_OFFSET:
		return slot_at(plt, (uint32_t)(plt->got_address + stub->target));
	case PLT_RELOCATION_INDEX:
		return lazy_slot(plt, stub->target);
	case PLT_RELOCATION_OFFSET:
		return lazy_slot(plt, stub->target / sizeof(Elf32_Rel));
	case PLT_SLOT:
	case PLT_NO_STUB:
		break;
	}
	return slot_at(plt, stub->target);
}

/* Tries `got` as the base of i386 stubs, and returns how many of them then reach a slot. */
static size_t count_from(struct plt_reader *plt, const struct elf_section *got)
{
	size_t reached = 0;

	if (!got)
		return 0;
	plt->got_address = got->header.sh_addr;
	vec_for_each(each, &plt->stubs)
		reached += each->stub.kind == PLT_GOT_OFFSET && slot_of(plt, &each->stub);
	return reached;
}

/* Chooses the base of i386 stubs: mold uses .got, and other linkers .got.plt if there is one. */
static void locate_got(struct plt_reader *plt)
{
	size_t from_got = count_from(plt, plt->got);

	if (count_from(plt, plt->got_plt) < from_got)
		plt->got_address = plt->got->header.sh_addr;
}

/* Returns the word that the file has in a GOT slot, or 0 if the slot is not in `got`. */
static uint64_t initial_value(const struct plt_reader *plt, const struct elf_section *got,
			      uint64_t slot)
{
	if (!got)
		return 0;

	struct cursor words = elf_cursor(plt->program, got->data);

	cursor_take(&words, slot - got->header.sh_addr);
	return elf_read_word(plt->program, &words);
}

/* Names an IFUNC's slot after its resolver function, since its relocation has no symbol. */
static const char *name_resolver(const struct plt_reader *plt, const struct elf_relocation *slot,
				 const struct symbol_table *functions, struct arena *names)
{
	uint64_t resolver = (uint64_t)slot->addend
				    ?: initial_value(plt, plt->got_plt, slot->offset)
				    ?: initial_value(plt, plt->got, slot->offset);
	const struct table_symbol *symbol = symbol_table_find(functions, LINK_ADDR(resolver));

	/* A symbol version is left out, as it is in the names of other stubs. */
	if (symbol && symbol->start.value == resolver)
		return arena_string(names, symbol->name, strcspn(symbol->name, "@"));
	return arena_printf(names, "*ABS*+%#" PRIx64, resolver);
}

static struct error *name_stubs(const struct plt_reader *plt, const struct symbol_table *functions,
				struct arena *names, struct symbol_table *table)
{
	vec_for_each(each, &plt->stubs) {
		const struct elf_relocation *slot = slot_of(plt, &each->stub);
		struct table_symbol symbol = {
			.start = each->start,
			.size = each->stub.size,
			.has_size = true,
			.is_plt = true,
		};

		if (!slot)
			continue;
		symbol.name = slot->type == plt->format->indirect
				      ? TRY_ALLOC(name_resolver(plt, slot, functions, names))
				      : elf_symbol_at(&plt->imports, slot->symbol).name;
		if (*symbol.name)
			TRY(symbol_table_add(table, symbol));
	}
	return NULL;
}

/* Gives the section's name to the code before the first stub, which calls the dynamic linker. */
static struct error *name_header(const struct elf_section *section, struct symbol_table *table)
{
	if (!section)
		return NULL;
	return symbol_table_add(table,
				(struct table_symbol){ .start = LINK_ADDR(section->header.sh_addr),
						       .size = section->data.size,
						       .name = section->name });
}

static struct error *plt_open(const struct elf_file *program, struct plt_reader *plt)
{
	*plt = (struct plt_reader){
		.program = program,
		.format = plt_format_of(program->arch),
		.imports = elf_file_symbols(program, SHT_DYNSYM),
		.lazy_relocations = elf_file_section(program, ".rela.plt")
					    ?: elf_file_section(program, ".rel.plt"),
		.got = elf_file_section(program, ".got"),
		.got_plt = elf_file_section(program, ".got.plt"),
	};
	for (size_t i = 0; plt->format && i < ARRAY_SIZE(relocation_sections); i++)
		TRY(gather_slots(plt, elf_file_section(program, relocation_sections[i])));
	return sort_by_key(plt->slots.items, plt->slots.count, vec_item_size(&plt->slots));
}

static bool section_holds(const struct elf_section *section, uint64_t address)
{
	return section && address - section->header.sh_addr < section->header.sh_size;
}

struct error *got_add_symbols(const struct elf_file *program, struct arena *names,
			      struct symbol_table *table)
{
	AUTO(plt_free) struct plt_reader plt = { 0 };

	TRY(plt_open(program, &plt));
	vec_for_each(slot, &plt.slots) {
		const char *name = elf_symbol_at(&plt.imports, slot->symbol).name;
		struct table_symbol symbol = {
			.start = LINK_ADDR(slot->offset),
			.size = elf_word_size(program),
			.has_size = true,
			.is_data = true,
		};

		if (!*name || !(section_holds(plt.got, slot->offset) ||
				section_holds(plt.got_plt, slot->offset)))
			continue;
		symbol.name = TRY_ALLOC(arena_printf(names, "%.*s@got", LONGEST_SLOT_NAME, name));
		TRY(symbol_table_add(table, symbol));
	}
	return NULL;
}

struct error *plt_read(const struct elf_file *program, const struct symbol_table *functions,
		       struct arena *names, struct symbol_table *stubs)
{
	struct plt_sections sections = plt_sections_of(program);
	AUTO(plt_free) struct plt_reader plt = { 0 };

	TRY(plt_open(program, &plt));
	if (!plt.format)
		return NULL;
	for (size_t i = 0; i < sections.count; i++)
		TRY(gather_stubs(&plt, sections.list[i]));
	locate_got(&plt);
	TRY(name_stubs(&plt, functions, names, stubs));
	TRY(name_header(elf_file_section(program, ".plt"), stubs));
	return symbol_table_finish(stubs);
}
