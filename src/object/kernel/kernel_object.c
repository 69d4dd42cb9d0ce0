/*
 * The core kernel's object: names from vmlinux or kallsyms, lines from vmlinux, and code from
 * vmlinux or kcore.
 */
#include <endian.h>

#include "format/kernel/per_cpu.h"
#include "object/accesses.h"
#include "object/kernel/btf.h"
#include "object/kernel/live_code.h"
#include "object/kernel/symbols.h"
#include "object/kernel/vmlinux.h"
#include "object/shared_dwarf.h"
#include "object/shared_files.h"

/* A vmlinux chosen for one need. */
struct vmlinux_image {
	const struct elf_file *file; /* NULL if there is none */
	struct segment placement;
	const char *shown;
};

struct kernel_object {
	struct file_search search;

	struct once symbols_once;
	struct vmlinux_image symbols_image;
	const struct kallsyms_source *kallsyms_source; /* NULL if a vmlinux has the symbols */
	struct kernel_landmarks marks;
	struct kernel_symbols functions;

	/* Most symbols are variables, and few runs want them. */
	struct once all_symbols_once;
	struct kernel_symbols all_symbols;

	struct once per_cpu_once;
	const struct shared_symbols *per_cpu;

	struct once lines_once;
	struct vmlinux_image lines_image;
	struct shared_dwarf dwarf;

	struct once code_once;
	struct vmlinux_image code_image;
	struct arena code_arena;
	struct live_code live;

	struct once patches_once;
	const struct patch_sites *patches;
	struct shared_btf btf;
};

static struct error *find_image(struct object *object, enum need need, enum search_effort effort,
				struct vmlinux_image *image)
{
	struct kernel_object *kernel = object->state;
	const struct kernel_candidate *found;

	TRY(file_search_find(&kernel->search, object, &vmlinux_search_ops, need, effort, &found));
	if (!found)
		return NULL;
	image->file = found->file;
	kernel_candidate_note_use(object, found, need);
	return vmlinux_placement(object, image->file, &image->placement);
}

/* Whether to try kallsyms first. Mapping a vmlinux is cheaper than reading /proc/kallsyms. */
static bool prefers_kallsyms(const struct object *object)
{
	const struct system *system = object->system;

	if (system->named.kallsyms || system->named.vmlinux)
		return system->named.kallsyms;
	return system->kcore_directory || !recorded_build_id(object);
}

static struct error *choose_symbols(struct object *object, enum search_effort effort)
{
	struct kernel_object *kernel = object->state;
	struct kallsyms_source_search *kallsyms_search = &kernel->search.kallsyms_search;

	if (prefers_kallsyms(object))
		TRY(kallsyms_source_find(object, kallsyms_search, effort,
					 &kernel->kallsyms_source));
	if (kernel->kallsyms_source)
		return NULL;
	TRY(find_image(object, NEED_SYMBOLS, effort, &kernel->symbols_image));
	return kernel->symbols_image.file ? NULL
					  : kallsyms_source_find(object, kallsyms_search, effort,
								 &kernel->kallsyms_source);
}

struct vmlinux_table_request {
	const struct elf_file *vmlinux;
	bool with_data;
};

static struct error *load_vmlinux_table(void *value, const void *context)
{
	const struct vmlinux_table_request *request = context;
	struct symbol_table *table = &((struct shared_symbols *)value)->table;

	TRY(kernel_symbols_add_vmlinux(table, request->vmlinux, request->with_data));
	return symbol_table_finish(table);
}

static struct error *get_vmlinux_table(struct object *object, struct vmlinux_table_request request,
				       const struct symbol_table **table)
{
	static const struct store_kind kind = SHARED_SYMBOLS_KIND(load_vmlinux_table);
	struct store_key key = { &kind, { request.vmlinux } };
	const struct shared_symbols *shared;

	store_key_add_number(&key, request.with_data);
	TRY(store_get(object_lease(object), &key, &request, &shared));
	*table = &shared->table;
	return NULL;
}

static struct error *fill_symbols(struct object *object, struct kernel_symbols *symbols,
				  bool with_data)
{
	const struct kernel_object *kernel = object->state;
	const struct elf_file *vmlinux = kernel->symbols_image.file;

	if (kernel->kallsyms_source) {
		symbols->placement = kernel->kallsyms_source->placement;
		symbols->group = kernel->kallsyms_source->group;
		symbols->bounds = (struct group_bounds){
			.start = landmarks_start(&kernel->marks),
			.end = kernel->marks.end ?: UINT64_MAX,
			.with_data = with_data,
			.code_ends_at_data = true,
		};
	} else if (vmlinux) {
		symbols->placement = kernel->symbols_image.placement;
		TRY(get_vmlinux_table(object, (struct vmlinux_table_request){ vmlinux, with_data },
				      &symbols->table));
	}
	return NULL;
}

