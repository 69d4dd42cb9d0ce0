#include "object/kernel/module/code.h"

#include "format/kernel/module_relocate.h"
#include "object/kernel/module/kept.h"
#include "object/kernel/symbols.h"
#include "object/names.h"

enum {
	MAX_DEPENDENCIES = 256
};

/* A symbol that the module takes from the kernel or another module. */
struct module_import {
	const char *name;
	struct runtime_addr address;
	unsigned definitions; /* the address counts only if there is exactly one */
};

struct module_linker {
	struct mapping mapping;
	const struct symbol_addresses *given; /* if set, nothing is imported */
	const struct elf_file *file;
	const struct module_layout *layout;
	struct elf_symbols symbols;
	struct table imports;
	const struct object *exporter; /* whose symbols are being visited */
	struct arena arena;
};

static void linker_free(struct module_linker *linker)
{
	table_free(&linker->imports);
	arena_free(&linker->arena);
}

static struct module_import *find_import(const struct module_linker *linker, const char *name)
{
	struct module_import *import;

	table_for_each_match(import, &linker->imports, hash_string(name))
		if (streq(import->name, name))
			break;
	return import;
}

static struct error *list_imports(struct module_linker *linker)
{
	for (size_t i = 1; i < linker->symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&linker->symbols, i);

		if (symbol.section != SHN_UNDEF || !is_kernel_name(symbol.name) ||
		    find_import(linker, symbol.name))
			continue;

		struct module_import *import =
			TRY_ALLOC(arena_new(&linker->arena, struct module_import));

		import->name = symbol.name;
		TRY(table_add(&linker->imports, hash_string(symbol.name), import));
	}
	return NULL;
}

static struct error *define_import(void *context, const struct symbol *symbol)
{
	const struct module_linker *linker = context;
	struct module_import *import = find_import(linker, symbol->name);
	struct runtime_addr address =
		offset_to_runtime(&linker->exporter->identity.mapping, symbol->offset);

	if (import && import->address.value != address.value) {
		import->address = address;
		import->definitions++;
	}
	return NULL;
}

static struct error *import_from(struct module_linker *linker, struct object *exporter)
{
	linker->exporter = exporter;
	return exporter ? object_each_symbol(exporter, define_import, linker) : NULL;
}

/* Returns the module of this name, or NULL unless the recording has exactly one load of it. */
static struct object *find_module(struct system *system, const char *name)
{
	struct object *found = NULL;

	LOCK(&system->catalog->lock);
	for (const struct recorded_load *load = recorded_load_called(&system->modules, name); load;
	     load = load->earlier_of_name) {
		if (module_is_init_code(&load->module->identity))
			continue;
		if (found)
			return NULL;
		found = load->module;
	}
	return found;
}

static struct error *resolve_imports(struct module_linker *linker, struct system *system)
{
	char *needed =
		TRY_ALLOC(arena_strdup(&linker->arena, module_info(linker->file, "depends")));
	struct kernel_sources *sources;

	TRY(list_imports(linker));
	TRY(kernel_sources_of(system, &sources));
	TRY(import_from(linker, sources->kernel));
	for (size_t i = 0; needed && i < MAX_DEPENDENCIES; i++)
		TRY(import_from(linker,
				find_module(system, module_name_of(strsep(&needed, ",")).text)));
	return NULL;
}

static struct runtime_addr address_in(const struct module_linker *linker, size_t section,
				      uint64_t offset)
{
	return offset_to_runtime(
		&linker->mapping,
		FILE_OFFSET(linker->layout->sections.items[section].offset.value + offset));
}

static bool find_target(const struct module_linker *linker, const struct elf_relocation *relocation,
			struct runtime_addr *target)
{
	if (relocation->symbol >= linker->symbols.count)
		return false;

	struct elf_symbol symbol = elf_symbol_at(&linker->symbols, relocation->symbol);

	if (linker->given) {
		*target = linker->given->list.items[relocation->symbol];
	} else if (symbol.section == SHN_UNDEF) {
		const struct module_import *import =
			is_kernel_name(symbol.name) ? find_import(linker, symbol.name) : NULL;

		if (!import || import->definitions != 1)
			return false;
		*target = import->address;
	} else {
		if (symbol.section >= linker->layout->sections.count ||
		    !linker->layout->sections.items[symbol.section].is_placed)
			return false;
		*target = address_in(linker, symbol.section, symbol.value);
	}
	target->value += (uint64_t)relocation->addend;
	return true;
}

