#include "object/user/file_object.h"

#include "format/dwarf/cfi/cfi.h"
#include "object/accesses.h"
#include "object/user/folded_symbols.h"

struct file_object {
	struct user_sources sources;
	struct once layout_once, symbols_once, cfi_once, code_once;
	struct elf_layout layout; /* borrowed from a source */
	struct user_symbols symbols;
	struct user_lines lines;
	struct folded_symbols folded;
	struct cfi *cfi;
	struct go_code *go;
	const struct user_source *code_source;
	char *code_path;
};

struct error *file_object_sources(struct object *object, unsigned needs,
				  const struct source_roles **roles)
{
	struct file_object *file = object->state;

	return user_sources_find(object, &file->sources, needs, roles);
}

struct error *file_object_build_id(struct object *object, const struct build_id **id)
{
	struct file_object *file = object->state;
	const struct source_roles *roles;

	*id = &file->sources.id;
	return file_object_sources(object, 0, &roles);
}

struct error *file_object_code(struct object *object, const struct user_source **code)
{
	const struct source_roles *roles;

	TRY(file_object_sources(object, 0, &roles));
	*code = roles->code;
	return NULL;
}

static struct error *load_layout(void *context)
{
	struct object *object = context;
	struct file_object *file = object->state;
	const struct source_roles *roles;

	TRY(file_object_sources(object, 0, &roles));
	/* If the program is gone, its debug file may do. */
	if (!roles->tables)
		TRY(file_object_sources(object, NEED_SYMBOLS, &roles));

	const struct user_source *source = roles->tables ?: roles->symbols ?: roles->dwarf;

	if (source)
		file->layout = source->layout;
	return NULL;
}

static struct error *load_symbols(void *context)
{
	struct object *object = context;
	struct file_object *file = object->state;
	const struct source_roles *roles;

	TRY(file_object_sources(object, NEED_SYMBOLS, &roles));
	return user_symbols_open(&file->symbols, object_lease(object), roles);
}

static struct error *load_cfi(void *context)
{
	struct object *object = context;
	struct file_object *file = object->state;
	const struct source_roles *roles;

	TRY(file_object_sources(object, NEED_UNWIND, &roles));

	const struct user_source *debug = roles->dwarf ?: roles->symbols;

	if (!roles->tables && !debug)
		return NULL;
	TRY(go_code_get(roles->tables, &file->go));
	TRY(error_tolerate(
		shared_cfi(object_lease(object), roles->tables ? roles->tables->elf : NULL,
			   debug && debug != roles->tables ? debug->elf : NULL, &file->cfi)));
	if (roles->tables)
		user_source_note_use(roles->tables, NEED_UNWIND);
	return NULL;
}

static struct error *load_code(void *context)
{
	struct object *object = context;
	struct file_object *file = object->state;
	AUTO(text_free) struct text path = { 0 };
	const struct source_roles *roles;

	TRY(file_object_sources(object, 0, &roles));
	if (!roles->code)
		return NULL;
	text_put_safe(&path, roles->code->elf->path);
	TRY(text_error(&path));
	file->code_path = TRY_ALLOC(strdup(text_string(&path)));
	file->code_source = roles->code;
	user_source_note_use(roles->code, NEED_CODE);
	return NULL;
}

static struct error *segment_at(struct object *object, struct file_offset offset,
				struct segment *segment)
{
	struct file_object *file = object->state;

	TRY(once_run(&file->layout_once, load_layout, object));
	*segment = elf_layout_segment_at(&file->layout, offset);
	return NULL;
}

static struct error *segment_of(struct object *object, struct link_addr address,
				struct segment *segment)
{
	struct file_object *file = object->state;

	TRY(once_run(&file->layout_once, load_layout, object));
	*segment = elf_layout_segment_of(&file->layout, address);
	return NULL;
}