static struct error *load_symbols(void *context)
{
	struct object *object = context;
	struct kernel_object *kernel = object->state;

	TRY(choose_symbols(object, EFFORT_USUAL));
	if (!kernel->kallsyms_source && !kernel->symbols_image.file)
		TRY(choose_symbols(object, EFFORT_LAST_RESORT));
	if (kernel->kallsyms_source) {
		kallsyms_source_note_use(object, kernel->kallsyms_source);
		kernel->marks = kernel->kallsyms_source->snapshot->kallsyms->parsed.landmarks;
	} else if (kernel->symbols_image.file) {
		TRY(shared_landmarks(object_lease(object), kernel->symbols_image.file,
				     &kernel->marks));
	}
	return fill_symbols(object, &kernel->functions, false);
}

static struct error *need_symbols(struct object *object)
{
	return once_run(&((struct kernel_object *)object->state)->symbols_once, load_symbols,
			object);
}

static struct error *load_all_symbols(void *context)
{
	struct object *object = context;
	struct kernel_object *kernel = object->state;

	TRY(need_symbols(object));
	return fill_symbols(object, &kernel->all_symbols, true);
}

static struct error *load_lines(void *context)
{
	struct object *object = context;
	struct kernel_object *kernel = object->state;

	TRY(find_image(object, NEED_LINES, EFFORT_LAST_RESORT, &kernel->lines_image));
	if (!kernel->lines_image.file)
		return NULL;

	struct dwarf_request request = { kernel->lines_image.file,
					 .root = object->system->file_root };

	return error_tolerate(shared_dwarf_get(object->system->catalog, &request, &kernel->dwarf));
}

static struct error *load_code(void *context)
{
	struct object *object = context;
	struct kernel_object *kernel = object->state;
	struct vmlinux_image *image = &kernel->code_image;

	TRY(find_image(object, NEED_CODE, EFFORT_LAST_RESORT, image));
	if (image->file)
		image->shown = TRY_ALLOC(arena_strdup_safe(&kernel->code_arena, image->file->path));
	return NULL;
}

static struct error *symbol_at(struct object *object, struct place place, struct symbol *symbol)
{
	const struct kernel_object *kernel = object->state;

	TRY(need_symbols(object));
	kernel_symbols_find(&kernel->functions, place.offset, false, symbol);
	return symbol->name ? NULL : unrecorded_code_at(object, place.offset, symbol);
}

static struct error *has_one_symbol(struct object *object, struct file_offset first,
				    struct file_offset last, bool *answer)
{
	TRY(need_symbols(object));
	*answer = kernel_symbols_are_uniform(&((struct kernel_object *)object->state)->functions,
					     first, last);
	return NULL;
}

static struct error *data_symbol_at(struct object *object, struct place place,
				    struct symbol *symbol)
{
	struct kernel_object *kernel = object->state;

	TRY(symbol_at(object, place, symbol));
	if (symbol->name)
		return NULL;
	TRY(once_run(&kernel->all_symbols_once, load_all_symbols, object));
	kernel_symbols_find(&kernel->all_symbols, place.offset, true, symbol);
	return NULL;
}

static struct error *load_per_cpu(void *value, const void *context)
{
	const struct store_key *key = context;
	const struct shared_kallsyms *kallsyms = key->inputs[0];
	const struct elf_file *vmlinux = key->inputs[1];
	struct symbol_table *table = &((struct shared_symbols *)value)->table;

	if (kallsyms)
		TRY(per_cpu_add_listed(table, &kallsyms->parsed.core));
	else if (vmlinux)
		TRY(per_cpu_add_vmlinux(table, vmlinux));
	return symbol_table_finish(table);
}

static struct error *get_per_cpu(void *context)
{
	static const struct store_kind kind = SHARED_SYMBOLS_KIND(load_per_cpu);
	struct object *object = context;
	struct kernel_object *kernel = object->state;
	struct store_key key = {
		&kind,
		{ kernel->kallsyms_source ? kernel->kallsyms_source->snapshot->kallsyms : NULL,
		  kernel->symbols_image.file }
	};

	return store_get(object_lease(object), &key, &key, &kernel->per_cpu);
}

static struct error *per_cpu_symbol_at(struct object *object, uint64_t offset,
				       struct symbol *symbol)
{
	struct kernel_object *kernel = object->state;

