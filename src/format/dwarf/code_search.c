#include "format/dwarf/code_search.h"

#include "base/limits.h"
#include "base/pool.h"
#include "format/dwarf/code_unit.h"
#include "format/dwarf/die_ranges.h"
#include "format/dwarf/line_header.h"

struct code_search {
	struct debug_info *info;
	const struct inlined_query *function;
	const char *file;
	uint32_t line;

	pthread_mutex_t lock; /* guards the rest */
	struct dwarf_hits *found;
	struct file_pair from_build_folder; /* the files whose path from there is the wanted one */
};

void dwarf_hits_free(struct dwarf_hits *found)
{
	vec_free(&found->addresses);
	arena_free(&found->arena);
}

static struct error *add_address(struct code_search *search, uint64_t address)
{
	LOCK(&search->lock);
	return vec_push(&search->found->addresses, LINK_ADDR(address));
}

static struct error *read_scopes_of(struct debug_info *info, const struct dwarf_unit *unit,
				    struct dwarf_scopes *scopes)
{
	const struct dwarf_unit *full = NULL;

	if (unit->split_id)
		TRY(info->finder->find(info->finder, unit, &full));
	return scopes_read(full ?: unit, info->lowest_code, scopes);
}

/* Inlined functions */

/* Appends the namespaces and classes around a DIE, each with its `::`. */
static void put_qualifiers(struct text *text, struct die_ref ref)
{
	struct die die;
	struct cursor cursor = die_read_at(
		(struct die_ref){ ref.unit, die_offset(ref.unit, &ref.unit->dies) }, &die);

	for (const struct abbreviation *abbreviation;
	     die_offset(ref.unit, &cursor) < ref.offset &&
	     (abbreviation = die_begin(ref.unit, &cursor));) {
		die_read(ref.unit, abbreviation, &cursor, &die);

		struct cursor children = cursor;
		const char *name = die_string(ref.unit, &die, ATTRIBUTE_NAME);

		die_skip_children(ref.unit, &die, &cursor);
		if (cursor.overrun || die_offset(ref.unit, &cursor) <= ref.offset)
			continue;
		if (name)
			text_printf(text, "%s::", name);
		cursor = children;
	}
}

/* gcc gives a C++ function with internal linkage only its bare name. */
static struct error *is_wanted(const struct inlined_query *query, struct die_ref ref, bool *answer)
{
	struct die_traits traits = die_traits_of(ref);
	const char *name = traits.linkage_name ?: traits.name;
	AUTO(text_free) struct text qualified = { 0 };

	*answer = false;
	if (!name || !strstr(name, query->stem))
		return NULL;
	if (traits.linkage_name || unit_is_c(ref.unit))
		return query->matches(query, name, answer);
	put_qualifiers(&qualified, traits.declaration);
	text_puts(&qualified, name);
	TRY(text_error(&qualified));
	return query->matches(query, text_string(&qualified), answer);
}

/*
 * gcc splits a function into a head and a part, and may inline the part again. That looks like a
 * call from the function's own declaration, and is no further entry.
 */
static bool is_own_part(const struct dwarf_scopes *scopes, struct dwarf_scope *scope)
{
	struct dwarf_declaration declaration = die_declaration(scopes->unit, scope->die);

	return scope->call_line == declaration.line && scope->call_column == declaration.column &&
	       strings_agree(declaration.name, scope_name(scopes, scope_caller(scopes, scope)));
}

/*
 * Only gcc marks where a copy is entered. Otherwise that is taken to be its first statement, and
 * not its first byte, which may be the padding before a loop.
 */
static struct error *add_entry(struct code_search *search, const struct dwarf_scopes *scopes,
			       const struct dwarf_scope *copy, const struct line_table *statements)
{
	struct die die;

	die_read_at((struct die_ref){ scopes->unit, copy->die }, &die);

	struct range_walk walk = die_ranges(scopes->unit, &die);
	uint64_t entry = range_walk_next(&walk) ? walk.start : 0, first = walk.end;

	if (!die_has(&die, ATTRIBUTE_ENTRY_PC)) {
		vec_for_each(row, &statements->rows)
			if (row->address >= entry)
				first = MIN(first, row->address);
		entry = first < walk.end ? first : entry;
	} else if (!unit_address(scopes->unit, die_value(&die, ATTRIBUTE_ENTRY_PC), &entry)) {
		entry += die_constant(&die, ATTRIBUTE_ENTRY_PC);
	}
	if (!scope_at(scopes, LINK_ADDR(entry)))
		return NULL;

	LOCK(&search->lock);
	search->found->is_uncertain |= !die_has(&die, ATTRIBUTE_ENTRY_PC) && range_walk_next(&walk);
	return vec_push(&search->found->addresses, LINK_ADDR(entry));
}

