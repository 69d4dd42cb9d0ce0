#include "object/dwarf_companions.h"

#include "base/confine.h"
#include "format/dwarf/supplement.h"
#include "object/build_id_cache.h"
#include "object/debuginfod.h"
#include "object/shared_files.h"

#define DEBUG_ENDING ".debug"

static const char *own_path(const struct companion_places *places)
{
	return path_inside_root(places->root, places->path) ?: places->path;
}

/* Appends `name`, which is relative to the directory of `other` unless it is absolute. */
static void put_path_beside(struct text *path, const char *other, const char *name)
{
	if (*name != '/')
		text_put(path, other, (size_t)(path_base_name(other) - other));
	text_puts(path, name);
}

/* Opens `path` and empties it for reuse. `file` stays closed if it cannot be opened. */
static struct error *open_path(const char *root, struct text *path, struct file *file)
{
	const char *name = text_string(path);

	path->size = 0;
	TRY(text_error(path));
	return error_tolerate(file_open(root, name, file));
}

struct supplement_search {
	struct store_lease *lease;
	bool may_map;
	struct build_id id;
	const struct elf_file *found;
};

static struct error *offer_supplement(struct supplement_search *search, const struct file *file)
{
	const struct elf_file *elf = NULL;

	if (file->path)
		TRY(error_tolerate(shared_elf(search->lease, file, search->may_map, &elf)));
	if (!elf)
		return NULL;

	struct build_id id = supplement_id(elf);

	if (build_id_matches(&search->id, &id))
		search->found = elf;
	else
		store_release(search->lease, elf);
	return NULL;
}

static struct error *try_supplement(struct supplement_search *search, const char *root,
				    struct text *path)
{
	AUTO(file_close) struct file file = { 0 };

	TRY(open_path(root, path, &file));
	return offer_supplement(search, &file);
}

static struct error *fetch_supplement(struct supplement_search *search, struct catalog *servers)
{
	struct debuginfod_query query = { DEBUGINFOD_DEBUG_FILE, &search->id };
	AUTO(file_close) struct file download = { 0 };

	TRY(error_tolerate(debuginfod_fetch(servers, &query, &download)));
	return offer_supplement(search, &download);
}

struct error *companion_find_supplement(const struct companion_places *places,
					const struct elf_file *file, struct store_lease *lease,
					struct catalog *servers, const struct elf_file **supplement)
{
	struct supplement_link link = supplement_link_of(file);
	struct supplement_search search = { lease, places->may_map, link.id };
	AUTO(text_free) struct text path = { 0 };

	*supplement = NULL;
	if (!*link.name || !link.id.size)
		return NULL;
	put_path_beside(&path, own_path(places), link.name);
	TRY(try_supplement(&search, places->root, &path));
	if (!search.found) {
		build_id_put_path(&path, "/usr/lib/debug", &link.id);
		text_puts(&path, DEBUG_ENDING);
		TRY(try_supplement(&search, places->root, &path));
	}
	if (!search.found && places->cache_entry) {
		text_printf(&path, "%s/" CACHED_SUPPLEMENT, places->cache_entry);
		TRY(try_supplement(&search, NULL, &path));
	}
	if (!search.found && servers)
		TRY(fetch_supplement(&search, servers));
	*supplement = search.found;
	return NULL;
}

/* Empties `path`, and sets `split->elf` to the ELF file there, unless it is set already. */
static struct error *try_path(const struct companion_places *places, const char *root,
			      struct text *path, struct split_dwarf *split)
{
	AUTO(file_close) struct file file = { 0 };

	if (split->elf) {
		path->size = 0;
		return NULL;
	}
	TRY(open_path(root, path, &file));
	return file.path ? error_tolerate(elf_file_load(&file, places->may_map, &split->elf))
			 : NULL;
}

struct error *companion_open_package(const struct companion_places *places, struct pool *pool,
				     struct split_dwarf *package)
{
	const char *own = own_path(places);
	AUTO(text_free) struct text path = { 0 };

	/* The cache goes first, since the package beside the program may be of a later build. */
	if (places->cache_entry) {
		text_printf(&path, "%s/" CACHED_PACKAGE, places->cache_entry);
		TRY(try_path(places, NULL, &path, package));
	}
	if (places->program_path) {
		text_printf(&path, "%s.dwp", places->program_path);
		TRY(try_path(places, places->program_root, &path, package));
	}
	text_printf(&path, "%s.dwp", own);
	TRY(try_path(places, places->root, &path, package));
	if (ends_with(own, DEBUG_ENDING)) {
		text_printf(&path, "%.*s.dwp", (int)(strlen(own) - strlen(DEBUG_ENDING)), own);
		TRY(try_path(places, places->root, &path, package));
	}
	if (places->program_path) {
		text_printf(&path, "/usr/lib/debug%s.dwp", places->program_path);
		TRY(try_path(places, places->program_root, &path, package));
	}
	return package->elf ? split_dwarf_read_package(package, pool) : NULL;
}

struct unit_search {
	const struct companion_places *places;
	struct pool *pool;
	const struct dwarf_unit *skeleton;
	struct split_dwarf *split;
};

static struct error *try_split_file(const struct unit_search *search, const char *root,
				    struct text *path)
{
	TRY(try_path(search->places, root, path, search->split));
	if (!search->split->elf)
		return NULL;
	return split_dwarf_read_unit(search->split, search->skeleton, search->pool);
}

struct error *companion_open_split_unit(const struct companion_places *places, struct pool *pool,
					const struct split_dwarf *package,
					const struct dwarf_unit *skeleton,
					struct split_dwarf *split)
{
	struct unit_search search = { places, pool, skeleton, split };
	struct split_name dwo = split_name_of(skeleton);
	AUTO(text_free) struct text path = { 0 };

	if (package->elf)
		TRY(split_dwarf_borrow_unit(split, skeleton, package));
	if (split->unit || !dwo.name)
		return NULL;

	/* Try the build directory, then beside the DWARF, beside the program, and the cache. */
	if (*dwo.name != '/' && dwo.directory)
		text_printf(&path, "%s/", dwo.directory);
	text_puts(&path, dwo.name);
	TRY(try_split_file(&search, places->root, &path));
	if (!split->unit) {
		put_path_beside(&path, own_path(places), path_base_name(dwo.name));
		TRY(try_split_file(&search, places->root, &path));
	}
	if (!split->unit && places->program_path) {
		put_path_beside(&path, places->program_path, path_base_name(dwo.name));
		TRY(try_split_file(&search, places->program_root, &path));
	}
	if (split->unit || !places->cache_entry)
		return NULL;
	text_printf(&path, "%s/" CACHED_SPLIT_UNIT, places->cache_entry, skeleton->split_id);
	return try_split_file(&search, NULL, &path);
}