	TRY(need_symbols(object));
	TRY(once_run(&kernel->per_cpu_once, get_per_cpu, object));

	const struct table_symbol *found =
		symbol_table_find(&kernel->per_cpu->table, LINK_ADDR(offset));

	if (found)
		*symbol = (struct symbol){ found->name, FILE_OFFSET(found->start.value),
					   found->size };
	return NULL;
}

static struct error *each_symbol(struct object *object, symbol_visitor *visit, void *context)
{
	struct kernel_object *kernel = object->state;

	TRY(once_run(&kernel->all_symbols_once, load_all_symbols, object));
	return kernel_symbols_each(&kernel->all_symbols, visit, context);
}

static const struct elf_section *image_section_at(const struct vmlinux_image *image,
						  struct file_offset offset)
{
	if (!image->file)
		return NULL;
	return vmlinux_section_at(image->file, offset_to_link(&image->placement, offset));
}

static struct error *covers(struct object *object, struct file_offset offset, bool *is_covered)
{
	const struct kernel_object *kernel = object->state;
	struct symbol symbol = { 0 };

	/* Most unmapped addresses are distant module or JIT code, and need no symbols read. */
	if (offset.value - object->identity.reference_address.value + GIB >= 2 * GIB) {
		TRY(unrecorded_code_at(object, offset, &symbol));
		*is_covered = symbol.name;
		return NULL;
	}
	TRY(data_symbol_at(object, (struct place){ offset }, &symbol));
	*is_covered = symbol.name || image_section_at(&kernel->symbols_image, offset);
	return NULL;
}

/* Finds a vmlinux to take link addresses from. A debug file without code has them too. */
static struct error *find_linked_image(struct object *object, const struct vmlinux_image **image)
{
	struct kernel_object *kernel = object->state;

	TRY(once_run(&kernel->code_once, load_code, object));
	*image = &kernel->code_image;
	if (kernel->code_image.file)
		return NULL;
	*image = &kernel->symbols_image;
	return need_symbols(object);
}

static struct segment segment_of_section(const struct vmlinux_image *image,
					 const struct elf_section *section)
{
	if (!section)
		return (struct segment){ 0 };

	struct link_addr start = LINK_ADDR(section->header.sh_addr);

	return (struct segment){ link_to_offset(&image->placement, start), start,
				 section->header.sh_size };
}

static struct error *segment_at(struct object *object, struct file_offset offset,
				struct segment *segment)
{
	const struct vmlinux_image *image;

	TRY(find_linked_image(object, &image));
	*segment = segment_of_section(image, image_section_at(image, offset));
	return NULL;
}

static struct error *segment_of(struct object *object, struct link_addr address,
				struct segment *segment)
{
	const struct vmlinux_image *image;

	TRY(find_linked_image(object, &image));
	if (image->file)
		*segment = segment_of_section(image, vmlinux_section_at(image->file, address));
	return NULL;
}

static struct error *lines_at(struct object *object, struct place place, struct source_lines *lines)
{
	struct kernel_object *kernel = object->state;
	const struct vmlinux_image *image = &kernel->lines_image;

	TRY(once_run(&kernel->lines_once, load_lines, object));
	if (!image_section_at(image, place.offset))
		return NULL;
	return shared_dwarf_lines_at(&kernel->dwarf,
				     offset_to_link(&image->placement, place.offset), lines);
}

struct error *kernel_object_dwarf(struct object *object, struct debug_info **info,
				  struct segment *placement)
{
	struct kernel_object *kernel = object->state;

	TRY(once_run(&kernel->lines_once, load_lines, object));
	*info = kernel->dwarf.info;
	*placement = kernel->lines_image.placement;
	return NULL;
}

/* Code after _etext was freed after boot, and kcore has whatever took its place. */
static struct error *read_live(struct object *object, const struct code_request *request,
			       struct code_read *result)
{
	struct kernel_object *kernel = object->state;
	const struct mapping *map = &object->identity.mapping;
	uint64_t at = request->place.offset.value, end = map->start.value + map->size;

	TRY(need_symbols(object));
	if (kernel->marks.etext)
		end = link_to_offset(&kernel->functions.placement, LINK_ADDR(kernel->marks.etext))
			      .value;
	if (at < map->start.value || at >= end) {
		struct symbol generated = { 0 };

		TRY(unrecorded_code_at(object, request->place.offset, &generated));
		end = generated.name ? generated.offset.value + generated.size : at;
	}
	return live_code_read(object, &kernel->live, request, end - at, result);
}

/*
 * x86 adds the slide to absolute addresses in code, and subtracts it from references to per-CPU
 * variables. Installed files lack the list of those places, so we recognise them in the live code.
 */
