#include "object/user/lines.h"

#include "base/clock.h"

struct user_lines_request {
	struct user_lines *lines;
	struct object *object;
	struct user_sources *sources;
};

static struct error *load(void *context)
{
	const struct user_lines_request *call = context;
	const struct system *system = call->object->system;
	const struct source_roles *roles;

	TRY(user_sources_find(call->object, call->sources, NEED_LINES, &roles));
	TRY(go_code_get(roles->tables, &call->lines->go));
	if (call->lines->go && !roles->dwarf)
		user_source_note_use(roles->tables, NEED_LINES);
	if (!roles->dwarf)
		return NULL;

	AUTO_FREE char *path = TRY_ALLOC(program_path(call->object));
	AUTO(text_free) struct text cache_entry = { 0 };

	user_sources_put_cache_entry(&cache_entry, call->object, call->sources);

	const struct user_source *program = roles->tables ?: roles->dwarf;
	struct dwarf_request request = {
		.file = roles->dwarf->elf,
		.root = roles->dwarf->root ?: system->file_root,
		.cache_entry = cache_entry.size ? text_string(&cache_entry) : NULL,
		.program = program->elf,
		.program_root = program->root ?: system->file_root,
		.program_path = system->has_root && *path == '/' ? path : NULL,
		.asks_servers = true,
	};

	TRY(text_error(&cache_entry));
	TRY(error_tolerate(shared_dwarf_get(system->catalog, &request, &call->lines->dwarf)));
	if (call->lines->dwarf.info)
		user_source_note_use(roles->dwarf, NEED_LINES);
	return NULL;
}

struct error *user_lines_get(struct user_lines *lines, struct object *object,
			     struct user_sources *sources, struct debug_info **debug_info)
{
	TRY(once_run(&lines->once, load, &(struct user_lines_request){ lines, object, sources }));
	*debug_info = lines->dwarf.info;
	return NULL;
}

struct error *user_lines_at(struct user_lines *lines, struct object *object,
			    struct user_sources *sources, struct link_addr address,
			    struct source_lines *found)
{
	struct debug_info *info;

	TRY(user_lines_get(lines, object, sources, &info));
	TRY(shared_dwarf_lines_at(&lines->dwarf, address, found));
	if (found->levels.count || !lines->go)
		return NULL;

	const struct go_table *table = &lines->go->table;

	return go_table_lines_at(table, address, timespec_to_ns(table->file->status.st_mtim),
				 found);
}
