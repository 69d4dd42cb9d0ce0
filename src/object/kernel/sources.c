#include "object/kernel/sources.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/scan.h"
#include "object/build_id_cache.h"
#include "object/kernel/module/kept.h"
#include "object/kernel/module/same_load.h"
#include "object/kernel/root.h"

static struct error *set_file(struct kernel_sources *sources,
			      const struct kernel_snapshot *snapshot, struct snapshot_file *file,
			      const char *kind, const char *path)
{
	if (!path)
		return NULL;

	AUTO_FREE char *shown = TRY_ALLOC(path_under_root(snapshot->root, path));

	file->kind = kind;
	file->path = path;
	file->shown = TRY_ALLOC(arena_strdup(&sources->arena, shown));
	return NULL;
}

static struct error *set_kallsyms(struct kernel_sources *sources, struct kernel_snapshot *snapshot,
				  const char *path)
{
	bool is_map = path && starts_with(path_base_name(path), "System.map");

	return set_file(sources, snapshot, &snapshot->kallsyms_file,
			is_map ? "System.map" : "kallsyms", path);
}

/* Points a snapshot at the files of one directory. `prefix` is empty or ends in a slash. */
static struct error *set_directory(struct kernel_sources *sources, struct kernel_snapshot *snapshot,
				   struct slice prefix, const char *kcore)
{
	struct arena *arena = &sources->arena;
	const char *kallsyms = TRY_ALLOC(arena_printf(arena, "%.*skallsyms", SLICE_ARGS(prefix)));
	const char *modules = TRY_ALLOC(arena_printf(arena, "%.*smodules", SLICE_ARGS(prefix)));
	const char *ids =
		TRY_ALLOC(arena_printf(arena, "%.*s" MODULE_IDS_FILE, SLICE_ARGS(prefix)));

	TRY(set_kallsyms(sources, snapshot, kallsyms));
	TRY(set_file(sources, snapshot, &snapshot->ids_file, "build-id list", ids));
	snapshot->ids_file.notifier = sources->system->catalog->notifier;
	TRY(set_file(sources, snapshot, &snapshot->modules_file, "module list", modules));
	return set_file(sources, snapshot, &snapshot->kcore_file, "kcore", kcore);
}

static size_t count_objects(struct catalog *catalog)
{
	LOCK(&catalog->lock);
	return catalog->objects.count;
}

