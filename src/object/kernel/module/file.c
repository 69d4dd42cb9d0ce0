#include "object/kernel/module/file.h"

#include <inttypes.h>

#include "base/scan.h"
#include "object/kernel/module/kept.h"
#include "object/kernel/module/layout.h"
#include "object/kernel/module/reload.h"
#include "object/kernel/root.h"
#include "object/names.h"

#define MODULES_DIRECTORY "/lib/modules/"
#define KIND "module"
#define DEBUG_KIND "module debug file"
#define NAME_ITS_FOLDER "pass the folder where it was built with --module-dir"

static void check_name(const struct object *module, const struct elf_file *file,
		       struct source_objection *objection)
{
	struct module_name wanted = module_name_of(module->identity.path);
	const char *name = module_info(file, "name");

	if (name[0] && !streq(module_name_of(name).text, wanted.text))
		objection_raise(objection, NULL, "it is the module %s, not %s", name, wanted.text);
}

static void check_magic(const char *release, const struct elf_file *file,
			struct source_objection *objection)
{
	struct slice magic = slice_of(module_info(file, "vermagic")), built_for;

	if (release && scan_word(&magic, &built_for) && !slice_is(built_for, release))
		objection_raise(objection, NULL, "its vermagic is for kernel %.*s, not %s",
				SLICE_ARGS(built_for), release);
}

/* A kernel rebuilt under the same release comes with modules at the same paths. */
static void check_root(const struct kernel_sources *sources, struct source_objection *objection)
{
	const struct kernel_snapshot *root = &sources->snapshots[SNAPSHOT_ROOT];

	if (build_ids_differ(recorded_build_id(sources->kernel), &root->build_id) &&
	    (!root->release || streq(root->release, sources->release ?: "")))
		objection_raise(objection, "if it is from the recorded build, use --module-dir",
				"it is installed for another build of this kernel release");
}

static struct error *check_layout(const struct file_search *search, const struct elf_file *file,
				  struct source_objection *objection)
{
	const struct module_layout *layout;
	uint64_t size = search->object->identity.mapping.size;
	const char *release = search->sources->release;

	TRY(module_layout_for(search->object, file, release, search->reference_kallsyms, &layout));
	if ((size && size < layout->region_sizes[REGION_CODE]) ||
	    (!module_layout_allows_size(layout, file, release, size) &&
	     module_size_is_exact(search->object)))
		objection_raise(objection, NULL,
				"it would not load as the %" PRIu64 " bytes recorded", size);
	if (search->reference_kallsyms && layout->disagrees)
		objection_raise(objection, NULL, "its functions are not where %s has them",
				search->reference_kallsyms->snapshot->kallsyms_file.shown);
	return NULL;
}

static struct error *examine(struct file_search *search, const struct kernel_candidate *candidate,
			     struct source_objection *objection)
{
	const struct elf_file *file = candidate->file;
	const struct build_id *id = recorded_build_id(search->object);

	if (file->header.e_type != ET_REL)
		objection_raise(objection, NULL, "it is not a kernel module");
	/* Check the name even with the recorded id: perf has put one module's id on another. */
	check_name(search->object, file, objection);
	if (objection->reason[0] || (id && file->build_id.size))
		return NULL;
	check_magic(search->sources->release, file, objection);
	if (!candidate->is_vouched_for)
		check_root(search->sources, objection);
	TRY(check_file_build(search->object, candidate, objection));
	return module_is_init_code(&search->object->identity)
		       ? NULL
		       : check_layout(search, file, objection);
}

static struct error *place(const struct file_search *search, struct placed_code *placed)
{
	const struct module_layout *layout;

	TRY(module_layout_for(search->object, placed->file, search->sources->release,
			      search->reference_kallsyms, &layout));
	vec_for_each(section, &layout->sections)
		TRY(vec_push(&placed->sections, section->is_placed ? section->offset : UNPLACED));
	return NULL;
}

static struct error *agrees_with(const struct file_search *search, const struct elf_file *file,
				 const struct kallsyms_source *kallsyms, bool *agrees)
{
	const struct module_layout *layout;

	TRY(module_layout_for(search->object, file, search->sources->release, kallsyms, &layout));
	*agrees = !layout->disagrees;
	return NULL;
}

static struct error *add_all(struct file_search *search, struct kernel_candidate candidate,
			     const struct module_path *file)
{
	for (size_t i = 0; file && i < MAX_FILES_OF_ONE_NAME; file = file->next, i++)
		TRY(file_search_add(search, candidate, "%s", file->path));
	return NULL;
}

