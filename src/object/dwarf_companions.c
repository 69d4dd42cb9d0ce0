#include "format/dwarf/companion.h"

#include "base/confine.h"
#include "format/dwarf/die.h"
#include "format/dwarf/package.h"
#include "object/build_id_cache.h"
#include "object/debuginfod.h"

#define DEBUG_ENDING ".debug"

void companion_close(struct companion *companion)
{
	dwarf_file_free(&companion->dwarf);
	debug_section_free(&companion->index);
	elf_file_closep(&companion->elf);
	memset(companion, 0, sizeof(*companion));
}

/* A file's path begins with the root that it was opened under. */
static const char *own_path(const struct companion_search *search)
{
	return path_inside_root(search->options->root, search->file->path) ?: search->file->path;
}

/* A relative name counts from the directory of `other`. */
static void put_path_beside(struct text *path, const char *other, const char *name)
{
	if (*name != '/')
		text_put(path, other, (size_t)(path_base_name(other) - other));
	text_puts(path, name);
}

/* Consumes the path, and leaves `elf` NULL if it is no ELF file. */
static struct error *try_path(const struct companion_search *search, const char *root,
			      struct text *path, struct companion *companion)
{
	const char *name = text_string(path);

	path->size = 0;
	TRY(text_error(path));
	if (companion->elf)
		return NULL;
	return error_tolerate(elf_file_open(root, name, search->options->may_map, &companion->elf));
}

static struct error *load_sections(const struct companion_search *search, bool is_split,
				   struct companion *companion)
{
	companion->dwarf.is_split = is_split;
	return dwarf_file_load_sections(&companion->dwarf, companion->elf, NULL,
					search->options->pool);
}

/* What .gnu_debugaltlink or DWARF 5's .debug_sup says. A supplement's own has no name. */
struct supplement_link {
	const char *name;
	struct build_id id;
};

static struct supplement_link read_debug_sup(const struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".debug_sup");
	struct cursor cursor = elf_cursor(file, section ? section->data : (struct bytes){ 0 });

	cursor_take(&cursor, 3); /* the version, and which side this is */

	const char *name = cursor_string(&cursor);
	struct cursor id = cursor_split(&cursor, cursor_uleb128(&cursor));

	return (struct supplement_link){ name, build_id_from_bytes(id.next, id.left) };
}

static struct supplement_link read_supplement_link(const struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".gnu_debugaltlink");

	if (!section)
		return read_debug_sup(file);

	struct cursor cursor = elf_cursor(file, section->data);
	const char *name = cursor_string(&cursor);

	return (struct supplement_link){ name, build_id_from_bytes(cursor.next, cursor.left) };
}

static void close_unless_it_has_id(struct companion *supplement, const struct build_id *id)
{
	if (!supplement->elf)
		return;

	struct supplement_link own = read_debug_sup(supplement->elf);

	if (!build_id_matches(id, own.id.size ? &own.id : &supplement->elf->build_id))
		companion_close(supplement);
}

static struct error *try_supplement(const struct companion_search *search, const char *root,
				    struct text *path, const struct build_id *id,
				    struct companion *supplement)
{
	TRY(try_path(search, root, path, supplement));
	close_unless_it_has_id(supplement, id);
	return NULL;
}

static struct error *fetch_supplement(const struct debug_info_options *options,
				      const struct build_id *id, struct companion *supplement)
{
	struct debuginfod_query query = { DEBUGINFOD_DEBUG_FILE, id };
	AUTO(file_close) struct file download = { 0 };

	TRY(debuginfod_fetch(options->servers, &query, &download));
	TRY(elf_file_load(&download, options->may_map, &supplement->elf));
	close_unless_it_has_id(supplement, id);
	return NULL;
}

struct error *companion_open_supplement(const struct companion_search *search,
					struct companion *supplement)
{
	struct supplement_link link = read_supplement_link(search->file);
	AUTO(text_free) struct text path = { 0 };

