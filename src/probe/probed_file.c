#include "probe/probed_file.h"

#include <inttypes.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/proc_maps.h"
#include "format/elf/elf_file.h"

struct file_hunt {
	const char *name;
	struct arena *arena;
	struct probed_path found;
};

/* Whether a path ends in the name, or in the name and a library's suffix. */
static bool is_called(struct slice path, const char *name)
{
	const char *slash = path.size ? memrchr(path.data, '/', path.size) : NULL;
	struct slice base = slash ? slice_between(slash + 1, slice_end(path)) : path;

	if (!slash || !slice_skip(&base, name))
		return false;
	if (ends_with(name, ".so"))
		return !base.size || *base.data == '.';
	if (slice_skip(&base, "-")) /* as in libc-2.31.so */
		return slice_trim(base, DECIMALS ".", "").size == 2 && slice_find(base, ".so");
	return !base.size || slice_starts_with(base, ".so");
}

static bool is_regular(const char *path, struct stat *status)
{
	return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

/* A process may see other files than we do, and may run one that has been replaced. */
static struct error *reach_map(struct file_hunt *hunt, int32_t pid, const struct proc_map *map)
{
	const char *path = TRY_ALLOC(arena_string(hunt->arena, map->path.data, map->path.size));
	const char *root = TRY_ALLOC(arena_printf(hunt->arena, "/proc/%d/root", pid));
	uint64_t start = map->mapping.start.value;
	struct stat ours, theirs;

	if (length_unmarked(map->path) < map->path.size) {
		hunt->found.path = TRY_ALLOC(arena_printf(hunt->arena,
							  "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
							  pid, start, start + map->mapping.size));
		return NULL;
	}

	const char *rooted = TRY_ALLOC(arena_printf(hunt->arena, "%s%s", root, path));
	bool is_ours = is_regular(path, &ours) &&
		       (!is_regular(rooted, &theirs) || is_same_file(&ours, &theirs));

	hunt->found = (struct probed_path){ is_ours ? NULL : root, path };
	return NULL;
}

static struct error *search_maps(struct file_hunt *hunt, int32_t pid)
{
	const char *path = TRY_ALLOC(arena_printf(hunt->arena, "/proc/%d/maps", pid));
	AUTO(contents_free) struct contents maps = { 0 };
	struct proc_map map;
	struct slice line;

	TRY(error_tolerate(path_read_all(NULL, path, LIMIT_TEXT_FILE, &maps)));
	for (struct line_scanner lines = line_scanner_over(maps.data, maps.size);
	     scan_line(&lines, &line);)
		if (proc_map_parse(line, &map) &&
		    is_called((struct slice){ map.path.data, length_unmarked(map.path) },
			      hunt->name))
			return reach_map(hunt, pid, &map);
	return NULL;
}

static struct error *search_folders(struct file_hunt *hunt, const char *list, const char *suffix,
				    int access_mode)
{
	for (struct slice folders = slice_of(list ?: ""); folders.size && !hunt->found.path;) {
		struct slice folder = slice_cut(&folders, ':');
		const char *path = TRY_ALLOC(arena_printf(
			hunt->arena, "%.*s/%s%s", SLICE_ARGS(folder.size ? folder : slice_of(".")),
			hunt->name, suffix));
		struct stat status;

		if (is_regular(path, &status) && access(path, access_mode) == 0)
			hunt->found.path = path;
	}
	return NULL;
}

static struct error *consider_library(struct file_hunt *hunt, struct slice listed)
{
	const char *path = TRY_ALLOC(arena_string(hunt->arena, listed.data, listed.size));
	AUTO(file_close) struct file file = { 0 };
	struct stat known;
	Elf32_Ehdr header = { 0 }; /* begins as a 64-bit one does */

	TRY(error_tolerate(file_open(NULL, path, &file)
				   ?: file_read_at(&file, 0, &header, sizeof(header))));

	bool is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;

	if (is_64_bit != (sizeof(long) == sizeof(uint64_t)) ||
	    arch_from_elf(header.e_machine, is_64_bit) != arch_of_this_machine())
		return NULL;
	if (hunt->found.path && is_regular(hunt->found.path, &known) &&
	    !is_same_file(&known, &file.status))
		return error_new(ERROR_USAGE, "%s could be %s or %s", hunt->name, hunt->found.path,
				 path);
	hunt->found.path = path;
	return NULL;
}

/* Every version of the loader's cache has each library's path as a string. */
static struct error *search_loader_cache(struct file_hunt *hunt)
{
	AUTO(contents_free) struct contents cache = { 0 };

	TRY(error_tolerate(path_read_all(NULL, "/etc/ld.so.cache", LIMIT_TEXT_FILE, &cache)));
	for (struct slice rest = { (const char *)cache.data, cache.size }; rest.size;) {
		struct slice string = slice_cut(&rest, '\0');

		if (slice_starts_with(string, "/") && is_called(string, hunt->name))
			TRY(consider_library(hunt, string));
	}
	return NULL;
}

struct error *probed_file_find(struct slice typed, int32_t pid, struct arena *arena,
			       struct probed_path *found)
{
	struct file_hunt hunt = { TRY_ALLOC(arena_string(arena, typed.data, typed.size)), arena };
	const char *libraries = getenv("LD_LIBRARY_PATH");

	if (strchr(hunt.name, '/'))
		hunt.found.path = hunt.name;
	else if (pid)
		TRY(search_maps(&hunt, pid));
	TRY(search_folders(&hunt, getenv("PATH"), "", X_OK));
	TRY(search_folders(&hunt, ".", "", R_OK));
	TRY(search_folders(&hunt, libraries, "", R_OK));
	TRY(search_folders(&hunt, libraries, ".so", R_OK));
	if (!hunt.found.path)
		TRY(search_loader_cache(&hunt));
	*found = hunt.found;
	return found->path
		       ? NULL
		       : error_new(ERROR_NOT_FOUND,
				   "there is no command or library %s; give its path", hunt.name);
}