/* Returns the length of a path up to and including ".ko", or 0 if it is not a module's. */
static int stem_length(const char *path)
{
	if (!path_is_module(path))
		return 0;
	return (int)(ends_with(path, ".ko") ? strlen(path) : (size_t)(strrchr(path, '.') - path));
}

/* Distributions compress what they install, and a root may hold it either way. */
static struct error *add_other_compressions(struct file_search *search, const char *path)
{
	static const char *const endings[] = { "", ".xz", ".zst", ".gz" };
	struct kernel_candidate candidate = {
		.kind = KIND,
		.root = search->object->system->file_root,
		.is_recorded_path = true,
		.is_long_shot = true,
	};
	int stem = stem_length(path);

	for (size_t i = 0; stem && i < ARRAY_SIZE(endings); i++)
		TRY(file_search_add(search, candidate, "%.*s%s", stem, path, endings[i]));
	return NULL;
}

/* A kernel installs its own modules in RELEASE/kernel, and others go to updates, extra or such. */
static bool is_in_tree(const char *path)
{
	const char *modules = strstr(path, MODULES_DIRECTORY);
	const char *folder = modules ? strchr(modules + strlen(MODULES_DIRECTORY), '/') : NULL;

	return folder && starts_with(folder, "/kernel/");
}

static struct error *add_debug_files(struct file_search *search, const char *path)
{
	struct kernel_candidate candidate = {
		.kind = DEBUG_KIND,
		.root = search->object->system->file_root,
		.if_missing =
			"it is an out-of-tree module, which no kernel package has: " NAME_ITS_FOLDER,
	};
	int stem = stem_length(path);

	if (!stem)
		return NULL;
	if (is_in_tree(path))
		TRY(file_search_package_remedy(search, "--module-dir", &candidate.if_missing));
	TRY(file_search_add(search, candidate, "/usr/lib/debug%.*s", stem, path));
	candidate.if_missing = NULL;
	candidate.is_long_shot = true;
	TRY(file_search_add(search, candidate, "/usr/lib/debug%.*s.debug", stem, path));
	TRY(file_search_add(search, candidate, "/usr/lib/debug%.*s.zst", stem, path));
	return file_search_add(search, candidate, "/usr/lib/debug/usr%.*s.debug", stem, path);
}

/* A guest's paths are recorded with the mount point in front. */
static const char *path_in_root(const struct object *module)
{
	const char *path = module->identity.path, *inner = strstr(path, MODULES_DIRECTORY);

	return inner && module->system->guest_pid != HOST_PID ? inner : path;
}

static struct error *add_installed(struct file_search *search, const char *name)
{
	struct kernel_candidate candidate = {
		.kind = KIND,
		.root = search->object->system->file_root,
		.is_recorded_path = true,
	};
	const char *path = path_in_root(search->object);
	const struct module_path *installed;

	if (path[0] == '/') {
		TRY(file_search_add(search, candidate, "%s", path));
		TRY(add_other_compressions(search, path));
	}
	TRY(kernel_sources_installed_module(search->sources, name, &installed));
	TRY(add_all(search, candidate, installed));
	if (path[0] == '/' || installed)
		return add_debug_files(search, path[0] == '/' ? path : installed->path);
	candidate.if_missing =
		"it is out of tree, or at least not among the installed modules: " NAME_ITS_FOLDER;
	return file_search_add(search, candidate, MODULES_DIRECTORY "%s/%s.ko",
			       search->sources->release ?: "RELEASE", name);
}

static struct error *add_stored(struct file_search *search)
{
	struct kernel_candidate candidate = {
		.kind = KIND,
		.root = search->object->system->kcore_directory,
		.is_long_shot = true,
	};

	if (!candidate.root || !search->presumed_id.size)
		return NULL;
	return file_search_add(search, candidate, "/%s." KEPT_FILE,
			       build_id_hex(&search->presumed_id).text);
}

static struct error *list(struct file_search *search)
{
	struct module_name name = module_name_of(search->object->identity.path);
	const struct module_path *built;

	TRY(kernel_sources_built_module(search->sources, name.text, &built));
	TRY(add_all(search, (struct kernel_candidate){ .kind = KIND, .is_vouched_for = true },
		    built));
	TRY(add_stored(search));
	if (search->object->system->has_root)
		TRY(add_installed(search, name.text));
	return file_search_add_by_id(search, KIND, DEBUG_KIND);
}

const struct file_search_ops module_search_ops = { list, examine, place, agrees_with };
