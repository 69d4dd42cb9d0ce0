#include "record/cache/keep_dwarf.h"

#include <stdio.h>

#include "object/build_id_cache.h"
#include "object/dwarf_companions.h"

struct dwarf_keeper {
	const struct kept_dwarf *dwarf;
	struct companion_places places;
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
	AUTO(store_lease_end) struct store_lease lease = { 0 };
	const struct elf_file *supplement;

	if (is_kept(keeper, CACHED_SUPPLEMENT))
		return NULL;
	TRY(store_lease_begin(&lease, NULL, NULL));
	TRY(companion_find_supplement(&keeper->places, keeper->dwarf->copy, &lease, NULL,
				      &supplement));
	return supplement ? store(keeper, CACHED_SUPPLEMENT, supplement) : NULL;
}

/* A package is kept only once it proves to be of this build, by holding one of its units. */
static struct error *keep_unit(struct dwarf_keeper *keeper, const struct split_dwarf *package,
			       const struct dwarf_unit *skeleton)
{
	AUTO(split_dwarf_close) struct split_dwarf split = { 0 };
	char member[32];

	snprintf(member, sizeof(member), CACHED_SPLIT_UNIT, skeleton->split_id);
	if (is_kept(keeper, member))
		return NULL;
	TRY(companion_open_split_unit(&keeper->places, NULL, package, skeleton, &split));
	if (split.elf)
		return store(keeper, member, split.elf);
	return split.unit && !is_kept(keeper, CACHED_PACKAGE)
		       ? store(keeper, CACHED_PACKAGE, package->elf)
		       : NULL;
}

static struct error *keep_split_units(struct dwarf_keeper *keeper)
{
	AUTO(dwarf_file_free) struct dwarf_file main = { 0 };
	AUTO(split_dwarf_close) struct split_dwarf package = { 0 };
	bool has_sought_package = false;

	/* A file with skeleton units always has their addresses in .debug_addr. */
	if (!debug_section_find(keeper->dwarf->copy, ".debug_addr") ||
	    is_kept(keeper, CACHED_PACKAGE))
		return NULL;
	TRY(dwarf_file_load_sections(&main, keeper->dwarf->copy, NULL, NULL));
	TRY(dwarf_file_find_units(&main, NULL));
	vec_for_each(unit, &main.units) {
		if (!unit->split_id)
			continue;
		if (!has_sought_package)
			TRY(companion_open_package(&keeper->places, NULL, &package));
		has_sought_package = true;
		TRY(keep_unit(keeper, &package, unit));
	}
	return NULL;
}

struct error *keep_dwarf_companions(const struct kept_dwarf *dwarf)
{
	AUTO_FREE char *path = TRY_ALLOC(path_under_root(dwarf->root, dwarf->path));
	/* The files are read and not mapped, since a build may be writing them. */
	struct companion_places places = {
		.root = dwarf->root,
		.path = path,
		.program_root = dwarf->root,
		.program_path = dwarf->entry->name,
		.may_map = false,
	};
	struct dwarf_keeper keeper = { dwarf, places, MAX_COPIED_SIZE };
	struct error *error = keep_supplement(&keeper);

	return error_first(error, keep_split_units(&keeper));
}
