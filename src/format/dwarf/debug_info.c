#include "format/dwarf/debug_info.h"

#include "base/limits.h"
#include "format/dwarf/code_unit.h"
#include "format/dwarf/die_ranges.h"

DEFINE_AUTO(debug_info_close, struct debug_info)

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return debug_section_find(file, ".debug_info") && debug_section_find(file, ".debug_line");
}

/* Takes a unit's ranges from its line table: a DWARF 2 root cannot describe several sections. */
static struct error *add_line_ranges(const struct dwarf_unit *unit, uint64_t owner,
				     struct range_list *list)
{
	AUTO(line_table_free) struct line_table lines = { 0 };

	TRY(line_table_read(unit, list->lowest_code, &lines));
	vec_for_each(sequence, &lines.sequences)
		TRY(range_list_add(list,
				   (struct owned_range){ sequence->start, sequence->end, owner }));
	return NULL;
}

/*
 * Maps addresses to units by their root DIEs, since .debug_aranges may be missing or partial. Going
 * backwards lets the first unit win where several describe one merged function.
 */
static struct error *index_units(struct debug_info *info)
{
	AUTO(range_list_free) struct range_list list = { .lowest_code = info->lowest_code };

	for (size_t i = info->dwarf->units.count; i--;) {
		const struct dwarf_unit *unit = &info->dwarf->units.items[i];
		size_t ranges_before = list.ranges.count;
		struct die root;

		die_read_root(unit, &root);
		if (die_has(&root, ATTRIBUTE_RANGES) || die_has(&root, ATTRIBUTE_HIGH_PC))
			TRY(die_add_ranges(unit, &root, info->units.count, &list));
		else if (root.tag == DW_TAG_compile_unit)
			TRY(add_line_ranges(unit, info->units.count, &list));
		if (list.ranges.count > ranges_before)
			TRY(vec_push(&info->units, (struct code_unit){ info, unit }));
		if (list.had_discarded)
			TRY(vec_push(&info->folding.discarding, unit));
		list.had_discarded = false;
	}
	TRY(folding_find_shared(&info->folding, &list));
	return range_map_build(&list, &info->unit_at);
}

struct error *debug_info_open(const struct elf_file *elf, struct dwarf_file *dwarf,
			      struct split_unit_finder *finder, struct debug_info **result)
{
	AUTO(debug_info_closep) struct debug_info *info = TRY_ALLOC(calloc(1, sizeof(*info)));

	info->dwarf = dwarf;
	info->finder = finder;
	info->lowest_code = lowest_code_address(elf);
	dwarf_file_allow_work(dwarf);
	TRY(index_units(info));
	*result = TAKE(info);
	return NULL;
}

static void empty_unit(struct code_unit *code)
{
	line_table_free(&code->lines);
	scopes_free(&code->scopes);
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	vec_for_each(unit, &info->units)
		empty_unit(unit);
	dwarf_types_free(info);
	vec_free(&info->units);
	folding_free(&info->folding);
	range_map_free(&info->unit_at);
	free(info);
}

size_t debug_info_memory(const struct debug_info *info)
{
	size_t bytes = sizeof(*info) + vec_bytes(&info->units) +
		       vec_bytes(&info->unit_at.boundaries) + folding_memory(&info->folding) +
		       dwarf_types_memory(info);

	for (const struct code_unit *unit = info->last_flattened; unit;
	     unit = unit->flattened_before)
		bytes += line_table_memory(&unit->lines) + scopes_memory(&unit->scopes);
	return bytes;
}

static struct error *read_unit(struct code_unit *code)
{
	struct debug_info *info = code->info;
	const struct dwarf_unit *full = NULL;

	if (code->unit->split_id)
		TRY(info->finder->find(info->finder, code->unit, &full));
	TRY(line_table_read(code->unit, info->lowest_code, &code->lines));
	return scopes_read(full ?: code->unit, info->lowest_code, &code->scopes);
}

static struct error *flatten_unit(void *context)
{
	struct code_unit *code = context;
	struct error *error = read_unit(code);

	if (error)
		empty_unit(code);
	else
		code->flattened_before = atomic_exchange(&code->info->last_flattened, code);
	return error;
}

struct error *code_unit_get(struct debug_info *info, uint64_t number, struct code_unit **unit)
{
	*unit = number == NO_OWNER ? NULL : &info->units.items[number];
	return *unit ? once_retry(&(*unit)->once, flatten_unit, *unit) : NULL;
}

static struct error *set_innermost_file(struct code_unit *unit, uint64_t file,
					struct source_line *level)
{
	level->md5 = line_table_md5(&unit->lines, file);
	return line_table_path(&unit->lines, file, &level->file);
}

/* Adds a level for each scope: the innermost at the line table's row, others at their calls. */
static struct error *add_levels(const struct dwarf_description *found, const struct line_row *row,
				struct dwarf_scope *scope, uint64_t built_by,
				struct source_lines *lines)
{
	struct source_line level = { 0 };

	if (row) {
		level = (struct source_line){ .line = row->line,
					      .column = row->column,
					      .built_by = built_by };
		TRY(set_innermost_file(found->unit, row->file, &level));
	}
	for (;;) {
		struct dwarf_scope *caller = scope ? scope_caller(found->scopes, scope) : NULL;

		level.function = scope ? scope_name(found->scopes, scope) : NULL;
		/* Too deep a chain loses its middle, since its last level is the real function. */
		if (!caller || lines->levels.count < LIMIT_INLINE_DEPTH)
			TRY(vec_push(&lines->levels, level));
		if (!caller)
			return NULL;
		level = (struct source_line){ .line = scope->call_line,
					      .column = scope->call_column };
		TRY(line_table_path(&found->unit->lines, scope->call_file, &level.file));
		scope = caller;
	}
}

/* Gives a folded function its line of declaration, since the line table describes the survivor. */
static struct error *add_declaration(const struct dwarf_description *found,
				     struct link_addr address, uint64_t built_by,
				     struct source_lines *lines)
{
	const struct dwarf_declaration *folded = found->folded;
	struct source_line level = { .function = folded->name,
				     .line = folded->line,
				     .built_by = built_by };

	if (!folded->has_file || !scopes_function_starts_at(&found->unit->scopes, address))
		return NULL;
	TRY(set_innermost_file(found->unit, folded->file, &level));
	return vec_push(&lines->levels, level);
}

struct error *debug_info_lines_at(struct debug_info *info, struct link_addr address,
				  uint64_t built_by, struct source_lines *lines)
{
	struct code_unit *unit;

	lines->levels.count = 0;
	TRY(code_unit_at(info, address, &unit));
	if (!unit)
		return NULL;

	struct dwarf_description found = { unit, &unit->scopes,
					   line_table_sequence_at(&unit->lines, address) };
	struct dwarf_scope *scope = scope_at(found.scopes, address);

	TRY(folding_choose(address, lines->symbol, scope, &found));
	if (unlikely(found.folded))
		return add_declaration(&found, address, built_by, lines);
	if (unlikely(found.scopes != &unit->scopes))
		scope = scope_at(found.scopes, address);

	const struct line_row *row =
		line_sequence_row_at(&found.unit->lines, found.sequence, address);

	return row || scope ? add_levels(&found, row, scope, built_by, lines) : NULL;
}