static struct error *search_scopes(void *context, size_t index)
{
	struct code_search *search = context;
	const struct dwarf_unit *unit = search->info->units.items[index].unit;
	AUTO(line_table_free) struct line_table statements = { .has_only_statements = true };
	AUTO(scopes_free) struct dwarf_scopes scopes = { 0 };
	size_t copies = 0;

	TRY(read_scopes_of(search->info, unit, &scopes));
	vec_for_each(scope, &scopes.list) {
		bool is_copy = false;

		if (scope->caller != NO_OWNER)
			TRY(is_wanted(search->function, (struct die_ref){ scopes.unit, scope->die },
				      &is_copy));
		if (!is_copy || is_own_part(&scopes, scope))
			continue;
		if (!copies++)
			TRY(line_table_read(unit, search->info->lowest_code, &statements));
		if (copies > LIMIT_PROBE_SITES) {
			LOCK(&search->lock);
			search->found->has_more = true;
			break;
		}
		TRY(add_entry(search, &scopes, scope, &statements));
	}
	return NULL;
}

struct error *debug_info_find_inlined(struct debug_info *info, struct pool *pool,
				      const struct inlined_query *query, struct dwarf_hits *found)
{
	struct code_search search = { info, query, .found = found };

	dwarf_file_allow_work(info->dwarf);
	return pool_for(pool, info->units.count, search_scopes, &search);
}

/* Lines */

/* Appends a path without its `.` and `..`, and with a slash before every component. */
static void put_plain_path(struct text *text, struct slice path)
{
	while (path.size) {
		struct slice component = slice_cut(&path, '/');

		if (slice_is(component, "..")) {
			while (text->size && text->data[--text->size] != '/')
				continue;
		} else if (component.size && !slice_is(component, ".")) {
			text_put_char(text, '/');
			text_put(text, component.data, component.size);
		}
	}
}

/* Units may have been built in different folders, of which some are only given in part. */
static struct error *note_file(struct code_search *search, struct file_pair *files,
			       const char *path)
{
	LOCK(&search->lock);
	if (!files->first)
		files->first = TRY_ALLOC(arena_strdup(&search->found->arena, path));
	else if (!files->other && !ends_with(files->first, path) && !ends_with(path, files->first))
		files->other = TRY_ALLOC(arena_strdup(&search->found->arena, path));
	return NULL;
}

struct file_marks {
	VEC(bool) is_wanted; /* by a file's number in one unit */
	bool has_any;
};

static struct error *mark_files(struct code_search *search, const struct dwarf_unit *unit,
				struct file_marks *marks)
{
	AUTO(line_table_free) struct line_table table = { 0 };
	AUTO(text_free) struct text plain = { 0 };
	AUTO(text_free) struct text folder = { 0 };
	struct line_header header;

	TRY(line_header_read(unit, &header, &table));
	put_plain_path(&folder, slice_of(table.unit_directory ?: ""));
	TRY(text_error(&folder));
	TRY(vec_resize(&marks->is_wanted, table.files.count));
	for (size_t i = 0; i < table.files.count; i++) {
		const char *path = table.files.items[i].name;

		if (!path || !streq(path_base_name(path), path_base_name(search->file)))
			continue;
		TRY(line_table_path(&table, i, &path));
		plain.size = 0;
		put_plain_path(&plain, slice_of(path ?: ""));
		TRY(text_error(&plain));
		if (!ends_with(text_string(&plain), search->file))
			continue;
		marks->has_any = marks->is_wanted.items[i] = true;
		TRY(note_file(search, &search->found->files, text_string(&plain)));
		if (plain.size == folder.size + strlen(search->file) &&
		    starts_with(text_string(&plain), text_string(&folder)))
			TRY(note_file(search, &search->from_build_folder, text_string(&plain)));
	}
	return NULL;
}

struct line_search {
	struct code_search *search;
	struct file_marks files;
	struct line_table statements;
	struct dwarf_scopes scopes;
	struct table seen; /* the scopes that have a copy of the line */
};

static void line_search_free(struct line_search *unit)
{
	vec_free(&unit->files.is_wanted);
	line_table_free(&unit->statements);
	scopes_free(&unit->scopes);
	table_free(&unit->seen);
}

static bool is_wanted_file(const struct line_search *unit, uint32_t file)
{
	return file < unit->files.is_wanted.count && unit->files.is_wanted.items[file];
}