static struct error *mark_slid_words(struct object *object, const struct code_request *request,
				     size_t size, uint32_t slide)
{
	AUTO_FREE uint8_t *live = TRY_ALLOC(malloc(size));
	struct code_request live_request = {
		.place = request->place,
		.buffer = live,
		.size = size,
	};
	struct code_read result = { 0 };

	TRY(read_live(object, &live_request, &result));
	for (size_t i = 0; i + sizeof(uint32_t) <= result.size; i++) {
		uint32_t now, stored;

		memcpy(&now, live + i, sizeof(now));
		memcpy(&stored, request->buffer + i, sizeof(stored));
		if (le32toh(now) - le32toh(stored) == slide ||
		    le32toh(stored) - le32toh(now) == slide)
			memset(request->relocated + i, 1, sizeof(now));
	}
	return NULL;
}

static struct error *read_file(struct object *object, const struct code_request *request,
			       struct code_read *result)
{
	struct kernel_object *kernel = object->state;
	const struct vmlinux_image *image = &kernel->code_image;

	TRY(once_run(&kernel->code_once, load_code, object));

	const struct elf_section *section = image_section_at(image, request->place.offset);

	if (!section || !section_is_code(section))
		return NULL;

	struct link_addr address = offset_to_link(&image->placement, request->place.offset);
	uint64_t at = address.value - section->header.sh_addr;
	uint32_t slide = (uint32_t)(request->place.offset.value - address.value);

	if (at >= section->data.size || !request->size)
		return NULL;
	*result = (struct code_read){
		.size = MIN(request->size, section->data.size - (size_t)at),
		.source = CODE_FILE,
		.path = image->shown,
		.arch = image->file->arch,
	};
	memcpy(request->buffer, section->data.data + at, result->size);
	if (!request->relocated)
		return NULL;
	memset(request->relocated, 0, result->size);
	if (!slide || (result->arch != ARCH_X86_64 && result->arch != ARCH_I386))
		return NULL;
	return mark_slid_words(object, request, result->size, slide);
}

static struct error *read_code(struct object *object, const struct code_request *request,
			       struct code_read *result)
{
	return read_live_or_file(object, request, read_live, read_file, result);
}

static struct error *load_patches(void *context)
{
	struct object *object = context;
	struct kernel_object *kernel = object->state;

	TRY(once_run(&kernel->code_once, load_code, object));
	if (!kernel->code_image.file)
		return NULL;
	return shared_patch_sites(object_lease(object), kernel->code_image.file, &kernel->patches);
}

static struct error *patch_at(struct object *object, struct place place, struct patch_site *site)
{
	struct kernel_object *kernel = object->state;

	TRY(once_run(&kernel->patches_once, load_patches, object));
	if (kernel->patches)
		*site = patch_site_at(kernel->patches,
				      offset_to_link(&kernel->code_image.placement, place.offset));
	return NULL;
}

struct error *kernel_object_btf(struct object *object, const struct shared_btf **btf)
{
	struct kernel_object *kernel = object->state;

	TRY(once_run(&kernel->code_once, load_code, object));
	return shared_btf_get(&kernel->btf, object, kernel->code_image.file, btf);
}

static struct error *accesses_in(struct object *object, const struct symbol *function,
				 struct arena *arena, struct function_accesses *accesses)
{
	struct kernel_object *kernel = object->state;
	struct object_types types = { 0 };

	TRY(once_run(&kernel->lines_once, load_lines, object));
	if (image_section_at(&kernel->lines_image, function->offset))
		types.dwarf = kernel->dwarf.info;
	if (!types.dwarf)
		TRY(kernel_object_btf(object, &types.btf));
	return follow_in_object(object, types, function, arena, accesses);
}

static void destroy(struct object *object)
{
	struct kernel_object *kernel = object->state;

	arena_free(&kernel->code_arena);
	shared_btf_free(&kernel->btf);
	file_search_free(&kernel->search);
}

const struct object_ops kernel_object_ops = {
	.state_size = sizeof(struct kernel_object),
	.destroy = destroy,
	.covers = covers,
	.segment_at = segment_at,
	.segment_of = segment_of,
	.symbol_at = symbol_at,
	.has_one_symbol = has_one_symbol,
	.data_symbol_at = data_symbol_at,
	.per_cpu_symbol_at = per_cpu_symbol_at,
	.each_symbol = each_symbol,
	.lines_at = lines_at,
	.read_code = read_code,
	.patch_at = patch_at,
	.accesses_in = accesses_in,
};
