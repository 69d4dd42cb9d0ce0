#include "object/kernel/sources.h"

#include "base/scan.h"
#include "object/build_id_cache.h"
#include "object/kernel/root.h"

static struct error *set_file(struct kernel_sources *sources, const struct snapshot *snapshot,
			      struct snapshot_file *file, const char *kind, const char *path)
{
	if (!path)
		return NULL;

	AUTO_FREE char *shown = TRY_ALLOC(path_under_root(snapshot->root, path));

	file->kind = kind;
	file->path = path;
	file->shown = TRY_ALLOC(arena_strdup(&sources->arena, shown));
	return NULL;
}

static struct error *set_kallsyms(struct kernel_sources *sources, struct snapshot *snapshot,
				  const char *path)
{
	bool is_map = path && starts_with(path_base_name(path), "System.map");

	return set_file(sources, snapshot, &snapshot->kallsyms_file,
			is_map ? "System.map" : "kallsyms", path);
}

/* `prefix` is empty or ends in a slash. */
static struct error *set_directory(struct kernel_sources *sources, struct snapshot *snapshot,
				   struct slice prefix, const char *kcore)
{
	struct arena *arena = &sources->arena;
	const char *kallsyms = TRY_ALLOC(arena_printf(arena, "%.*skallsyms", SLICE_ARGS(prefix)));
	const char *modules = TRY_ALLOC(arena_printf(arena, "%.*smodules", SLICE_ARGS(prefix)));

	TRY(set_kallsyms(sources, snapshot, kallsyms));
	TRY(set_file(sources, snapshot, &snapshot->modules_file, "module list", modules));
	return set_file(sources, snapshot, &snapshot->kcore_file, "kcore", kcore);
}

static size_t count_objects(struct catalog *catalog)
{
	LOCK(&catalog->lock);
	return catalog->objects.count;
}

static struct error *set_root(struct kernel_sources *sources, struct snapshot *snapshot,
			      const char *root)
{
	snapshot->object_count = count_objects(sources->system->catalog);
	snapshot->root = root;
	snapshot->has_sysfs = true;
	snapshot->arch = root ? ARCH_UNKNOWN : arch_of_this_machine();
	TRY(root_kernel_build_id(root, &snapshot->build_id));
	TRY(root_release(root, &sources->arena, &snapshot->release));
	return set_directory(sources, snapshot, slice_of("/proc/"), "/proc/kcore");
}

/* Naming this machine's own /proc does not make it the recorded kernel: it has its ids. */
static struct error *add_named(struct kernel_sources *sources, const struct kernel_files *named)
{
	struct snapshot *listed = &sources->snapshots[SNAPSHOT_NAMED];
	struct snapshot *core = &sources->snapshots[SNAPSHOT_NAMED_KCORE];

	listed->is_vouched_for = core->is_vouched_for = true;
	listed->kallsyms_file.notifier = listed->modules_file.notifier = core->kcore_file.notifier =
		sources->system->catalog->notifier;
	if (named->kallsyms && streq(named->kallsyms, "/proc/kallsyms")) {
		TRY(set_root(sources, listed, NULL));
		listed->kcore_file.path = NULL;
	} else {
		TRY(set_kallsyms(sources, listed, named->kallsyms));
		TRY(set_file(sources, listed, &listed->modules_file, "module list",
			     named->modules));
	}
	if (!named->kcore)
		return NULL;
	if (streq(named->kcore, "/proc/kcore"))
		return set_root(sources, core, NULL);

	struct slice prefix = { named->kcore,
				(size_t)(path_base_name(named->kcore) - named->kcore) };

	return set_directory(sources, core, prefix, named->kcore);
}

static struct error *add_stored(struct kernel_sources *sources, const char *directory)
{
	struct snapshot *snapshot = &sources->snapshots[SNAPSHOT_STORED];

	snapshot->root = directory;
	snapshot->is_vouched_for = true;
	return set_directory(sources, snapshot, slice_of("/"), "/kcore");
}

static struct error *add_cached(struct kernel_sources *sources, const char *cache,
				const struct build_id *id)
{
	struct snapshot *snapshot = &sources->snapshots[SNAPSHOT_CACHED];
	AUTO(text_free) struct text path = { 0 };

	build_id_cache_path(&path, cache, id, "kallsyms");
	TRY(text_error(&path));
	snapshot->build_id = *id;
	snapshot->is_cached = true;
	return set_kallsyms(sources, snapshot,
			    TRY_ALLOC(arena_strdup(&sources->arena, text_string(&path))));
}

/* The cache keeps a directory for each copy, named by its time. We want the recorded boot's. */
static struct error *add_cached_kcore(struct kernel_sources *sources, const char *cache,
				      const struct identity *kernel)
{
	struct snapshot *snapshot = &sources->snapshots[SNAPSHOT_CACHED_KCORE];
	AUTO(directory_free) struct directory copies = { 0 };
	const char *parent = TRY_ALLOC(arena_printf(&sources->arena, "%s/[kernel.kcore]/%s", cache,
						    build_id_hex(&kernel->build_id).text));

	TRY(error_tolerate(directory_list(NULL, parent, &copies)));
	for (size_t i = copies.entries.count; i--;) {
		AUTO(kcore_close) struct kcore kcore = { 0 };
		const char *copy = TRY_ALLOC(arena_printf(&sources->arena, "%s/%s", parent,
							  copies.entries.items[i].name));

		TRY(error_tolerate(kcore_open(copy, "/kcore", &kcore)));
		if (!kcore_has_kernel_at(&kcore, kernel->reference_address))
			continue;
		snapshot->root = copy;
		snapshot->build_id = kernel->build_id;
		snapshot->is_cached = true;
		return set_directory(sources, snapshot, slice_of("/"), "/kcore");
	}
	return NULL;
}