/* Returns the column of the line's first statement, or UINT32_MAX if it has none. */
static uint32_t survey_line(const struct line_search *unit)
{
	struct code_search *search = unit->search;
	uint32_t column = UINT32_MAX, next = UINT32_MAX;

	vec_for_each(row, &unit->statements.rows) {
		if (is_wanted_file(unit, row->file) && row->line == search->line)
			column = MIN(column, (uint32_t)row->column);
		else if (is_wanted_file(unit, row->file) && row->line > search->line)
			next = MIN(next, row->line);
	}

	LOCK(&search->lock);
	if (next != UINT32_MAX)
		search->found->next_line = MIN(search->found->next_line ?: next, next);
	return column;
}

/* When it optimises, gcc marks each place where a statement begins, in every copy of it. */
static bool marks_each_start(const struct line_search *unit, const struct dwarf_unit *dwarf)
{
	struct die root;

	die_read_root(dwarf, &root);
	return unit->statements.has_other_rows &&
	       starts_with(die_string(dwarf, &root, ATTRIBUTE_PRODUCER) ?: "", "GNU");
}

static struct error *take_marked_starts(struct line_search *unit, uint32_t column)
{
	const struct dwarf_scope *within = NULL; /* the function in which the line goes on */

	vec_for_each(row, &unit->statements.rows) {
		if (!is_wanted_file(unit, row->file))
			continue;
		if (row->line != unit->search->line)
			within = NULL;
		if (row->line != unit->search->line || row->column != column)
			continue;

		struct dwarf_scope *scope = scope_at(&unit->scopes, LINK_ADDR(row->address));
		const struct dwarf_scope *function =
			scope ? scope_function(&unit->scopes, scope) : NULL;

		/* All the statements of a macro have one line and column. */
		if (!within || within != function)
			TRY(add_address(unit->search, row->address));
		within = function;
	}
	return NULL;
}

/*
 * Other tables mark every return to a line, so only a scope's first mark is sure to be a start. A
 * line that only calls an inlined function has no mark at all.
 */
static struct error *take_first_starts(struct line_search *unit)
{
	const struct dwarf_scopes *scopes = &unit->scopes;
	uint32_t line = unit->search->line;

	vec_for_each(row, &unit->statements.rows) {
		if (row->line != line || !is_wanted_file(unit, row->file))
			continue;

		struct dwarf_scope *scope = scope_at(scopes, LINK_ADDR(row->address));

		if (scope && table_get(&unit->seen, scope->die))
			continue;
		if (scope)
			TRY(table_add(&unit->seen, scope->die, scope));
		TRY(add_address(unit->search, row->address));
	}
	vec_for_each(copy, &scopes->list) {
		struct dwarf_scope *caller = scope_caller(scopes, copy);

		if (!caller || copy->call_line != line || !is_wanted_file(unit, copy->call_file) ||
		    table_get(&unit->seen, caller->die))
			continue;
		TRY(table_add(&unit->seen, caller->die, caller));
		TRY(add_entry(unit->search, scopes, copy, &unit->statements));
	}
	return NULL;
}

static struct error *search_lines(void *context, size_t index)
{
	struct code_search *search = context;
	const struct dwarf_unit *dwarf = search->info->units.items[index].unit;
	AUTO(line_search_free)
	struct line_search unit = { search, .statements.has_only_statements = true };

	TRY(mark_files(search, dwarf, &unit.files));
	if (!unit.files.has_any)
		return NULL;
	TRY(line_table_read(dwarf, search->info->lowest_code, &unit.statements));

	uint32_t column = survey_line(&unit);

	if (column == UINT32_MAX && marks_each_start(&unit, dwarf))
		return NULL;
	TRY(read_scopes_of(search->info, dwarf, &unit.scopes));
	/* Of split DWARF, only the full unit names its producer. */
	return marks_each_start(&unit, unit.scopes.unit) ? take_marked_starts(&unit, column)
							 : take_first_starts(&unit);
}

struct error *debug_info_find_line(struct debug_info *info, struct pool *pool, struct slice file,
				   uint32_t line, struct dwarf_hits *found)
{
	AUTO(text_free) struct text plain = { 0 };

	put_plain_path(&plain, file);
	TRY(text_error(&plain));

	struct code_search search = { info, .file = text_string(&plain), .line = line,
				      .found = found };

	dwarf_file_allow_work(info->dwarf);
	TRY(pool_for(pool, info->units.count, search_lines, &search));

	/* kernel/sys.c is also the end of arch/arm64/kernel/sys.c. */
	const struct file_pair whole = search.from_build_folder;

	if (!found->files.other || !whole.first || whole.other || !slice_find(file, "/"))
		return NULL;
	found->addresses.count = found->next_line = 0;
	found->files = (struct file_pair){ 0 };
	search.file = whole.first;
	return pool_for(pool, info->units.count, search_lines, &search);
}
