#include "tasks/record/keep.h"

#include "base/proc_maps.h"
#include "object/elf/elf_file.h"
#include "object/names.h"
#include "tasks/cache_kernel.h"
#include "tasks/cache_store.h"

#define MAX_PRECAUTION_SIZE (256 * MIB) /* of a file that is kept though it is still in place */

static bool has_id(const struct file *file, const struct build_id *id)
{
	struct build_id found = { 0 };

	error_free(elf_read_build_id(file, &found));
	return build_id_matches(&found, id);
}

static bool is_in_place(const struct mapped_file *mapped)
{
	AUTO(file_close) struct file file = { 0 };

	error_free(file_open(NULL, mapped->path, &file));
	return file.path && has_id(&file, &mapped->id);
}

/* The distribution's files seldom change, and a debug server has them when they do. */
static bool is_from_distribution(const char *path)
{
	return (starts_with(path, "/usr/") && !starts_with(path, "/usr/local/")) ||
	       starts_with(path, "/lib") || starts_with(path, "/bin/") ||
	       starts_with(path, "/sbin/");
}

static struct error *keep_file(const char *cache, const struct mapped_file *mapped)
{
	bool is_apt_to_change = !is_from_distribution(mapped->path) &&
				(size_t)mapped->file.status.st_size <= MAX_PRECAUTION_SIZE;

	if ((!is_apt_to_change && is_in_place(mapped)) || cache_has_elf(cache, &mapped->id, "elf"))
		return NULL;

	AUTO(contents_free) struct contents contents = { 0 };
	size_t length = length_unmarked(slice_of(mapped->path));
	AUTO_FREE char *name = TRY_ALLOC(strndup(mapped->path, length));

	if (!has_id(&mapped->file, &mapped->id))
		return error_new(ERROR_BAD_INPUT, "it was overwritten while it was recorded");
	/* Only write() touches the mapping, and that raises no SIGBUS. */
	TRY(file_load(&mapped->file, true, &contents));
	return cache_store(cache, &(struct cache_entry){ mapped->id, name }, "elf",
			   (struct bytes){ contents.data, contents.size });
}

static struct error *keep_vdso(const char *cache, const struct elf_file *vdso)
{
	if (cache_has_elf(cache, &vdso->build_id, "vdso"))
		return NULL;
	return cache_store(cache, &(struct cache_entry){ vdso->build_id, CACHED_VDSO }, "vdso",
			   (struct bytes){ vdso->image.data, vdso->image.size });
}

static struct error *keep(const char *cache, const struct mapped_files *files,
			  const struct mapped_file *mapped)
{
	if (mapped->mode == MODE_KERNEL)
		return path_is_kernel(mapped->path) ? cache_store_kallsyms(cache, NULL) : NULL;
	if (!mapped->was_sampled)
		return NULL;
	if (streq(mapped->path, CACHED_VDSO))
		return keep_vdso(cache, files->vdso);
	return mapped->file.path ? keep_file(cache, mapped) : NULL;
}

struct error *keep_in_cache(const char *cache, const struct mapped_files *files,
			    const struct notifier *notifier)
{
	size_t failures = 0;

	vec_for_each(each, &files->list) {
		struct error *error = (*each)->id.size ? keep(cache, files, *each) : NULL;

		if (error)
			notify(notifier, failures++ ? NOTICE_DETAIL : NOTICE_WARNING,
			       "%s is not kept in the build-id cache: %s", (*each)->path,
			       error->message);
		TRY(error_tolerate(error));
	}
	if (failures > 1)
		notify(notifier, NOTICE_WARNING, "nor are %zu more files; -v lists them",
		       failures - 1);
	return NULL;
}
