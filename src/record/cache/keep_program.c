#include "record/cache/keep_program.h"

#include "base/proc_maps.h"
#include "format/dwarf/debug_info.h"
#include "format/elf/abridged.h"
#include "format/elf/checksum.h"
#include "format/zip.h"
#include "object/build_id_cache.h"
#include "object/catalog.h"
#include "object/user/find_debug_file.h"
#include "object/user/process.h"
#include "record/cache/cache_store.h"
#include "record/cache/keep_dwarf.h"

/* The state of one call of keep_program(). */
struct program_keeper {
	const char *cache;
	struct cache_entry entry;
	const struct build_identity *build;
	bool wants_whole;
	const char *roots[2]; /* where its other files may be: ours, and its container's */
	size_t root_count;
	struct error *shortfall; /* what was left out, which does not stop the rest */
};

/* A package manager replaces a distribution's files atomically, and only now and then. */
static bool is_from_distribution(const char *path)
{
	static const char *const prefixes[] = { "/usr/",   "/bin/",   "/sbin/",	 "/lib/",
						"/lib32/", "/lib64/", "/libx32/" };

	if (starts_with(path, "/usr/local/") || starts_with(path, "/usr/src/"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(path, prefixes[i]))
			return true;
	return false;
}

static bool is_small(const struct file *file)
{
	return (uint64_t)file->status.st_size <= MAX_COPIED_SIZE;
}

bool program_is_apt_to_change(const struct mapped_file *program)
{
	return !is_from_distribution(program->path) && is_small(&program->file);
}

static bool is_in_place(const struct mapped_file *program)
{
	AUTO(file_close) struct file file = { 0 };

	error_free(file_open_through_zip(NULL, program->path, &file));
	return file.path && (is_same_file(&file.status, &program->file.status) ||
			     build_is_in(&program->build, &file));
}

static struct error *overwritten(void)
{
	return error_new(ERROR_BAD_INPUT, "it was overwritten before it could be copied");
}

static struct cache_entry entry_for(const struct program_keeper *keeper,
				    const struct stat *original)
{
	return (struct cache_entry){ keeper->entry.id, keeper->entry.name, original->st_mtim };
}

/*
 * Whether the cached member is a good copy already. A smaller file of the same build has been
 * stripped, and a hard link that perf made is not a copy.
 */
static bool reuse_copy(const struct program_keeper *keeper, const char *member,
		       const struct file *file)
{
	AUTO(file_close) struct file copy = { 0 };
	struct cache_entry entry = entry_for(keeper, &file->status);

	error_free(cache_open(keeper->cache, &entry.id, member, &copy));
	if (!copy.path || is_same_file(&copy.status, &file->status) ||
	    copy.status.st_size < file->status.st_size ||
	    (keeper->build->id.size && !build_is_in(keeper->build, &copy)))
		return false;
	cache_refresh(keeper->cache, &entry, member);
	return true;
}

/* Copies the file, and discards the copy if the file has changed since `file->status`. */
static struct error *store_copy(const struct program_keeper *keeper, const char *member,
				const struct file *file)
{
	AUTO(contents_free) struct contents contents = { 0 };
	struct cache_entry entry = entry_for(keeper, &file->status);
	struct stat after;

	/* Only write() touches the mapping, and that raises no SIGBUS. */
	TRY(file_load(file, true, &contents));

	struct error *error = cache_store(keeper->cache, &entry, member,
					  (struct bytes){ contents.data, contents.size });

	if (file_current_status(file, &after) && is_same_version(&file->status, &after))
		return error;
	if (!error)
		cache_discard(keeper->cache, &keeper->entry.id, member);
	return error_first(overwritten(), error);
}

static struct error *store_abridged(const struct program_keeper *keeper, const char *member,
				    const struct elf_file *elf)
{
	AUTO(text_free) struct text copy = { 0 };
	struct cache_entry entry = entry_for(keeper, &elf->status);

	/* Without sections it has no symbols to lose. */
	if (!elf->sections.count || cache_has(keeper->cache, &keeper->entry.id, member))
		return NULL;
	TRY(elf_file_abridge(elf, &copy));
	return cache_store(keeper->cache, &entry, member,
			   (struct bytes){ (uint8_t *)copy.data, copy.size });
}

/* Opens the cached copy, which is safe to map; the original may shrink at any moment. */
static struct error *open_copy(const struct program_keeper *keeper, const char *member,
			       struct elf_file **elf)
{
	AUTO(file_close) struct file copy = { 0 };

	TRY(cache_open(keeper->cache, &keeper->entry.id, member, &copy));
	return elf_file_load(&copy, true, elf);
}

static struct error *abridge(struct program_keeper *keeper, const char *member,
			     const struct file *file, struct elf_file **elf)
{
	TRY(elf_file_load(file, true, elf));
	if (keeper->wants_whole)
		keeper->shortfall = error_first(
			keeper->shortfall,
			error_new(ERROR_LIMIT, "%s is over %d MiB, so only its symbols are",
				  path_base_name(file->path), (int)(MAX_COPIED_SIZE / MIB)));
	return store_abridged(keeper, member, *elf);
}

static void keep_companions(struct program_keeper *keeper, const struct elf_file *elf,
			    const char *path)
{
	if (!keeper->wants_whole || !elf_file_has_dwarf(elf))
		return;
	for (size_t i = 0; i < keeper->root_count; i++) {
		struct kept_dwarf dwarf = { keeper->cache, &keeper->entry, elf, path,
					    keeper->roots[i] };

		keeper->shortfall = error_first(keeper->shortfall, keep_dwarf_companions(&dwarf));
	}
}

static bool is_debug_file_of(const struct build_identity *build, const struct debug_places *places,
			     const struct file *file)
{
	uint32_t crc = ~places->link_crc;

	if (build->id.size)
		return build_is_in(build, file);
	error_free(file_crc32(file, &crc));
	return crc == places->link_crc;
}

/* Leaves `file` closed if there is none. */
static struct error *open_debug_file(const struct program_keeper *keeper,
				     const struct debug_places *places, const struct file *program,
				     struct file *file, const char **path)
{
	for (size_t i = 0; i < keeper->root_count; i++) {
		vec_for_each(place, &places->list) {
			TRY(error_tolerate(
				file_open_through_zip(keeper->roots[i], place->path, file)));
			*path = place->path;
			if (file->path && !is_same_file(&file->status, &program->status) &&
			    is_debug_file_of(keeper->build, places, file))
				return NULL;
			file_close(file);
		}
	}
	return NULL;
}

static struct error *keep_debug_file(struct program_keeper *keeper, const struct file *program,
				     const struct elf_file *program_elf)
{
	AUTO(debug_places_free) struct debug_places places = { 0 };
	AUTO(elf_file_closep) struct elf_file *elf = NULL;
	AUTO(file_close) struct file file = { 0 };
	const char *path = NULL;

	TRY(debug_places_list(program_elf, keeper->entry.name, &keeper->build->id, &places));
	TRY(open_debug_file(keeper, &places, program, &file, &path));
	if (!file.path)
		return NULL;
	if (!keeper->wants_whole || !is_small(&file))
		return abridge(keeper, CACHED_ABRIDGED_DEBUG, &file, &elf);
	if (!reuse_copy(keeper, "debug", &file))
		TRY(store_copy(keeper, "debug", &file));
	TRY(open_copy(keeper, "debug", &elf));
	keep_companions(keeper, elf, path);
	return NULL;
}

/* Checks the contents again and refreshes the status, which a mere `touch` may have changed. */
static struct error *check_again(const struct build_identity *build, struct file *file)
{
	off_t size = file->status.st_size;

	return file_current_status(file, &file->status) && file->status.st_size == size &&
			       build_is_in(build, file)
		       ? NULL
		       : overwritten();
}

static struct error *keep_all(struct program_keeper *keeper, const struct mapped_file *program)
{
	AUTO(elf_file_closep) struct elf_file *elf = NULL;
	AUTO(file_close) struct file file = { 0 };
	bool is_copied = program_is_apt_to_change(program) || !is_in_place(program);

	keeper->wants_whole = is_copied || !is_from_distribution(program->path);
	if (!keeper->wants_whole &&
	    cache_has(keeper->cache, &keeper->entry.id, CACHED_ABRIDGED_DEBUG) &&
	    cache_has(keeper->cache, &keeper->entry.id, CACHED_ABRIDGED_ELF))
		return NULL;
	TRY(mapped_file_open(program, &file));
	if (!is_copied) {
		TRY(check_again(keeper->build, &file));
		TRY(abridge(keeper, CACHED_ABRIDGED_ELF, &file, &elf));
	} else {
		if (!reuse_copy(keeper, "elf", &file)) {
			TRY(check_again(keeper->build, &file));
			TRY(store_copy(keeper, "elf", &file));
		}
		TRY(open_copy(keeper, "elf", &elf));
	}
	if (is_copied)
		keep_companions(keeper, elf, keeper->entry.name);
	if (elf_file_has_dwarf(elf) && elf_file_section_of_type(elf, SHT_SYMTAB))
		return NULL;
	return keep_debug_file(keeper, &file, elf);
}

struct error *keep_program(const char *cache, const struct mapped_file *program)
{
	size_t length = length_unmarked(slice_of(program->path));
	AUTO_FREE char *name = TRY_ALLOC(strndup(program->path, length));
	struct live_process process;

	TRY(process_find(&(struct system){ .guest_pid = HOST_PID, .is_live = true }, program->pid,
			 &process));

	struct program_keeper keeper = {
		.cache = cache,
		.entry = { build_cache_id(&program->build), name },
		.build = &program->build,
		.roots = { NULL, process.root },
		.root_count = process.is_contained ? 2 : 1,
	};
	struct error *error = keep_all(&keeper, program);

	return error_first(error, keeper.shortfall);
}