static struct error *apply_table(const struct module_linker *linker,
				 const struct elf_section *table, struct module_code *code)
{
	const struct linked_section *section = &code->sections[table->header.sh_info];
	const struct elf_file *file = linker->file;

	for (size_t i = 0, count = elf_relocation_count(file, table); i < count; i++) {
		struct elf_relocation relocation = elf_relocation_at(file, table, i);
		size_t width = relocation_width(file->arch, relocation.type);
		struct runtime_addr at =
			address_in(linker, table->header.sh_info, relocation.offset);
		struct runtime_addr target;

		if (relocation.offset > section->size || width > section->size - relocation.offset)
			continue;

		bool has_target = find_target(linker, &relocation, &target);
		bool counts_from_end =
			file->arch == ARCH_X86_64 &&
			(relocation.type == R_X86_64_PC32 || relocation.type == R_X86_64_PLT32);

		if (!has_target || !relocation_apply(file->arch, relocation.type,
						     section->code + relocation.offset, at, target))
			memset(section->unlinked + relocation.offset, 1, width);
		if (has_target && linker->given && table->header.sh_type == SHT_RELA)
			TRY(vec_push(&code->relocations,
				     (struct code_relocation){ at.value, target.value,
							       counts_from_end }));
	}
	return NULL;
}

/* Copies the code sections. The budget stops overlapping sections from multiplying the work. */
static struct error *copy_code(const struct module_linker *linker, struct module_code *code)
{
	const struct elf_file *file = linker->file;
	size_t budget = file->image.size;

	code->sections = TRY_ALLOC(
		arena_array(&code->arena, file->sections.count + 1, sizeof(*code->sections)));
	for (size_t i = 0; i < file->sections.count; i++) {
		const struct placed_section *placed = &linker->layout->sections.items[i];
		struct bytes data = file->sections.items[i].data;
		struct linked_section *section = &code->sections[i];

		if (placed->region != REGION_CODE || !placed->is_placed || !data.size ||
		    data.size != placed->size || data.size > budget)
			continue;
		budget -= data.size;
		section->code = TRY_ALLOC(arena_copy(&code->arena, data.data, data.size));
		section->unlinked = TRY_ALLOC(arena_alloc(&code->arena, data.size));
		section->size = data.size;
	}
	return NULL;
}

static struct error *link_code(const struct module_linker *linker, struct module_code *code)
{
	const struct elf_file *file = linker->file;
	size_t budget = file->image.size;

	TRY(copy_code(linker, code));
	vec_for_each(table, &file->sections) {
		const GElf_Shdr *header = &table->header;

		if ((header->sh_type != SHT_RELA && header->sh_type != SHT_REL) ||
		    header->sh_info >= file->sections.count ||
		    !code->sections[header->sh_info].code || table->data.size > budget)
			continue;
		budget -= table->data.size;
		TRY(apply_table(linker, table, code));
	}
	return sort_by_key(code->relocations.items, code->relocations.count,
			   sizeof(struct code_relocation));
}

struct error *module_code_link(struct object *module, const struct elf_file *file,
			       const struct module_layout *layout, struct module_code *code)
{
	AUTO(linker_free)
	struct module_linker linker = {
		.mapping = module->identity.mapping,
		.file = file,
		.layout = layout,
		.symbols = elf_file_symbols(file, SHT_SYMTAB),
	};

	TRY(resolve_imports(&linker, module->system));
	return link_code(&linker, code);
}

struct error *module_code_link_apart(const struct elf_file *file,
				     const struct module_layout *layout,
				     const struct symbol_addresses *symbols,
				     struct module_code *code)
{
	struct module_linker linker = {
		.given = symbols,
		.file = file,
		.layout = layout,
		.symbols = elf_file_symbols(file, SHT_SYMTAB),
	};

	return link_code(&linker, code);
}

void module_code_free(struct module_code *code)
{
	vec_free(&code->relocations);
	arena_free(&code->arena);
}