static struct symbol symbol_in(const struct segment *segment, const struct table_symbol *found)
{
	return (struct symbol){
		.name = *found->name ? found->name : NULL,
		.offset = link_to_offset(segment, found->start),
		.size = found->size,
		.is_plt = found->is_plt,
		.is_label = !found->has_size,
	};
}

/* Where symbols are missing, the unwind tables still say where each function begins and ends. */
static struct error *bound_by_cfi(struct object *object, const struct segment *segment,
				  struct link_addr address, struct symbol *symbol)
{
	struct file_object *file = object->state;
	struct link_addr start = { 0 };
	uint64_t size = 0;

	TRY(once_run(&file->cfi_once, load_cfi, object));
	if (file->cfi)
		TRY(cfi_function_at(file->cfi, address, &start, &size));

	struct file_offset offset = link_to_offset(segment, start);

	if (size && (!symbol->name || offset.value > symbol->offset.value))
		*symbol = (struct symbol){ .offset = offset, .size = size };
	return NULL;
}

/* In a stripped file, a symbol without a size would take in the functions after it. */
static bool needs_cfi(const struct file_object *file, const struct table_symbol *found)
{
	return !found || (!found->has_size && !file->symbols.is_complete);
}

static struct folding_evidence folding_evidence_of(struct object *object)
{
	struct file_object *file = object->state;

	return (struct folding_evidence){ object, &file->sources, &file->symbols, &file->lines };
}

static struct error *find_function(struct object *object, struct link_addr address,
				   const struct table_symbol **found)
{
	struct file_object *file = object->state;
	struct folding_evidence evidence = folding_evidence_of(object);

	TRY(once_run(&file->symbols_once, load_symbols, object));
	TRY(user_symbols_find_code(&file->symbols, address, found));
	return folded_symbols_choose(&file->folded, &evidence, found);
}

static struct error *symbol_at(struct object *object, struct place place, struct symbol *symbol)
{
	struct file_object *file = object->state;
	const struct table_symbol *found;
	struct segment segment;

	TRY(segment_at(object, place.offset, &segment));
	if (!segment.size)
		return NULL;

	struct link_addr address = offset_to_link(&segment, place.offset);

	TRY(find_function(object, address, &found));
	if (found)
		*symbol = symbol_in(&segment, found);
	if (!needs_cfi(file, found))
		return NULL;
	TRY(bound_by_cfi(object, &segment, address, symbol));
	return symbol->size && !symbol->name ? user_symbols_note_unnamed(&file->symbols) : NULL;
}

static struct error *has_one_symbol(struct object *object, struct file_offset first,
				    struct file_offset last, bool *answer)
{
	struct file_object *file = object->state;
	struct symbol at_first = { 0 }, at_last = { 0 };
	const struct symbol_table *table;
	struct segment segment;

	TRY(segment_at(object, first, &segment));
	if (!segment_has_offset(&segment, last))
		return NULL;

	struct link_addr from = offset_to_link(&segment, first),
			 to = offset_to_link(&segment, last);

	TRY(once_run(&file->symbols_once, load_symbols, object));
	TRY(user_symbols_table(&file->symbols, SYMBOLS_CODE, &table));
	*answer = from.value <= to.value && symbol_table_is_uniform(table, from, to) &&
		  !plt_sections_overlap(&file->symbols.plt_sections, from, to);
	if (!*answer || !needs_cfi(file, symbol_table_find(table, from)))
		return NULL;
	TRY(bound_by_cfi(object, &segment, from, &at_first));
	TRY(bound_by_cfi(object, &segment, to, &at_last));
	*answer = at_first.size && at_first.size == at_last.size &&
		  at_first.offset.value == at_last.offset.value;
	return NULL;
}

static struct error *data_symbol_at(struct object *object, struct place place,
				    struct symbol *symbol)
{
	struct file_object *file = object->state;
	const struct symbol_table *table;
	struct segment segment;