	if (!*link.name || !link.id.size)
		return NULL;
	put_path_beside(&path, own_path(search), link.name);
	TRY(try_supplement(search, search->options->root, &path, &link.id, supplement));
	if (!supplement->elf) {
		build_id_put_path(&path, "/usr/lib/debug", &link.id);
		text_puts(&path, ".debug");
		TRY(try_supplement(search, search->options->root, &path, &link.id, supplement));
	}
	if (!supplement->elf && search->options->cache_entry) {
		text_printf(&path, "%s/" CACHED_SUPPLEMENT, search->options->cache_entry);
		TRY(try_supplement(search, NULL, &path, &link.id, supplement));
	}
	if (!supplement->elf && search->options->servers)
		TRY(error_tolerate(fetch_supplement(search->options, &link.id, supplement)));
	if (!supplement->elf)
		return NULL;
	TRY(load_sections(search, false, supplement));
	return dwarf_file_find_units(&supplement->dwarf, search->options->pool);
}

struct error *companion_open_package(const struct companion_search *search,
				     struct companion *package)
{
	const struct debug_info_options *options = search->options;
	const char *own = own_path(search);
	AUTO(text_free) struct text path = { 0 };

	/* First, since the one beside the program may be of a later build. */
	if (options->cache_entry) {
		text_printf(&path, "%s/" CACHED_PACKAGE, options->cache_entry);
		TRY(try_path(search, NULL, &path, package));
	}
	if (options->program_path) {
		text_printf(&path, "%s.dwp", options->program_path);
		TRY(try_path(search, options->program_root, &path, package));
	}
	text_printf(&path, "%s.dwp", own);
	TRY(try_path(search, options->root, &path, package));
	if (ends_with(own, DEBUG_ENDING)) {
		text_printf(&path, "%.*s.dwp", (int)(strlen(own) - strlen(DEBUG_ENDING)), own);
		TRY(try_path(search, options->root, &path, package));
	}
	if (options->program_path) {
		text_printf(&path, "/usr/lib/debug%s.dwp", options->program_path);
		TRY(try_path(search, options->program_root, &path, package));
	}
	if (!package->elf)
		return NULL;
	TRY(debug_section_load(package->elf, ".debug_cu_index", NULL, &package->index));
	return load_sections(search, true, package);
}

/* Closes the companion unless it holds the unit. */
static struct error *claim_unit(const struct unit *skeleton, struct companion *split,
				const struct unit **result)
{
	TRY(dwarf_file_find_units(&split->dwarf, NULL));
	vec_for_each(unit, &split->dwarf.units) {
		if (unit->split_id == skeleton->split_id) {
			unit->skeleton = skeleton;
			unit->base_address = skeleton->base_address;
			*result = unit;
			return NULL;
		}
	}
	companion_close(split);
	return NULL;
}

static struct error *try_split_file(const struct companion_search *search, const char *root,
				    struct text *path, const struct unit *skeleton,
				    struct companion *split, const struct unit **unit)
{
	TRY(try_path(search, root, path, split));
	if (!split->elf)
		return NULL;
	TRY(load_sections(search, true, split));
	return claim_unit(skeleton, split, unit);
}

struct error *companion_open_split_unit(const struct companion_search *search,
					const struct companion *package,
					const struct unit *skeleton, struct companion *split,
					const struct unit **unit)
{
	const struct debug_info_options *options = search->options;
	AUTO(text_free) struct text path = { 0 };
	struct die root;

	*unit = NULL;
	if (package->elf) {
		package_lend_unit(&package->dwarf, package->index.bytes, skeleton->split_id,
				  &split->dwarf);
		TRY(claim_unit(skeleton, split, unit));
	}
	die_read_root(skeleton, &root);

	const char *name = unit_string(skeleton, die_value(&root, ATTRIBUTE_SPLIT_NAME));
	const char *directory = unit_string(skeleton, die_value(&root, ATTRIBUTE_DIRECTORY));

	if (*unit || !name)
		return NULL;

	/* Where it was compiled, beside the DWARF, beside the program, or in the cache. */
	if (*name != '/' && directory)
		text_printf(&path, "%s/", directory);
	text_puts(&path, name);
	TRY(try_split_file(search, options->root, &path, skeleton, split, unit));
	if (!*unit) {
		put_path_beside(&path, own_path(search), path_base_name(name));
		TRY(try_split_file(search, options->root, &path, skeleton, split, unit));
	}
	if (!*unit && options->program_path) {
		put_path_beside(&path, options->program_path, path_base_name(name));
		TRY(try_split_file(search, options->program_root, &path, skeleton, split, unit));
	}
	if (*unit || !options->cache_entry)
		return NULL;
	text_printf(&path, "%s/" CACHED_SPLIT_UNIT, options->cache_entry, skeleton->split_id);
	return try_split_file(search, NULL, &path, skeleton, split, unit);
}
