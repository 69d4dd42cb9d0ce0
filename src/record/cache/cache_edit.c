#include "record/cache/cache_edit.h"

#include <errno.h>

#include "format/elf/checksum.h"
#include "format/elf/elf_file.h"
#include "format/zip.h"
#include "record/cache/cache_store.h"
#include "record/live/map_identity.h"

static bool is_debug_file(const struct elf_file *elf)
{
	const struct elf_section *text = elf_file_section(elf, ".text");

	return text && text->header.sh_type == SHT_NOBITS;
}

/* `id` is what the cache keeps the file under: its build-id, or else an id made of its checksum. */
static struct error *open_identified(const char *path, struct elf_file **elf, struct build_id *id)
{
	AUTO(file_close) struct file file = { 0 };
	struct build_identity build = { 0 };

	TRY(file_open_through_zip(NULL, path, &file));
	TRY(elf_file_load(&file, true, elf));
	build.id = (*elf)->build_id;
	if (!build.id.size && !is_debug_file(*elf))
		TRY(checksum_read(&file, &build.checksum));
	*id = build_cache_id(&build);
	return id->size ? NULL
			: error_new(ERROR_BAD_INPUT, "%s: it has no build-id; link with --build-id",
				    path);
}

static struct error *store(const char *cache, const char *path, bool replace)
{
	AUTO(elf_file_closep) struct elf_file *file = NULL;
	struct build_id id;

	TRY(open_identified(path, &file, &id));

	const char *member = is_debug_file(file) ? "debug" : "elf";
	AUTO_FREE char *name = realpath(path, NULL); /* an entry of a zip has none */
	struct cache_entry entry = { id, name ?: path, file->status.st_mtim };

	if (replace || !cache_has_elf(cache, &id, member))
		return cache_store(cache, &entry, member,
				   (struct bytes){ file->image.data, file->image.size });
	cache_refresh(cache, &entry, member);
	return NULL;
}

struct error *cache_add_file(const char *cache, const char *path)
{
	return store(cache, path, false);
}

struct error *cache_update_file(const char *cache, const char *path)
{
	return store(cache, path, true);
}

/*
 * Removes the entries that have this `id` or `name`, or all if both are NULL. Unless `wanted` is
 * NULL, finding none is an error, which quotes it.
 */
static struct error *remove_matches(const char *cache, const struct build_id *id, const char *name,
				    const char *wanted)
{
	AUTO(cache_contents_free) struct cache_contents contents = { 0 };
	bool found = false;

	TRY(cache_list(cache, &contents));
	vec_for_each(entry, &contents.entries) {
		if ((id && !build_id_matches(&entry->id, id)) ||
		    (name && !streq(entry->name, name)))
			continue;
		TRY(cache_remove(cache, entry));
		found = true;
	}
	return found || !wanted ? NULL
				: error_new(ERROR_NOT_FOUND, "%s is not in %s", wanted, cache);
}

struct error *cache_remove_build(const char *cache, const char *path_or_id)
{
	AUTO(elf_file_closep) struct elf_file *file = NULL;
	struct build_id id;
	AUTO(error_freep) struct error *error = open_identified(path_or_id, &file, &id);

	if (error && !build_id_from_hex(path_or_id, &id))
		return TAKE(error);
	return remove_matches(cache, &id, NULL, path_or_id);
}

struct error *cache_purge_name(const char *cache, const char *name)
{
	AUTO_FREE char *resolved = realpath(name, NULL);

	return remove_matches(cache, NULL, resolved ?: name, name);
}

struct error *cache_purge_all(const char *cache)
{
	return remove_matches(cache, NULL, NULL, NULL);
}
