#include "object/user/find_debug_file.h"

#include "format/elf/debug_link.h"
#include "format/zip.h"
#include "object/build_id_cache.h"
#include "object/user/sources.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

PRINTF_LIKE(3, 4)
static struct error *add(struct debug_places *places, struct debug_place place, const char *format,
			 ...)
{
	va_list arguments;

	va_start(arguments, format);
	place.path = arena_vprintf(&places->arena, format, arguments);
	va_end(arguments);
	return place.path ? vec_push(&places->list, place) : error_no_memory();
}

static struct error *add_by_id(struct debug_places *places, const struct build_id *id)
{
	AUTO(text_free) struct text path = { 0 };

	build_id_put_path(&path, DEBUG_DIRECTORY, id);
	TRY(text_error(&path));
	return add(places, (struct debug_place){ 0 }, "%s.debug", text_string(&path));
}

static struct error *add_by_link(struct debug_places *places, const char *path,
				 struct debug_link link, bool has_id)
{
	int directory = (int)(path_base_name(path) - path);
	/* Debian's links repeat the build-id, and lead nowhere else. */
	struct debug_place place = { .is_linked = true, .is_long_shot = has_id };

	places->link_crc = link.crc;
	TRY(add(places, place, "%.*s%s", directory, path, link.name));
	TRY(add(places, place, "%.*s.debug/%s", directory, path, link.name));
	return add(places, place, DEBUG_DIRECTORY "%.*s%s", directory, path, link.name);
}

static struct error *add_by_name(struct debug_places *places, const char *path)
{
	struct debug_place place = { .is_long_shot = true };
	const char *name = path_base_name(path);

	TRY(add(places, place, "%s.debug", path));
	TRY(add(places, place, "%.*s.debug/%s", (int)(name - path), path, name));
	TRY(add(places, place, DEBUG_DIRECTORY "%s.debug", path));
	TRY(add(places, place, DEBUG_DIRECTORY "%s", path));
	/* Older packages keep the paths from before /lib moved into /usr. */
	if (starts_with(path, "/usr/"))
		TRY(add(places, place, DEBUG_DIRECTORY "%s", path + strlen("/usr")));
	return NULL;
}

struct error *debug_places_list(const struct elf_file *program, const char *path,
				const struct build_id *id, struct debug_places *places)
{
	struct debug_link link = debug_link_of(program);

	if (id->size)
		TRY(add_by_id(places, id));
	if (*path != '/')
		return NULL;
	if (link.name)
		TRY(add_by_link(places, path, link, id->size));
	/* The debug file of a library in a zip may lie beside the zip. */
	if (link.name && *zip_entry_suffix(path)) {
		size_t length = (size_t)(zip_entry_suffix(path) - path);

		TRY(add_by_link(places, TRY_ALLOC(arena_string(&places->arena, path, length)), link,
				true));
	}
	/* Only a build-id could tie a file that is found by name to the program. */
	return id->size ? add_by_name(places, path) : NULL;
}

void debug_places_free(struct debug_places *places)
{
	vec_free(&places->list);
	arena_free(&places->arena);
}

static struct error *try_root(struct user_search *search, const char *root,
			      const struct debug_places *places)
{
	vec_for_each(place, &places->list) {
		struct user_candidate file = {
			.kind = "debug file",
			.root = root,
			.is_long_shot = place->is_long_shot,
			.crc = place->is_linked ? &places->link_crc : NULL,
		};

		TRY(user_search_try(search, file, "%s", place->path));
	}
	return NULL;
}

struct error *user_search_for_debug_file(struct user_search *search)
{
	const struct system *system = search->object->system;
	const struct live_process *process = &search->sources->process;
	const struct user_source *program = search->roles->tables;
	AUTO(debug_places_free) struct debug_places places = { 0 };
	AUTO_FREE char *path = TRY_ALLOC(program_path(search->object));

	TRY(debug_places_list(program ? program->elf : NULL, path, &search->sources->id, &places));
	if (process->is_contained)
		TRY(try_root(search, process->root, &places));
	if (system->has_root)
		TRY(try_root(search, system->file_root, &places));
	TRY(user_search_try_cache(search, "debug"));
	/* The program may have been stripped since it was cached. */
	TRY(user_search_try_cache(search, "elf"));
	if (!search->roles->symbols)
		TRY(user_search_try_cache(search, CACHED_ABRIDGED_DEBUG));
	return NULL;
}
