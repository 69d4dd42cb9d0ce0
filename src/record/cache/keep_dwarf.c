#include "record/cache/keep_dwarf.h"

#include <stdio.h>

#include "format/dwarf/companion.h"
#include "object/build_id_cache.h"

struct dwarf_keeper {
	const struct kept_dwarf *dwarf;
	struct companion_search search;
	uint64_t room; /* how many more bytes may be copied */
};

static bool is_kept(const struct dwarf_keeper *keeper, const char *member)
{
	return cache_has(keeper->dwarf->cache, &keeper->dwarf->entry->id, member);
}

static struct error *store(struct dwarf_keeper *keeper, const char *member,
			   const struct elf_file *elf)
{
	if (elf->image.size > keeper->room)
		return error_new(ERROR_LIMIT, "its other DWARF files, such as %s, are over %d MiB",
				 path_base_name(elf->path), (int)(MAX_COPIED_SIZE / MIB));
	keeper->room -= elf->image.size;
	return cache_store(keeper->dwarf->cache, keeper->dwarf->entry, member,
			   (struct bytes){ elf->image.data, elf->image.size });
}

static struct error *keep_supplement(struct dwarf_keeper *keeper)
{
	AUTO(companion_close) struct companion supplement = { 0 };

	if (!is_kept(keeper, CACHED_SUPPLEMENT))
		TRY(companion_open_supplement(&keeper->search, &supplement));
	return supplement.elf ? store(keeper, CACHED_SUPPLEMENT, supplement.elf) : NULL;
}

/* A package is kept only once it proves to be of this build, by holding one of its units. */
static struct error *keep_unit(struct dwarf_keeper *keeper, const struct companion *package,
			       const struct unit *skeleton)
{
	AUTO(companion_close) struct companion split = { 0 };
	const struct unit *unit;
	char member[32];

	snprintf(member, sizeof(member), CACHED_SPLIT_UNIT, skeleton->split_id);
	if (is_kept(keeper, member))
		return NULL;
	TRY(companion_open_split_unit(&keeper->search, package, skeleton, &split, &unit));
	if (split.elf)
		return store(keeper, member, split.elf);
	return unit && !is_kept(keeper, CACHED_PACKAGE)
		       ? store(keeper, CACHED_PACKAGE, package->elf)
		       : NULL;
}

static struct error *keep_split_units(struct dwarf_keeper *keeper)
{
	AUTO(dwarf_file_free) struct dwarf_file main = { 0 };
	AUTO(companion_close) struct companion package = { 0 };
	bool has_sought_package = false;

	/* A file with skeleton units always has their addresses in .debug_addr. */
	if (!debug_section_find(keeper->search.file, ".debug_addr") ||
	    is_kept(keeper, CACHED_PACKAGE))
		return NULL;
	TRY(dwarf_file_load_sections(&main, keeper->search.file, NULL, NULL));
	TRY(dwarf_file_find_units(&main, NULL));
	vec_for_each(unit, &main.units) {
		if (!unit->split_id)
			continue;
		if (!has_sought_package)
			TRY(companion_open_package(&keeper->search, &package));
		has_sought_package = true;
		TRY(keep_unit(keeper, &package, unit));
	}
	return NULL;
}

struct error *keep_dwarf_companions(const struct kept_dwarf *dwarf)
{
	/* The files are read and not mapped, since a build may be writing them. */
	struct debug_info_options options = {
		.root = dwarf->root,
		.program_root = dwarf->root,
		.program_path = dwarf->entry->name,
		.may_map = false,
	};
	AUTO_FREE char *path = TRY_ALLOC(path_under_root(dwarf->root, dwarf->path));
	struct elf_file in_place = *dwarf->copy;
	struct dwarf_keeper keeper = { dwarf, { &in_place, &options }, MAX_COPIED_SIZE };

	in_place.path = path;

	struct error *error = keep_supplement(&keeper);

	return error_first(error, keep_split_units(&keeper));
}
