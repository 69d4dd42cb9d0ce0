/*
 * The object of one load of a module. It lies where the recording says, and every source gives its
 * symbols relative to that start. Its link addresses are its offsets, which for .text are also
 * objdump's.
 */
#include "object/accesses.h"
#include "object/kernel/btf.h"
#include "object/kernel/live_code.h"
#include "object/kernel/module/apart.h"
#include "object/kernel/module/file.h"
#include "object/kernel/module/kept.h"
#include "object/kernel/root.h"
#include "object/kernel/symbols.h"
#include "object/shared_dwarf.h"
#include "object/shared_files.h"

/* A file chosen for one need. */
struct module_image {
	const struct elf_file *file; /* NULL if there is none */
	const struct module_layout *layout;
};

struct module_object {
	struct file_search search;

	struct once symbols_once;
	struct kernel_symbols symbols;
	struct module_image symbols_image;
	uint64_t code_size; /* as far as the symbols tell; 0 if unknown */

	struct once lines_once;
	struct module_image lines_image;
	struct shared_dwarf dwarf;

	struct once code_once;
	struct module_image code_image;
	struct module_code code;
	const char *code_path;
	struct live_code live;

	struct once apart_once;
	struct module_apart apart;
	struct shared_btf btf;
};

static struct error *find_image(struct object *object, enum need need, enum search_effort effort,
				struct module_image *image)
{
	struct module_object *module = object->state;
	struct file_search *search = &module->search;
	const struct kernel_candidate *found;
	const struct kallsyms_source *kallsyms = NULL;

	TRY(file_search_find(search, object, &module_search_ops, need, effort, &found));
	if (!found)
		return NULL;
	kernel_candidate_note_use(object, found, need);
	image->file = found->file;
	if (!module_is_init_code(&object->identity))
		TRY(kallsyms_source_find(object, &search->kallsyms_search, EFFORT_USUAL,
					 &kallsyms));
	if (kallsyms && build_ids_differ(&kallsyms->build_id, &image->file->build_id))
		kallsyms = NULL;
	return module_layout_for(object, image->file, search->sources->release, kallsyms,
				 &image->layout);
}

/* Adds a table that the loader fills, such as a PLT, under its section's name. */
static struct error *add_loader_table(struct symbol_table *table, const struct elf_section *section,
				      const struct placed_section *placed)
{
	return symbol_table_add(table,
				(struct table_symbol){ .start = LINK_ADDR(placed->offset.value),
						       .size = placed->size,
						       .name = section->name,
						       .binding = BINDING_WEAK });
}

static struct error *load_file_symbols(void *value, const void *context)
{
	struct symbol_table *table = &((struct shared_symbols *)value)->table;
	const struct module_image *image = context;
	const struct elf_file *file = image->file;
	struct elf_symbols symbols = elf_file_symbols(file, SHT_SYMTAB);

	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);

		if (!elf_symbol_is_loaded(file, &symbol))
			continue;

		const struct placed_section *placed =
			&image->layout->sections.items[symbol.section];

		if (placed->is_placed)
			TRY(kernel_symbols_add_elf(table, &symbol,
						   &file->sections.items[symbol.section],
						   LINK_ADDR(placed->offset.value), symbol.value));
	}
	for (size_t i = 0; i < file->sections.count; i++) {
		const struct placed_section *placed = &image->layout->sections.items[i];

		if (placed->region == REGION_CODE && placed->is_placed &&
		    placed->size > file->sections.items[i].header.sh_size)
			TRY(add_loader_table(table, &file->sections.items[i], placed));
	}
	return symbol_table_finish(table);
}

static struct error *use_file(struct object *object, const struct module_image *image)
{
	static const struct store_kind kind = SHARED_SYMBOLS_KIND(load_file_symbols);
	struct store_key key = { &kind, { image->file, image->layout } };
	struct module_object *module = object->state;
	const struct shared_symbols *shared;

	TRY(store_get(object_lease(object), &key, image, &shared));
	module->symbols.table = &shared->table;
	vec_for_each(placed, &image->layout->sections)
		if (placed->region == REGION_CODE && placed->is_placed)
			module->code_size =
				MAX(module->code_size, placed->offset.value + placed->size);
	return NULL;
}

/* Whether everything that the kallsyms lists lies within the module's size from its start. */
static bool is_in_one_piece(const struct object *object, const struct kallsyms_source *kallsyms)
{
	const struct module_object *module = object->state;

	return modules_are_contiguous(module->search.sources->release) &&
	       vec_last(&kallsyms->group->entries)->address - kallsyms->placement.start.value <=
		       object->identity.mapping.size;
}

/* Returns 0 for a module without per-CPU variables. They lie below or above all else of it. */
static uint64_t lowest_per_cpu(const struct kallsyms_group *group)
{
	const struct kallsyms_entry *entries = group->entries.items;
	size_t first = group->entries.count;

	if (first && kallsyms_is_per_cpu(entries))
		return entries->address;
	while (first && kallsyms_is_per_cpu(&entries[first - 1]))
		first--;
	return first < group->entries.count ? entries[first].address : 0;
}

