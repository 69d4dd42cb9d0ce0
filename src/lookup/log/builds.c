#include "lookup/log/builds.h"

#include "lookup/log/program_files.h"
#include "object/kernel/root.h"
#include "object/kernel/sources.h"

/* A log gives no addresses that we need, so any will do. */
#define MADE_UP_START RUNTIME_ADDR(0xffffffff81000000)

struct kernel_builds {
	struct catalog *catalog;
	struct kernel_version version;
	struct logged_build *core;
	struct lone_modules modules;
};

struct error *build_of_object(struct build_finder *finder, struct object *object,
			      struct logged_build **build)
{
	*build = table_get(&finder->by_object, (uintptr_t)object);
	if (*build)
		return NULL;
	*build = TRY_ALLOC(arena_new(&finder->arena, struct logged_build));
	(*build)->number = finder->by_object.count;
	(*build)->object = object;
	return table_add(&finder->by_object, (uintptr_t)object, *build);
}

/* The running kernel has a build-id to search by, even if its reports do not print one. */
static struct error *take_running_id(const struct system *system, struct kernel_version *logged,
				     struct build_id *id)
{
	AUTO(contents_free) struct contents banner = { 0 };
	struct kernel_version running;

	TRY(error_tolerate(path_read_all(system->root, "/proc/version", 4 * KIB, &banner)));
	if (!kernel_version_of_banner((struct bytes){ banner.data, banner.size }, &running))
		return NULL;
	if (!logged->release[0])
		*logged = running;
	if (!streq(logged->release, running.release) || kernel_builds_differ(logged, &running))
		return NULL;
	return root_kernel_build_id(system->root, id);
}

static struct error *open_kernel(struct build_finder *finder, const struct logged_kernel *logged,
				 struct kernel_builds *kernel)
{
	struct identity identity = { OBJECT_KERNEL, HOST_KERNEL_NAME,
				     .mapping.start = MADE_UP_START, .reference_symbol = "_text",
				     .reference_address = MADE_UP_START };
	struct system *system;
	struct object *object;

	TRY(catalog_create(&finder->search, finder->notifier, finder->pool, &kernel->catalog));
	TRY(catalog_system(kernel->catalog, HOST_PID, &system));
	system->logged = &kernel->version;
	if (logged) {
		kernel->version = logged->version;
		identity.build_id = logged->build_id;
	} else {
		TRY(named_kernel_release(&finder->search, &finder->arena, &system->release));
	}

	bool is_named = finder->search.host.vmlinux || system->release;

	if (!is_named && !identity.build_id.size)
		TRY(take_running_id(system, &kernel->version, &identity.build_id));
	if (kernel->version.release[0])
		system->release = kernel->version.release;
	TRY(catalog_object(system, &identity, &object));
	TRY(build_of_object(finder, object, &kernel->core));
	kernel->core->kernel = kernel->core;
	kernel->core->is_in_tree = true;
	kernel->core->is_assumed = !logged && !is_named;
	return NULL;
}

static struct error *kernel_of_frame(struct build_finder *finder, const struct log_frame *frame,
				     struct kernel_builds **kernel)
{
	*kernel = table_get(&finder->kernels, (uintptr_t)frame->kernel);
	if (*kernel)
		return NULL;
	*kernel = TRY_ALLOC(arena_new(&finder->arena, struct kernel_builds));
	TRY(table_add(&finder->kernels, (uintptr_t)frame->kernel, *kernel));
	return open_kernel(finder, frame->kernel, *kernel);
}

static struct error *add_module_build(struct build_finder *finder, struct kernel_builds *kernel,
				      const struct lone_module *module, struct build_list *builds)
{
	struct logged_build *build;

	TRY(build_of_object(finder, module->code, &build));
	build->init_code = module->init_code;
	build->kernel = kernel->core;
	build->is_in_tree = module->is_in_tree;
	return vec_push(&builds->list, build);
}

static struct error *add_module(struct build_finder *finder, struct kernel_builds *kernel,
				struct slice name, struct build_id id, struct build_list *builds)
{
	struct system *system = kernel->core->object->system;
	const struct module_builds *known;

