/* Where a separate debug file may be: under the build-id, or where the debug link points. */
#include "object/build_id_cache.h"
#include "object/user/sources.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct debug_link {
	const char *name; /* NULL if there is none */
	uint32_t crc;
};

static struct debug_link debug_link_of(const struct source *program)
{
	const struct elf_section *section =
		program ? elf_file_section(program->elf, ".gnu_debuglink") : NULL;

	if (!section)
		return (struct debug_link){ 0 };

	struct cursor cursor = elf_cursor(program->elf, section->data);
	struct debug_link link = { cursor_string(&cursor) };
	size_t name_size = strlen(link.name) + 1;

	cursor_take(&cursor, align_up(name_size, sizeof(link.crc)) - name_size);
	link.crc = cursor_u32(&cursor);
	return cursor.overrun || !*link.name ? (struct debug_link){ 0 } : link;
}

static struct error *try_by_id(struct search *search, const char *root)
{
	AUTO(text_free) struct text path = { 0 };

	if (!search->sources->id.size)
		return NULL;
	build_id_put_path(&path, DEBUG_DIRECTORY, &search->sources->id);
	TRY(text_error(&path));
	return search_try(search, (struct candidate){ .kind = "debug file", .root = root },
			  "%s.debug", text_string(&path));
}

static struct error *try_by_link(struct search *search, const char *root, const char *path)
{
	struct debug_link link = debug_link_of(search->roles->code);
	int directory = (int)(path_base_name(path) - path);
	struct candidate file = { .kind = "debug file", .root = root, .crc = &link.crc };

	if (!link.name)
		return NULL;
	/* Debian's links repeat the build-id, and lead nowhere else. */
	file.is_long_shot = search->sources->id.size;
	TRY(search_try(search, file, "%.*s%s", directory, path, link.name));
	TRY(search_try(search, file, "%.*s.debug/%s", directory, path, link.name));
	return search_try(search, file, DEBUG_DIRECTORY "%.*s%s", directory, path, link.name);
}

/* Nothing but a build-id could tie these to the program. */
static struct error *try_by_name(struct search *search, const char *root, const char *path)
{
	struct candidate file = { .kind = "debug file", .root = root, .is_long_shot = true };
	const char *name = path_base_name(path);

	if (!search->sources->id.size)
		return NULL;
	TRY(search_try(search, file, "%s.debug", path));
	TRY(search_try(search, file, "%.*s.debug/%s", (int)(name - path), path, name));
	TRY(search_try(search, file, DEBUG_DIRECTORY "%s.debug", path));
	TRY(search_try(search, file, DEBUG_DIRECTORY "%s", path));
	/* Older packages keep the paths from before /lib moved into /usr. */
	if (starts_with(path, "/usr/"))
		TRY(search_try(search, file, DEBUG_DIRECTORY "%s", path + strlen("/usr")));
	return NULL;
}

static struct error *try_root(struct search *search, const char *root, const char *path)
{
	TRY(try_by_id(search, root));
	if (*path != '/')
		return NULL;
	TRY(try_by_link(search, root, path));
	return try_by_name(search, root, path);
}

struct error *search_for_debug_file(struct search *search)
{
	const struct system *system = search->object->system;
	const struct live_process *process = &search->sources->process;
	AUTO_FREE char *path = program_path(search->object);

	if (!path)
		return error_no_memory();
	if (process->is_contained)
		TRY(try_root(search, process->root, path));
	if (system->has_root)
		TRY(try_root(search, system->file_root, path));
	TRY(search_try_cache(search, "debug"));
	/* The program may have been stripped since it was cached. */
	return search_try_cache(search, "elf");
}