static void use_kallsyms(struct object *object, const struct kallsyms_source *kallsyms)
{
	struct module_object *module = object->state;
	const struct kallsyms_group *group = kallsyms->group;
	struct file_offset last_code =
		link_to_offset(&kallsyms->placement, LINK_ADDR(group->last_code));
	struct symbol last = { 0 };
	bool is_whole = is_in_one_piece(object, kallsyms);
	struct group_bounds bounds = {
		.end = UINT64_MAX,
		.per_cpu_end = kallsyms->is_in_place ? UINT64_MAX : 0,
		.with_data = is_whole || kallsyms->is_in_place,
		.code_ends_at_data = is_whole,
	};

	uint64_t own_per_cpu = lowest_per_cpu(group);

	vec_for_each(other, &kallsyms->snapshot->kallsyms->parsed.modules) {
		if ((*other)->first_code > group->last_code)
			bounds.end = MIN(bounds.end, (*other)->first_code);
		if (lowest_per_cpu(*other) > own_per_cpu)
			bounds.per_cpu_end = MIN(bounds.per_cpu_end, lowest_per_cpu(*other));
	}
	kallsyms_source_note_use(object, kallsyms);
	module->symbols = (struct kernel_symbols){ kallsyms->placement, group, bounds };
	kernel_symbols_find(&module->symbols, last_code, false, &last);
	module->code_size = last_code.value + last.size;
}

/* A file is preferred to a kallsyms, since it knows where the last function ends. */
static struct error *load_symbols(void *context)
{
	struct object *object = context;
	struct module_object *module = object->state;
	const struct kallsyms_source *kallsyms = NULL;

	for (enum search_effort effort = EFFORT_USUAL; effort <= EFFORT_LAST_RESORT; effort++) {
		TRY(find_image(object, NEED_SYMBOLS, effort, &module->symbols_image));
		if (module->symbols_image.file)
			return use_file(object, &module->symbols_image);
		TRY(file_search_kallsyms(&module->search, effort, &kallsyms));
		if (kallsyms) {
			use_kallsyms(object, kallsyms);
			break;
		}
	}
	return NULL;
}

static struct error *need_symbols(struct object *object)
{
	return once_run(&((struct module_object *)object->state)->symbols_once, load_symbols,
			object);
}

static struct error *load_lines(void *context)
{
	struct object *object = context;
	struct module_object *module = object->state;
	struct module_image *image = &module->lines_image;
	AUTO(vec_free) struct section_addresses addresses = { 0 };

	TRY(find_image(object, NEED_LINES, EFFORT_LAST_RESORT, image));
	if (!image->file)
		return NULL;
	TRY(module_apart_addresses(image->file, image->layout, &addresses));

	struct dwarf_request request = { image->file, addresses.list.items,
					 object->system->file_root };

	return error_tolerate(shared_dwarf_get(object->system->catalog, &request, &module->dwarf));
}

struct error *module_object_dwarf(struct object *object, struct debug_info **info)
{
	struct module_object *module = object->state;

	TRY(once_run(&module->lines_once, load_lines, object));
	*info = module->dwarf.info;
	return NULL;
}

static struct error *load_code(void *context)
{
	struct object *object = context;
	struct module_object *module = object->state;
	struct module_image *image = &module->code_image;

	TRY(find_image(object, NEED_CODE, EFFORT_LAST_RESORT, image));
	if (!image->file)
		return NULL;
	module->code_path = TRY_ALLOC(arena_strdup_safe(&module->code.arena, image->file->path));
	return module_code_link(object, image->file, image->layout, &module->code);
}

/* Past its code, a module's map may span memory that is not the module's. */
static struct error *symbol_at(struct object *object, struct place place, struct symbol *symbol)
{
	const struct module_object *module = object->state;

	TRY(need_symbols(object));
	kernel_symbols_find(&module->symbols, place.offset, false, symbol);
	if (symbol->name || !module->code_size || place.offset.value < module->code_size)
		return NULL;
	return unrecorded_code_at(object, place.offset, symbol);
}

static struct error *has_one_symbol(struct object *object, struct file_offset first,
				    struct file_offset last, bool *answer)
{
	TRY(need_symbols(object));
	*answer = kernel_symbols_are_uniform(&((struct module_object *)object->state)->symbols,
					     first, last);
	return NULL;
}

static struct error *data_symbol_at(struct object *object, struct place place,
				    struct symbol *symbol)
{
	TRY(need_symbols(object));
	kernel_symbols_find(&((struct module_object *)object->state)->symbols, place.offset, true,
			    symbol);
	return NULL;
}

static struct error *each_symbol(struct object *object, symbol_visitor *visit, void *context)
{
	TRY(need_symbols(object));
	return kernel_symbols_each(&((struct module_object *)object->state)->symbols, visit,
				   context);
}