	TRY(segment_at(object, place.offset, &segment));
	if (!segment.size)
		return NULL;
	TRY(once_run(&file->symbols_once, load_symbols, object));
	TRY(user_symbols_table(&file->symbols, SYMBOLS_DATA, &table));

	const struct table_symbol *found =
		symbol_table_find(table, offset_to_link(&segment, place.offset));

	if (!found)
		return symbol_at(object, place, symbol);
	*symbol = symbol_in(&segment, found);
	return NULL;
}

static struct error *each_symbol(struct object *object, symbol_visitor *visit, void *context)
{
	struct file_object *file = object->state;

	TRY(once_run(&file->layout_once, load_layout, object));
	TRY(once_run(&file->symbols_once, load_symbols, object));
	for (enum symbol_class kind = 0; kind < SYMBOL_CLASS_COUNT; kind++) {
		const struct symbol_table *table;

		TRY(user_symbols_table(&file->symbols, kind, &table));
		vec_for_each(each, &table->symbols) {
			struct segment segment = elf_layout_segment_of(&file->layout, each->start);
			struct symbol symbol = symbol_in(&segment, each);

			if (segment.size && symbol.name)
				TRY(visit(context, &symbol));
		}
	}
	return NULL;
}

static struct error *lines_at(struct object *object, struct place place, struct source_lines *lines)
{
	struct file_object *file = object->state;
	struct segment segment;

	TRY(segment_at(object, place.offset, &segment));
	if (!segment.size)
		return NULL;
	return user_lines_at(&file->lines, object, &file->sources,
			     offset_to_link(&segment, place.offset), lines);
}

struct error *file_object_dwarf(struct object *object, struct debug_info **info)
{
	struct file_object *file = object->state;

	return user_lines_get(&file->lines, object, &file->sources, info);
}

static struct error *folded_at(struct object *object, struct place place,
			       struct source_lines *others)
{
	struct folding_evidence evidence = folding_evidence_of(object);
	const struct table_symbol *found;
	struct segment segment;

	TRY(segment_at(object, place.offset, &segment));
	if (!segment.size)
		return NULL;
	TRY(find_function(object, offset_to_link(&segment, place.offset), &found));
	return folded_symbols_list(&evidence, found, others);
}

/* Folded functions share their code but not their types, and a sample may be of any of them. */
static struct error *accesses_in(struct object *object, const struct symbol *function,
				 struct arena *arena, struct function_accesses *accesses)
{
	struct file_object *file = object->state;
	AUTO(vec_free) struct source_lines folded = { 0 };
	struct object_types types = { 0 };

	TRY(folded_at(object, (struct place){ function->offset }, &folded));
	if (!folded.levels.count)
		TRY(user_lines_get(&file->lines, object, &file->sources, &types.dwarf));
	return follow_in_object(object, types, function, arena, accesses);
}

static struct error *unwind_rule_at(struct object *object, struct place place,
				    const struct unwind_rule **rule)
{
	struct file_object *file = object->state;
	struct segment segment;

	TRY(segment_at(object, place.offset, &segment));
	if (!segment.size)
		return NULL;

	struct link_addr address = offset_to_link(&segment, place.offset);

	/* The first source that has a rule gives it. */
	TRY(once_run(&file->cfi_once, load_cfi, object));
	if (file->go)
		TRY(go_rule_at(&file->go->rules, &file->go->table, address, rule));
	if (!*rule && file->cfi)
		TRY(cfi_rule_at(file->cfi, address, rule));
	return NULL;
}

static struct error *unwind_row_at(struct object *object, struct file_offset offset,
				   struct unwind_row *row)
{
	struct file_object *file = object->state;
	struct segment segment;
	struct link_span span;

