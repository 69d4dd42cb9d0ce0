#include "lookup/kernel_build.h"

#include "object/kernel/module/kept.h"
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

struct error *lone_module_create(struct system *system, struct identity identity,
				 struct lone_module *module)
{
	TRY(catalog_object(system, &identity, &module->code));
	identity.mapping = (struct mapping){ RUNTIME_ADDR(MODULE_INIT_OFFSET),
					     FILE_OFFSET(MODULE_INIT_OFFSET), MODULE_INIT_OFFSET };
	return catalog_object(system, &identity, &module->init_code);
}

static struct error *add_file(struct lone_modules *modules, struct system *system, const char *root,
			      const char *path, struct module_builds *builds)
{
	AUTO(elf_file_closep) struct elf_file *file = NULL;
	AUTO_FREE char *full_path = root ? NULL : realpath(path, NULL);
	const char *release = NULL;

	TRY(error_tolerate(elf_file_open(root, path, system->catalog->options.may_map, &file)));
	if (!file || file->header.e_type != ET_REL)
		return NULL;
	TRY(module_release(file, &modules->arena, &release));
	if (release && system->release && !streq(release, system->release)) {
		builds->rejection = TRY_ALLOC(arena_printf(
			&modules->arena, "%s was rejected: its vermagic is for kernel %s, not %s",
			path, release, system->release));
		return NULL;
	}

	/* The search for its sources goes by the file's name, which a link may not share. */
	bool is_renamed = !full_path || !streq(module_name_of(full_path).text, builds->name.text);
	struct identity identity = { .path = is_renamed ? path : full_path,
				     .build_id = file->build_id };
	struct lone_module module = { .is_in_tree = module_info(file, "intree")[0] };

	/* A tree may hold one build twice, as built and as installed. */
	vec_for_each(known, &builds->list)
		if (build_id_matches(&known->code->identity.build_id, &file->build_id))
			return NULL;
	TRY(describe_lone_module(file, system->release, &identity));
	TRY(lone_module_create(system, identity, &module));
	return vec_push(&builds->list, module);
}

static struct error *find_packaged(struct lone_modules *modules, const struct system *system,
				   const char *name, const struct module_path **files)
{
	if (!modules->has_packaged)
		TRY(module_tree_walk(
			&modules->packaged, system->file_root,
			TRY_ALLOC(arena_printf(&modules->arena, "/usr/lib/debug/lib/modules/%s",
					       system->release))));
	modules->has_packaged = true;
	*files = module_tree_find(&modules->packaged, name);
	return NULL;
}

static struct error *add_files(struct lone_modules *modules, struct system *system,
			       struct module_builds *builds)
{
	const char *name = builds->name.text;
	const struct module_path *file;
	struct kernel_sources *sources;

	TRY(kernel_sources_of(system, &sources));
	TRY(kernel_sources_built_module(sources, name, &file));

	const char *root = file ? NULL : system->file_root;

	if (!file && system->release)
		TRY(kernel_sources_installed_module(sources, name, &file));
	if (!file && system->release)
		TRY(find_packaged(modules, system, name, &file));
	for (size_t i = 0; file && i < MAX_FILES_OF_ONE_NAME; file = file->next, i++)
		TRY(add_file(modules, system, root, file->path, builds));
	return NULL;
}

struct error *lone_modules_find(struct lone_modules *modules, struct system *system,
				struct slice name, const struct module_builds **result)
{
	struct module_name typed = { 0 };
	struct module_builds *builds;

	memcpy(typed.text, name.data, MIN(name.size, sizeof(typed.text) - 1));
	typed = module_name_of(typed.text);
	table_for_each_match(*result, &modules->by_name, hash_string(typed.text))
		if (streq((*result)->name.text, typed.text))
			return NULL;
	*result = builds = TRY_ALLOC(arena_new(&modules->arena, struct module_builds));
	builds->name = typed;
	TRY(table_add(&modules->by_name, hash_string(typed.text), builds));
	return add_files(modules, system, builds);
}

void lone_modules_free(struct lone_modules *modules)
{
	struct module_builds *builds;

	table_for_each(builds, &modules->by_name)
		vec_free(&builds->list);
	table_free(&modules->by_name);
	module_tree_free(&modules->packaged);
	arena_free(&modules->arena);
}