static struct error *set_root(struct kernel_sources *sources, struct kernel_snapshot *snapshot,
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

/* Adds the files that the user named. This machine's /proc is still checked by its build-ids. */
static struct error *add_named(struct kernel_sources *sources, const struct kernel_files *named)
{
	struct kernel_snapshot *listed = &sources->snapshots[SNAPSHOT_NAMED];
	struct kernel_snapshot *core = &sources->snapshots[SNAPSHOT_NAMED_KCORE];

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
	struct kernel_snapshot *snapshot = &sources->snapshots[SNAPSHOT_STORED];

	snapshot->root = directory;
	snapshot->is_vouched_for = true;
	return set_directory(sources, snapshot, slice_of("/"), "/kcore");
}

/* The caller holds the lock, unless the sources are not shared yet. */
static struct error *new_snapshot(struct kernel_sources *sources, enum snapshot_kind kind,
				  struct kernel_snapshot **snapshot)
{
	*snapshot = TRY_ALLOC(arena_new(&sources->arena, struct kernel_snapshot));
	(*snapshot)->system = sources->system;
	(*snapshot)->kind = kind;
	return vec_push(&sources->more_snapshots, *snapshot);
}

/* Yields a file's modification time, or zero if there is no such file. */
static struct error *find_time_written(const char *path, struct timespec *written)
{
	AUTO(file_close) struct file file = { 0 };
	struct error *error = file_open(NULL, path, &file);

	*written = error ? (struct timespec){ 0 } : file.status.st_mtim;
	return error_tolerate(error);
}

static struct error *set_cached_member(struct kernel_sources *sources,
				       struct kernel_snapshot *snapshot, const char *member)
{
	AUTO(text_free) struct text path = { 0 };

	build_id_cache_path(&path, sources->system->catalog->cache, &snapshot->build_id, member);
	TRY(text_error(&path));
	TRY(find_time_written(text_string(&path), &snapshot->taken));
	return set_kallsyms(sources, snapshot,
			    TRY_ALLOC(arena_strdup(&sources->arena, text_string(&path))));
}

struct boot_member cached_kallsyms_of_boot(struct runtime_addr start)
{
	struct boot_member member;

	snprintf(member.name, sizeof(member.name), "kallsyms-%" PRIx64, start.value);
	return member;
}

static struct error *add_cached(struct kernel_sources *sources, const struct identity *kernel)
{
	struct kernel_snapshot *snapshot = &sources->snapshots[SNAPSHOT_CACHED];

	snapshot->build_id = kernel->build_id;
	snapshot->is_cached = true;
	TRY(set_cached_member(sources, snapshot,
			      cached_kallsyms_of_boot(kernel->reference_address).name));
	return snapshot->taken.tv_sec ? NULL : set_cached_member(sources, snapshot, "kallsyms");
}

static struct error *add_cached_kcore(struct kernel_sources *sources, const char *directory,
				      const struct identity *kernel)
{
	AUTO(kcore_close) struct kcore kcore = { 0 };
	struct kernel_snapshot *snapshot;

	TRY(error_tolerate(kcore_open(directory, "/kcore", &kcore)));
	if (!kcore_has_kernel_at(&kcore, kernel->reference_address))
		return NULL;
	TRY(new_snapshot(sources, SNAPSHOT_CACHED_KCORE, &snapshot));
	snapshot->root = directory;
	snapshot->build_id = kernel->build_id;
	snapshot->is_cached = true;
	snapshot->taken = kcore.file.status.st_mtim;
	TRY(vec_push(&sources->cached_kcores, snapshot));
	return set_directory(sources, snapshot, slice_of("/"), "/kcore");
}

/* Adds the cache's copies of kcore. Each has a directory of its own, named by its time. */
static struct error *add_cached_kcores(struct kernel_sources *sources, const char *cache,
				       const struct identity *kernel)
{
	AUTO(directory_free) struct directory copies = { 0 };
	const char *parent = TRY_ALLOC(arena_printf(&sources->arena, "%s/[kernel.kcore]/%s", cache,
						    build_id_hex(&kernel->build_id).text));

	TRY(error_tolerate(directory_list(NULL, parent, &copies)));
	vec_for_each(copy, &copies.entries)
		TRY(add_cached_kcore(
			sources,
			TRY_ALLOC(arena_printf(&sources->arena, "%s/%s", parent, copy->name)),
			kernel));
	return NULL;
}

static struct error *add_system_map(struct kernel_sources *sources, enum snapshot_kind kind,
				    const char *directory)
{
	struct kernel_snapshot *snapshot = &sources->snapshots[kind];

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
	struct kernel_snapshot *root = &sources->snapshots[SNAPSHOT_ROOT];

	for (enum snapshot_kind kind = 0; kind < SNAPSHOT_COUNT; kind++)
		sources->snapshots[kind] = (struct kernel_snapshot){ sources->system, kind };
	TRY(add_named(sources, &system->named));
	if (system->kcore_directory)
		TRY(add_stored(sources, system->kcore_directory));
	if (system->has_root)
		TRY(set_root(sources, root, system->root));
	if (system->has_root && !system->root && system->catalog->options.keeps_boot_table) {
		TRY(new_snapshot(sources, SNAPSHOT_ROOT, &sources->running_core));
		*sources->running_core = *root;
		sources->running_core->is_of_core = true;
	}
	if (cache && sources->kernel && sources->kernel->identity.build_id.size) {
		if (system->guest_pid == HOST_PID)
			TRY(add_cached_kcores(sources, cache, &sources->kernel->identity));
		TRY(add_cached(sources, &sources->kernel->identity));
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

/*
 * Takes a new snapshot of a live root for a module that is newer than the last one. A reloaded
 * module has a new id in /sys, which must not vouch for an old kallsyms.
 */
static struct error *find_recent_root(struct kernel_sources *sources, const struct object *module,
				      struct kernel_snapshot **snapshot)
{
	LOCK(&sources->lock);
	*snapshot = sources->recent_root ?: *snapshot;
	if (module->index < (*snapshot)->object_count)
		return NULL;

	const char *root = (*snapshot)->root;

	TRY(new_snapshot(sources, SNAPSHOT_ROOT, snapshot));
	sources->recent_root = *snapshot;
	return set_root(sources, *snapshot, root);
}

static struct error *has_recorded_load(struct kernel_snapshot *snapshot,
				       const struct object *module, bool *has_it)
{
	struct module_name name = module_name_of(module->identity.path);
	const struct module_list *list;
	const struct module_id *id;

	TRY(snapshot_module_id(snapshot, name.text, &id));
	TRY(snapshot_modules(snapshot, &list));

	const struct listed_module *listed = list ? module_list_find(list, name.text) : NULL;

	*has_it = listed && listed->start.value == module->identity.mapping.start.value &&
		  !(id && build_ids_differ(&id->build_id, identity_trusted_id(&module->identity)));
	return NULL;
}

/* Picks a cached kcore with the object: the first since recording began, or the last before. */
static struct error *find_cached_kcore(struct kernel_sources *sources, const struct object *object,
				       struct kernel_snapshot **snapshot)
{
	vec_for_each(copy, &sources->cached_kcores) {
		bool has_it = true;

		if (object->identity.kind == OBJECT_MODULE)
			TRY(has_recorded_load(*copy, object, &has_it));
		if (has_it || !(*snapshot)->root)
			*snapshot = *copy;
		if (has_it && !timespec_is_later(sources->system->recording_began, (*copy)->taken))
			break;
	}
	return NULL;
}

/* Finds the symbols that `record` kept of a module. Without any, `snapshot` is unchanged. */
static struct error *find_kept_module(struct kernel_sources *sources, const struct object *module,
				      struct kernel_snapshot **snapshot)
{
	const struct system *system = sources->system;
	const char *member =
		module_is_init_code(&module->identity) ? KEPT_INIT_SYMBOLS : KEPT_SYMBOLS;
	const struct build_id *id = identity_trusted_id(&module->identity);
	bool is_stored = (*snapshot)->kind == SNAPSHOT_STORED_MODULE;
	struct kernel_snapshot *kept;

	if (!id->size || !(is_stored ? system->kcore_directory : system->catalog->cache))
		return NULL;

	LOCK(&sources->lock);
	TRY(new_snapshot(sources, (*snapshot)->kind, &kept));
	kept->build_id = *id;
	if (is_stored) {
		const char *path = TRY_ALLOC(
			arena_printf(&sources->arena, "/%s.%s", build_id_hex(id).text, member));

		kept->root = system->kcore_directory;
		TRY(set_kallsyms(sources, kept, path));
	} else {
		TRY(set_cached_member(sources, kept, member));
	}
	if (access(kept->kallsyms_file.shown, F_OK) == 0)
		*snapshot = kept;
	return NULL;
}

/*
 * perf records no build-id for a module that is not installed, but it caches a whole kallsyms for
 * each new build of one. Leaves `snapshot` alone unless one of those is from the recording's time.
 */
static struct error *find_perfs_copy(struct kernel_sources *sources, const struct object *module,
				     struct kernel_snapshot **snapshot)
{
	const struct system *system = sources->system;
	AUTO(directory_free) struct directory builds = { 0 };

	if (!system->catalog->cache || identity_trusted_id(&module->identity)->size)
		return NULL;

	LOCK(&sources->lock);
	const char *folder =
		TRY_ALLOC(arena_printf(&sources->arena, "%s/[%s]", system->catalog->cache,
				       module_name_of(module->identity.path).text));

	TRY(error_tolerate(directory_list(NULL, folder, &builds)));
	vec_for_each(build, &builds.entries) {
		const char *path = TRY_ALLOC(
			arena_printf(&sources->arena, "%s/%s/kallsyms", folder, build->name));
		struct timespec taken;

		TRY(find_time_written(path, &taken));
		if (!is_while_recording(system, taken))
			continue;
		TRY(new_snapshot(sources, SNAPSHOT_CACHED, snapshot));
		(*snapshot)->is_cached = true;
		(*snapshot)->taken = taken;
		return set_kallsyms(sources, *snapshot, path);
	}
	return NULL;
}

struct error *kernel_snapshot_for(const struct object *object, enum snapshot_kind kind,
				  struct kernel_snapshot **snapshot)
{
	struct system *system = object->system;
	struct kernel_sources *sources;

	TRY(kernel_sources_of(system, &sources));
	*snapshot = &sources->snapshots[kind];
	if (kind == SNAPSHOT_CACHED_KCORE)
		return find_cached_kcore(sources, object, snapshot);
	if (kind == SNAPSHOT_ROOT && object->identity.kind == OBJECT_KERNEL)
		*snapshot = sources->running_core ?: *snapshot;
	if (object->identity.kind != OBJECT_MODULE)
		return NULL;
	if (snapshot_is_of_one_module(*snapshot))
		return find_kept_module(sources, object, snapshot);
	if (kind == SNAPSHOT_CACHED)
		return find_perfs_copy(sources, object, snapshot);
	if (kind == SNAPSHOT_ROOT && system->is_live && system->has_root)
		return find_recent_root(sources, object, snapshot);
	return NULL;
}

void kernel_sources_destroy(struct kernel_sources *sources)
{
	if (!sources)
		return;
	for (size_t i = 0; i < SNAPSHOT_COUNT; i++)
		snapshot_free(&sources->snapshots[i]);
	vec_for_each(snapshot, &sources->more_snapshots)
		snapshot_free(*snapshot);
	vec_free(&sources->more_snapshots);
	vec_free(&sources->cached_kcores);
	kernel_history_free(&sources->history);
	vec_free(&sources->unrecorded.listed);
	arena_free(&sources->arena);
	free(sources);
}

static struct error *index_installed(void *context)
{
	struct kernel_sources *sources = context;

	if (!sources->system->has_root || !sources->release)
		return NULL;
	return shared_installed_modules(&sources->system->catalog->lease,
					sources->system->file_root, sources->release,
					&sources->installed);
}

static struct error *index_built(void *context)
{
	struct kernel_sources *sources = context;
	const char *directory = sources->system->catalog->options.module_dir;

	return directory ? shared_built_modules(&sources->system->catalog->lease, directory,
						&sources->built)
			 : NULL;
}

struct error *kernel_sources_installed_module(struct kernel_sources *sources, const char *name,
					      const struct module_path **files)
{
	TRY(once_run(&sources->installed_once, index_installed, sources));
	*files = sources->installed ? module_tree_find(sources->installed, name) : NULL;
	return NULL;
}

struct error *kernel_sources_built_module(struct kernel_sources *sources, const char *name,
					  const struct module_path **files)
{
	TRY(once_run(&sources->built_once, index_built, sources));
	*files = sources->built ? module_tree_find(sources->built, name) : NULL;
	return NULL;
}
