#include "lookup/kernel_build.h"

#include "base/scan.h"
#include "object/kernel/module/layout.h"
#include "object/kernel/root.h"

#define BANNER_START "Linux version "

struct error *module_release(const struct elf_file *module, struct arena *arena,
			     const char **release)
{
	struct slice magic = slice_of(module_info(module, "vermagic")), word;

	*release = NULL;
	if (scan_word(&magic, &word))
		*release = TRY_ALLOC(arena_string(arena, word.data, word.size));
	return NULL;
}

/* Searches for the banner's text, since an image that was unpacked from vmlinuz has no symbols. */
static struct error *vmlinux_release(const struct elf_file *vmlinux, struct arena *arena,
				     const char **release)
{
	const struct elf_section *section = elf_file_section(vmlinux, ".rodata");
	struct bytes data = section ? section->data : (struct bytes){ 0 };
	const uint8_t *banner =
		data.size ? memmem(data.data, data.size, BANNER_START, strlen(BANNER_START)) : NULL;

	if (!banner)
		return NULL;

	size_t size = strnlen((const char *)banner, data.size - (size_t)(banner - data.data));

	return banner_release((struct bytes){ banner, size }, arena, release);
}

static struct error *release_of_file(const char *path, bool may_map, struct arena *arena,
				     const char **release)
{
	AUTO(elf_file_closep) struct elf_file *file = NULL;

	TRY(error_tolerate(elf_file_open(NULL, path, may_map, &file)));
	if (!file)
		return NULL;
	return (file->header.e_type == ET_REL ? module_release : vmlinux_release)(file, arena,
										  release);
}

struct error *named_kernel_release(const struct search_options *search, struct arena *arena,
				   const char **release)
{
	AUTO(module_tree_free) struct module_tree tree = { 0 };
	const struct module_path *file, *first = NULL;

	*release = NULL;
	if (search->host.vmlinux)
		TRY(release_of_file(search->host.vmlinux, search->may_map, arena, release));
	if (*release || !search->module_dir)
		return NULL;
	TRY(module_tree_walk(&tree, NULL, search->module_dir));
	table_for_each(file, &tree.by_name)
		first = !first || strcmp(file->path, first->path) < 0 ? file : first;
	return first ? release_of_file(first->path, search->may_map, arena, release) : NULL;
}

struct error *describe_lone_module(const struct elf_file *module, const char *release,
				   struct identity *identity)
{
	AUTO(module_layout_free) struct module_layout layout = { 0 };

	TRY(module_layout_compute(module, modules_are_contiguous(release), &layout));
	identity->kind = OBJECT_MODULE;
	identity->mapping.size = layout.region_sizes[REGION_CODE];
	return NULL;
}

static struct error *add_file(struct lone_modules *modules, struct system *system, const char *path)
{
	AUTO(elf_file_closep) struct elf_file *file = NULL;
	AUTO_FREE char *full_path = realpath(path, NULL);
	const char *release = NULL;
	struct object *object;

	TRY(error_tolerate(elf_file_open(NULL, path, system->catalog->options.may_map, &file)));
	if (!file || file->header.e_type != ET_REL)
		return NULL;
	TRY(module_release(file, &modules->tree.arena, &release));
	if (release && system->release && !streq(release, system->release)) {
		notify(system->catalog->notifier, NOTICE_WARNING,
		       "%s was rejected: its vermagic is for kernel %s, not %s", path, release,
		       system->release);
		return NULL;
	}

	struct identity identity = { .path = full_path ?: path, .build_id = file->build_id };

	/* A tree may hold one build twice, as built and as installed. */
	vec_for_each(known, &modules->objects)
		if (build_id_matches(&(*known)->identity.build_id, &file->build_id))
			return NULL;
	TRY(describe_lone_module(file, system->release, &identity));
	TRY(catalog_object(system, &identity, &object));
	return vec_push(&modules->objects, object);
}

struct error *lone_modules_add(struct lone_modules *modules, struct system *system,
			       const char *name)
{
	const char *directory = system->catalog->options.module_dir;

	if (!modules->has_tree && directory)
		TRY(module_tree_walk(&modules->tree, NULL, directory));
	else if (!modules->has_tree && system->release)
		TRY(module_tree_add_installed(&modules->tree, NULL, system->release));
	modules->has_tree = true;

	const struct module_path *file = module_tree_find(&modules->tree, name);

	if (!file || table_get(&modules->sought, (uintptr_t)file))
		return NULL;
	TRY(table_add(&modules->sought, (uintptr_t)file, file));
	for (size_t i = 0; file && i < MAX_FILES_OF_ONE_NAME; file = file->next, i++)
		TRY(add_file(modules, system, file->path));
	return NULL;
}

void lone_modules_free(struct lone_modules *modules)
{
	module_tree_free(&modules->tree);
	table_free(&modules->sought);
	vec_free(&modules->objects);
}