	TRY(segment_at(object, offset, &segment));
	if (!segment.size)
		return NULL;
	TRY(once_run(&file->cfi_once, load_cfi, object));
	if (file->go || !file->cfi)
		return unwind_rule_at(object, (struct place){ offset }, &row->rule);
	TRY(cfi_row_at(file->cfi, offset_to_link(&segment, offset), &row->rule, &span));
	if (segment_has_address(&segment, span.first) && segment_has_address(&segment, span.last)) {
		row->first = link_to_offset(&segment, span.first);
		row->last = link_to_offset(&segment, span.last);
	}
	return NULL;
}

/*
 * A debug file may have a .debug_frame for code that the program's own tables leave out. No file
 * that perfsym reads has the rules of a PE file.
 */
static struct error *awaits_unwind_rule(struct object *object, struct place place UNUSED,
					bool *awaits)
{
	const struct source_roles *roles;

	TRY(file_object_sources(object, NEED_UNWIND, &roles));
	*awaits = roles->tables ? !roles->dwarf : !object_has_rejection(object, PE_FILE_REASON);
	return NULL;
}

/* Returns the bytes from an offset to the end of its section, or else of its segment. */
static struct bytes code_from(const struct elf_file *elf, const struct elf_layout *layout,
			      struct file_offset offset)
{
	uint64_t at = 0, size = 0;

	vec_for_each(load, &layout->loads) {
		uint64_t into = offset.value - load->segment.offset.value;

		if (into < load->segment.size) {
			at = load->stored_at + into;
			size = load->segment.size - into;
		}
	}
	vec_for_each(section, &elf->sections) {
		uint64_t into = at - section->header.sh_offset;

		if (into < section->data.size)
			size = MIN(size, section->data.size - into);
	}
	return elf_file_bytes(elf, at, size);
}

static struct error *is_thumb_at(struct object *object, struct file_offset offset, bool *is_thumb)
{
	struct file_object *file = object->state;
	struct segment segment = elf_layout_segment_at(&file->layout, offset);
	const struct table_symbol *found;

	TRY(once_run(&file->symbols_once, load_symbols, object));
	TRY(user_symbols_find_code(&file->symbols, offset_to_link(&segment, offset), &found));
	*is_thumb = found ? found->is_thumb : file->code_source->elf->header.e_entry & 1;
	return NULL;
}

static struct error *read_code(struct object *object, const struct code_request *request,
			       struct code_read *result)
{
	struct file_object *file = object->state;

	if (request->source != CODE_BEST && request->source != CODE_FILE)
		return NULL;
	TRY(once_run(&file->layout_once, load_layout, object));
	TRY(once_run(&file->code_once, load_code, object));
	if (!file->code_source)
		return NULL;

	const struct elf_file *elf = file->code_source->elf;
	struct bytes code = code_from(elf, &file->layout, request->place.offset);

	*result = (struct code_read){
		.size = MIN(code.size, request->size),
		.source = CODE_FILE,
		.path = file->code_path,
		.arch = elf->arch,
	};
	if (result->size)
		memcpy(request->buffer, code.data, result->size);
	return elf->arch == ARCH_ARM ? is_thumb_at(object, request->place.offset, &result->is_thumb)
				     : NULL;
}

static void destroy(struct object *object)
{
	struct file_object *file = object->state;

	folded_symbols_free(&file->folded);
	user_sources_free(&file->sources);
	free(file->code_path);
}

const struct object_ops file_object_ops = {
	.state_size = sizeof(struct file_object),
	.destroy = destroy,
	.segment_at = segment_at,
	.segment_of = segment_of,
	.symbol_at = symbol_at,
	.has_one_symbol = has_one_symbol,
	.data_symbol_at = data_symbol_at,
	.each_symbol = each_symbol,
	.lines_at = lines_at,
	.folded_at = folded_at,
	.unwind_rule_at = unwind_rule_at,
	.unwind_row_at = unwind_row_at,
	.awaits_unwind_rule = awaits_unwind_rule,
	.read_code = read_code,
	.accesses_in = accesses_in,
};