static struct error *add_system_map(struct kernel_sources *sources, enum snapshot_kind kind,
				    const char *directory)
{
	struct snapshot *snapshot = &sources->snapshots[kind];

	snapshot->root = sources->system->file_root;
	snapshot->release = sources->release;
	return set_kallsyms(sources, snapshot,
			    TRY_ALLOC(arena_printf(&sources->arena, "%s/System.map-%s", directory,
						   sources->release)));
}

static struct error *add_snapshots(struct kernel_sources *sources)
{
	const struct system *system = sources->system;
	const char *cache = system->catalog->cache;
	struct snapshot *root = &sources->snapshots[SNAPSHOT_ROOT];

	for (enum snapshot_kind kind = 0; kind < SNAPSHOT_COUNT; kind++)
		sources->snapshots[kind].kind = kind;
	TRY(add_named(sources, &system->named));
	if (system->kcore_directory)
		TRY(add_stored(sources, system->kcore_directory));
	if (system->has_root)
		TRY(set_root(sources, root, system->root));
	if (cache && sources->kernel && sources->kernel->identity.build_id.size) {
		if (system->guest_pid == HOST_PID)
			TRY(add_cached_kcore(sources, cache, &sources->kernel->identity));
		TRY(add_cached(sources, cache, &sources->kernel->identity.build_id));
	}

	sources->release = system->release ?: root->release;
	if (!system->has_root || !sources->release)
		return NULL;
	TRY(add_system_map(sources, SNAPSHOT_BOOT_MAP, "/boot"));
	return add_system_map(sources, SNAPSHOT_DEBUG_MAP, "/usr/lib/debug/boot");
}

static struct object *kernel_of(struct system *system)
{
	LOCK(&system->catalog->lock);
	return system->kernel;
}

static struct error *create_sources(void *context)
{
	struct system *system = context;
	struct kernel_sources *sources = TRY_ALLOC(calloc(1, sizeof(*sources)));

	system->kernel_sources = sources;
	sources->system = system;
	sources->kernel = kernel_of(system);
	return add_snapshots(sources);
}

struct error *kernel_sources_of(struct system *system, struct kernel_sources **sources)
{
	TRY(once_run(&system->kernel_sources_once, create_sources, system));
	*sources = system->kernel_sources;
	return NULL;
}

/* A module that was reloaded has a new id in /sys, which must not vouch for an old kallsyms. */
static struct error *find_recent_root(struct kernel_sources *sources, const struct object *module,
				      struct snapshot **snapshot)
{
	LOCK(&sources->lock);
	if (sources->later_roots.count)
		*snapshot = *vec_last(&sources->later_roots);
	if (module->index < (*snapshot)->object_count)
		return NULL;

	const char *root = (*snapshot)->root;

	*snapshot = TRY_ALLOC(arena_new(&sources->arena, struct snapshot));
	(*snapshot)->kind = SNAPSHOT_ROOT;
	TRY(set_root(sources, *snapshot, root));
	return vec_push(&sources->later_roots, *snapshot);
}

struct error *sources_snapshot_for(const struct object *object, enum snapshot_kind kind,
				   struct snapshot **snapshot)
{
	struct system *system = object->system;
	struct kernel_sources *sources;

	TRY(kernel_sources_of(system, &sources));
	*snapshot = &sources->snapshots[kind];
	if (kind != SNAPSHOT_ROOT || object->identity.kind != OBJECT_MODULE || !system->is_live ||
	    !system->has_root)
		return NULL;
	return find_recent_root(sources, object, snapshot);
}

void kernel_sources_destroy(struct kernel_sources *sources)
{
	if (!sources)
		return;
	for (size_t i = 0; i < SNAPSHOT_COUNT; i++)
		snapshot_free(&sources->snapshots[i]);
	vec_for_each(snapshot, &sources->later_roots)
		snapshot_free(*snapshot);
	vec_free(&sources->later_roots);
	module_tree_free(&sources->installed);
	module_tree_free(&sources->built);
	arena_free(&sources->arena);
	free(sources);
}

static struct error *index_installed(void *context)
{
	struct kernel_sources *sources = context;

	if (!sources->system->has_root || !sources->release)
		return NULL;
	return module_tree_add_installed(&sources->installed, sources->system->file_root,
					 sources->release);
}

static struct error *index_built(void *context)
{
	struct kernel_sources *sources = context;
	const char *directory = sources->system->catalog->options.module_dir;

	return directory ? module_tree_walk(&sources->built, NULL, directory) : NULL;
}

struct error *sources_installed_module(struct kernel_sources *sources, const char *name,
				       const struct module_path **files)
{
	TRY(once_run(&sources->installed_once, index_installed, sources));
	*files = module_tree_find(&sources->installed, name);
	return NULL;
}

struct error *sources_built_module(struct kernel_sources *sources, const char *name,
				   const struct module_path **files)
{
	TRY(once_run(&sources->built_once, index_built, sources));
	*files = module_tree_find(&sources->built, name);
	return NULL;
}