	TRY(lone_modules_find(&kernel->modules, system, name, &known));
	vec_for_each(module, &known->list)
		if (!build_ids_differ(&id, &module->code->identity.build_id))
			TRY(add_module_build(finder, kernel, module, builds));
	if (builds->list.count)
		return NULL;
	if (id.size) {
		AUTO(text_free) struct text path = { 0 };
		struct lone_module module = { 0 };

		text_printf(&path, "[%s]", known->name.text);
		TRY(text_error(&path));
		TRY(lone_module_create(system,
				       (struct identity){ OBJECT_MODULE, text_string(&path), id },
				       &module));
		return add_module_build(finder, kernel, &module, builds);
	}
	builds->problem = TRY_ALLOC(
		known->rejection
			?: arena_printf(&finder->arena,
					"%s.ko was not found; pass its folder with --module-dir",
					known->name.text));
	return NULL;
}

/* Tracers do not say which module a function is in. */
static struct error *add_built_modules(struct build_finder *finder, struct kernel_builds *kernel,
				       struct build_list *builds)
{
	const struct module_path *file;
	const struct module_builds *known;
	const struct module_tree *tree;

	if (!finder->search.module_dir)
		return NULL;
	TRY(shared_built_modules(&kernel->catalog->lease, finder->search.module_dir, &tree));
	table_for_each(file, &tree->by_name) {
		TRY(lone_modules_find(&kernel->modules, kernel->core->object->system,
				      slice_of(file->name), &known));
		vec_for_each(module, &known->list)
			TRY(add_module_build(finder, kernel, module, builds));
	}
	return NULL;
}

struct error *builds_of_frame(struct build_finder *finder, const struct log_frame *frame,
			      struct build_list *builds)
{
	const struct query *query = &frame->query;
	struct kernel_builds *kernel;

	builds->list.count = 0;
	builds->problem = "the kernel itself had no name for it";
	if (frame->form == FORM_NAMELESS)
		return NULL;
	if (form_is_of_program(frame->form))
		return program_files_find(finder, frame, builds);
	TRY(kernel_of_frame(finder, frame, &kernel));
	if (query->module.size)
		return add_module(finder, kernel, query->module, build_id_in_text(query->build_id),
				  builds);
	TRY(vec_push(&builds->list, kernel->core));
	return frame->form == FORM_OOPS ? NULL : add_built_modules(finder, kernel, builds);
}

void build_finder_free(struct build_finder *finder)
{
	struct kernel_builds *kernel;
	struct logged_build *build;

	table_for_each(build, &finder->by_object)
		vec_free(&build->code_segments);
	table_for_each(kernel, &finder->kernels) {
		lone_modules_free(&kernel->modules);
		catalog_destroy(kernel->catalog);
	}
	catalog_destroy(finder->program_catalog);
	table_free(&finder->kernels);
	table_free(&finder->by_object);
	table_free(&finder->by_path);
	arena_free(&finder->arena);
}

const char *build_name(const struct logged_build *build)
{
	vec_for_each(source, &build->object->verdicts.list)
		if (source->used_for & NEED_SYMBOLS)
			return source->path;
	return build->object->name;
}

static const char *describe_missing(const struct logged_build *build, struct arena *arena)
{
	const struct object *object = build->object;

	if (build != build->kernel)
		return arena_printf(arena, "no file of %s with build-id %s was found", object->name,
				    build_id_hex(&object->identity.build_id).text);
	return arena_printf(arena, "no vmlinux of %s%s was found; pass it with -k",
			    build->is_assumed ? "the running kernel " : "",
			    object->system->release ?: "this kernel");
}

struct error *build_lack(const struct logged_build *build, enum need need, struct arena *arena,
			 const char **reason)
{
	*reason = NULL;
	if (object_has_source_for(build->object, need))
		return NULL;
	if (object_has_source_for(build->object, NEED_SYMBOLS)) {
		*reason = TRY_ALLOC(arena_printf(arena, "%s has no DWARF", build_name(build)));
		return NULL;
	}
	vec_for_each(source, &build->object->verdicts.list) {
		if (source->verdict == VERDICT_REJECTED)
			*reason = TRY_ALLOC(arena_printf(arena, "%s was rejected: %s", source->path,
							 source->reason));
		else if (verdict_accepts(source->verdict))
			*reason = TRY_ALLOC(arena_printf(arena, "%s has no symbols", source->path));
		if (*reason)
			return NULL;
	}
	*reason = TRY_ALLOC(describe_missing(build, arena));
	return NULL;
}
