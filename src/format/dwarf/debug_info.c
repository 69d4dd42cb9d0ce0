#include "format/dwarf/debug_info.h"

#include "base/clock.h"
#include "base/limits.h"
#include "format/dwarf/code_unit.h"
#include "format/dwarf/die_ranges.h"

DEFINE_AUTO(debug_info_close, struct debug_info)

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return debug_section_find(file, ".debug_info") && debug_section_find(file, ".debug_line");
}

/* In DWARF 2, a unit whose code is in several sections cannot say where that is. */
static struct error *add_line_ranges(const struct unit *unit, uint64_t owner,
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
 * From the units' own roots, since .debug_aranges may be missing or cover only some of them.
 * Going backwards lets the first unit win where several describe one merged function.
 */
static struct error *index_units(struct debug_info *info)
{
	AUTO(range_list_free) struct range_list list = { .lowest_code = info->lowest_code };

	for (size_t i = info->dwarf.units.count; i--;) {
		const struct unit *unit = &info->dwarf.units.items[i];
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

struct error *debug_info_open(const struct elf_file *file, const struct debug_info_options *options,
			      struct debug_info **result)
{
	AUTO(debug_info_closep) struct debug_info *info = TRY_ALLOC(calloc(1, sizeof(*info)));

	info->options = *options;
	info->search = (struct companion_search){ file, &info->options };
	info->lowest_code = lowest_code_address(file);
	info->built_by = timespec_to_ns(file->status.st_mtim);
	if (options->built_by && (!info->built_by || options->built_by < info->built_by))
		info->built_by = options->built_by;
	TRY(companion_open_supplement(&info->search, &info->supplement));
	info->dwarf.supplement = &info->supplement.dwarf;
	TRY(dwarf_file_load_sections(&info->dwarf, file, options->section_addresses,
				     options->pool));
	TRY(dwarf_file_find_units(&info->dwarf, options->pool));
	TRY(index_units(info));
	*result = TAKE(info);
	return NULL;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	vec_for_each(unit, &info->units) {
		line_table_free(&unit->lines);
		scopes_free(&unit->scopes);
		if (unit->split)
			companion_close(unit->split);
		free(unit->split);
	}
	vec_free(&info->units);
	folding_free(&info->folding);
	range_map_free(&info->unit_at);
	companion_close(&info->package);
	companion_close(&info->supplement);
	dwarf_file_free(&info->dwarf);
	free(info);
}

static struct error *open_package(void *context)
{
	struct debug_info *info = context;

	return companion_open_package(&info->search, &info->package);
}

static struct error *flatten_unit(void *context)
{
	struct code_unit *code = context;
	struct debug_info *info = code->info;
	const struct unit *full = NULL;

	if (code->unit->split_id) {
		code->split = TRY_ALLOC(calloc(1, sizeof(*code->split)));
		TRY(once_run(&info->package_once, open_package, info));
		TRY(companion_open_split_unit(&info->search, &info->package, code->unit,
					      code->split, &full));
	}
	TRY(line_table_read(code->unit, info->lowest_code, &code->lines));
	return scopes_read(full ?: code->unit, info->lowest_code, &code->scopes);
}

struct error *code_unit_get(struct debug_info *info, uint64_t number, struct code_unit **unit)
{
	*unit = number == NO_OWNER ? NULL : &info->units.items[number];
	return *unit ? once_run(&(*unit)->once, flatten_unit, *unit) : NULL;
}

static struct error *set_innermost_file(struct code_unit *unit, uint64_t file,
					struct source_line *level)
{
	level->md5 = line_table_md5(&unit->lines, file);
	level->built_by = unit->info->built_by;
	return line_table_path(&unit->lines, file, &level->file);
}

/* The innermost level's place is in the line table. Each other's is that of the call it made. */
static struct error *add_levels(const struct description *found, const struct line_row *row,
				struct scope *scope, struct source_lines *lines)
{
	struct source_line level = { 0 };

	if (row) {
		level = (struct source_line){ .line = row->line, .column = row->column };
		TRY(set_innermost_file(found->unit, row->file, &level));
	}
	for (;;) {
		struct scope *caller = scope ? scope_caller(found->scopes, scope) : NULL;

		level.function = scope ? scope_name(found->scopes, scope) : NULL;
		/* An absurd chain loses its middle: its last level is the real function. */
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

/* The lines here are another function's. Only where this one begins is known. */
static struct error *add_declaration(const struct description *found, struct link_addr address,
				     struct source_lines *lines)
{
	const struct declaration *folded = found->folded;
	struct source_line level = { .function = folded->name, .line = folded->line };

	if (!folded->has_file || !scopes_function_starts_at(&found->unit->scopes, address))
		return NULL;
	TRY(set_innermost_file(found->unit, folded->file, &level));
	return vec_push(&lines->levels, level);
}

struct error *debug_info_lines_at(struct debug_info *info, struct link_addr address,
				  struct source_lines *lines)
{
	struct code_unit *unit;

	lines->levels.count = 0;
	TRY(code_unit_at(info, address, &unit));
	if (!unit)
		return NULL;

	struct description found = { unit, &unit->scopes,
				     line_table_sequence_at(&unit->lines, address) };
	struct scope *scope = scope_at(found.scopes, address);

	TRY(folding_choose(address, lines->symbol, scope, &found));
	if (unlikely(found.folded))
		return add_declaration(&found, address, lines);
	if (unlikely(found.scopes != &unit->scopes))
		scope = scope_at(found.scopes, address);

	const struct line_row *row =
		line_sequence_row_at(&found.unit->lines, found.sequence, address);

	return row || scope ? add_levels(&found, row, scope, lines) : NULL;
}