static struct error *segment_at(struct object *object, struct file_offset offset,
				struct segment *segment)
{
	const struct mapping *mapping = &object->identity.mapping;

	if (offset.value - mapping->offset.value < mapping->size)
		*segment = (struct segment){ mapping->offset, LINK_ADDR(mapping->offset.value),
					     mapping->size };
	return NULL;
}

static struct error *segment_of(struct object *object, struct link_addr address,
				struct segment *segment)
{
	return segment_at(object, FILE_OFFSET(address.value), segment);
}

static struct error *lines_at(struct object *object, struct place place, struct source_lines *lines)
{
	struct module_object *module = object->state;

	TRY(once_run(&module->lines_once, load_lines, object));
	if (!module->dwarf.info || !module_layout_code_at(module->lines_image.layout, place.offset))
		return NULL;
	return shared_dwarf_lines_at(&module->dwarf, LINK_ADDR(place.offset.value), lines);
}

/* Reads kcore only up to the end of the code. Init code lies beyond, and has been freed. */
static struct error *read_live(struct object *object, const struct code_request *request,
			       struct code_read *result)
{
	struct module_object *module = object->state;
	uint64_t at = request->place.offset.value, end = object->identity.mapping.size;

	TRY(need_symbols(object));
	if (module->code_size)
		end = MIN(end, module->code_size);
	return at < end ? live_code_read(object, &module->live, request, end - at, result) : NULL;
}

static struct error *read_file(struct object *object, const struct code_request *request,
			       struct code_read *result)
{
	struct module_object *module = object->state;
	const struct module_image *image = &module->code_image;

	TRY(once_run(&module->code_once, load_code, object));

	size_t number =
		image->file ? module_layout_code_at(image->layout, request->place.offset) : 0;

	if (!number || !module->code.sections[number].code)
		return NULL;

	const struct linked_section *section = &module->code.sections[number];
	size_t at = (size_t)(request->place.offset.value -
			     image->layout->sections.items[number].offset.value);

	*result = (struct code_read){
		.size = MIN(request->size, section->size - at),
		.source = CODE_FILE,
		.path = module->code_path,
		.arch = image->file->arch,
		.section = image->file->sections.items[number].name,
		.section_offset = at,
	};
	memcpy(request->buffer, section->code + at, result->size);
	if (request->relocated)
		memcpy(request->relocated, section->unlinked + at, result->size);
	return NULL;
}

static struct error *read_code(struct object *object, const struct code_request *request,
			       struct code_read *result)
{
	return read_live_or_file(object, request, read_live, read_file, result);
}

static struct error *load_apart(void *context)
{
	struct object *object = context;
	struct module_object *module = object->state;
	const struct module_image *image = &module->code_image;

	TRY(once_run(&module->code_once, load_code, object));
	return image->file ? module_apart_link(&module->apart, image->file, image->layout) : NULL;
}

static struct error *need_apart(struct object *object)
{
	return once_run(&((struct module_object *)object->state)->apart_once, load_apart, object);
}

static struct error *patch_at(struct object *object, struct place place, struct patch_site *site)
{
	TRY(need_apart(object));
	*site = patch_site_at(&((struct module_object *)object->state)->apart.patches,
			      LINK_ADDR(place.offset.value));
	return NULL;
}

static struct error *reference_at(struct object *object, struct place place, size_t size,
				  struct reference *reference)
{
	TRY(need_apart(object));
	module_apart_reference(&((struct module_object *)object->state)->apart, place.offset, size,
			       reference);
	return NULL;
}

static struct error *accesses_in(struct object *object, const struct symbol *function,
				 struct arena *arena, struct function_accesses *accesses)
{
	struct module_object *module = object->state;
	struct object_types types = { 0 };

	TRY(once_run(&module->lines_once, load_lines, object));
	TRY(need_apart(object));
	types.dwarf = module->dwarf.info;
	if (!types.dwarf)
		TRY(shared_btf_get(&module->btf, object, module->code_image.file, &types.btf));
	if (!module->code_image.file)
		return follow_in_object(object, types, function, arena, accesses);

	struct apart_image view = module_apart_image(&module->apart, types.btf);

	return follow_in_image(
		object, types, &view.image,
		(struct global_symbol){ function->name, function->offset.value, function->size },
		arena, accesses);
}

static void destroy(struct object *object)
{
	struct module_object *module = object->state;

	module_code_free(&module->code);
	module_apart_free(&module->apart);
	shared_btf_free(&module->btf);
	file_search_free(&module->search);
}

const struct object_ops module_object_ops = {
	.state_size = sizeof(struct module_object),
	.destroy = destroy,
	.segment_at = segment_at,
	.segment_of = segment_of,
	.symbol_at = symbol_at,
	.has_one_symbol = has_one_symbol,
	.data_symbol_at = data_symbol_at,
	.each_symbol = each_symbol,
	.lines_at = lines_at,
	.read_code = read_code,
	.patch_at = patch_at,
	.reference_at = reference_at,
	.accesses_in = accesses_in,
};
