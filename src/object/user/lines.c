#include "object/user/lines.h"

#include "base/clock.h"

struct load_call {
	struct user_lines *lines;
	struct object *object;
	struct sources *sources;
};

static struct error *load(void *context)
{
	const struct load_call *call = context;
	struct user_lines *lines = call->lines;
	const struct system *system = call->object->system;
	const struct roles *roles;

	TRY(sources_find(call->object, call->sources, NEED_LINES, &roles));
	if (!roles->dwarf)
		return NULL;
	lines->program_path = TRY_ALLOC(program_path(call->object));
	sources_put_cache_entry(&lines->cache_entry, call->object, call->sources);

	const struct source *program = roles->tables ?: roles->dwarf;
	struct debug_info_options options = {
		.root = roles->dwarf->root ?: system->file_root,
		.cache_entry = lines->cache_entry.size ? text_string(&lines->cache_entry) : NULL,
		.program_root = program->root ?: system->file_root,
		.program_path = system->has_root && *lines->program_path == '/'
					? lines->program_path
					: NULL,
		.built_by = timespec_to_ns(program->elf->status.st_mtim),
		.may_map = system->catalog->options.may_map,
		.pool = system->catalog->pool,
		.servers = system->catalog,
	};

	TRY(text_error(&lines->cache_entry));
	TRY(error_tolerate(debug_info_open(roles->dwarf->elf, &options, &lines->debug_info)));
	if (lines->debug_info)
		source_note_use(roles->dwarf, NEED_LINES);
	return NULL;
}

struct error *user_lines_get(struct user_lines *lines, struct object *object,
			     struct sources *sources, struct debug_info **debug_info)
{
	TRY(once_run(&lines->once, load, &(struct load_call){ lines, object, sources }));
	*debug_info = lines->debug_info;
	return NULL;
}

void user_lines_free(struct user_lines *lines)
{
	debug_info_close(lines->debug_info);
	text_free(&lines->cache_entry);
	free(lines->program_path);
}
