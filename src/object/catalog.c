#include "object/catalog.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/limits.h"
#include "object/accesses.h"
#include "object/identity_search.h"
#include "object/kernel/sources.h"
#include "object/names.h"

static struct error *check_directory(const char *flag, const char *path)
{
	struct stat status;

	if (path && stat(path, &status) != 0)
		return error_system(errno, "%s %s", flag, path);
	if (path && !S_ISDIR(status.st_mode))
		return error_system(ENOTDIR, "%s %s", flag, path);
	return NULL;
}

static struct error *check_file(const char *flag, const char *path)
{
	AUTO(file_close) struct file file = { 0 };
	struct error *error = path ? file_open(NULL, path, &file) : NULL;

	return error ? error_wrap(error, "%s", flag) : NULL;
}

/* Fails if a path that the user named is unusable, since searching elsewhere would hide a typo. */
static struct error *check_named(const struct search_options *options)
{
	TRY(check_directory("--root", options->root));
	TRY(check_directory("--symfs", options->symfs));
	TRY(check_directory("--guestmount", options->guestmount));
	TRY(check_directory("--module-dir", options->module_dir));
	TRY(check_file("--vmlinux", options->host.vmlinux));
	TRY(check_file("--kallsyms", options->host.kallsyms));
	TRY(check_file("--kcore", options->host.kcore));
	TRY(check_file("--guestvmlinux", options->guest.vmlinux));
	TRY(check_file("--guestkallsyms", options->guest.kallsyms));
	return check_file("--guestmodules", options->guest.modules);
}

static struct error *choose_cache(struct catalog *catalog)
{
	const struct search_options *options = &catalog->options;
	const char *home = options->symfs ?: secure_getenv("HOME");

	catalog->cache = options->buildid_dir;
	if (catalog->cache || options->root)
		return NULL;
	catalog->cache = secure_getenv("PERF_BUILDID_DIR");
	if (!catalog->cache && home && home[0])
		catalog->cache = TRY_ALLOC(arena_printf(&catalog->arena, "%s/.debug", home));
	return NULL;
}

struct error *catalog_create(const struct search_options *options, const struct notifier *notifier,
			     struct pool *pool, struct catalog **result)
{
	TRY(check_named(options));

	AUTO(catalog_destroyp) struct catalog *catalog = TRY_ALLOC(calloc(1, sizeof(*catalog)));
	struct system *host;

	catalog->options = *options;
	catalog->notifier = notifier;
	catalog->pool = pool;
	TRY(store_lease_begin(&catalog->lease, options->store, pool));
	TRY(choose_cache(catalog));
	TRY(catalog_system(catalog, HOST_PID, &host));
	*result = TAKE(catalog);
	return NULL;
}

void catalog_destroy(struct catalog *catalog)
{
	if (!catalog)
		return;
	assert(!catalog->owner.is_claimed);
	vec_for_each(entry, &catalog->objects) {
		struct object *object = *entry;

		if (object->own_ops->destroy)
			object->own_ops->destroy(object);
		source_verdicts_free(&object->verdicts);
		access_cache_free(&object->accesses);
	}
	vec_for_each(entry, &catalog->systems) {
		struct system *system = *entry;

		if (system->kernel_sources)
			kernel_sources_destroy(system->kernel_sources);
		recorded_loads_free(&system->modules);
		text_pokes_free(&system->pokes);
	}
	store_lease_end(&catalog->lease);
	vec_free(&catalog->objects);
	vec_free(&catalog->systems);
	table_free(&catalog->by_identity);
	arena_free(&catalog->arena);
	free(catalog);
}

bool catalog_has_guest_root(const struct catalog *catalog, int32_t guest_pid)
{
	const struct interposer *substitute = catalog_substitute(catalog);
	const char *mount = catalog->options.guestmount;
	char path[PATH_MAX];
	struct stat status;

	if (substitute)
		return substitute->has_kernel(substitute, guest_pid);
	return mount && snprintf(path, sizeof(path), "%s/%d", mount, guest_pid) < PATH_MAX &&
	       stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static void place_host(struct system *host, const struct search_options *options)
{
	host->has_root = true;
	host->root = options->root;
	host->file_root = options->symfs ?: options->root;
	host->named = options->host;
}

static struct error *place_guest(struct system *guest, struct catalog *catalog)
{
	const struct system *host = catalog->systems.items[0];

	guest->arch = host->arch;
	guest->recording_written = host->recording_written;
	guest->is_live = host->is_live;
	guest->named = catalog->options.guest;
	guest->has_root =
		!catalog_substitute(catalog) && catalog_has_guest_root(catalog, guest->guest_pid);
	if (!guest->has_root)
		return NULL;

	guest->root = guest->file_root = TRY_ALLOC(arena_printf(
		&catalog->arena, "%s/%d", catalog->options.guestmount, guest->guest_pid));
	/* --guestkallsyms and --guestmodules name no guest, and this one has its own /proc. */
	guest->named.kallsyms = guest->named.modules = NULL;
	return NULL;
}

struct error *catalog_system(struct catalog *catalog, int32_t guest_pid, struct system **result)
{
	assert(owner_allows_caller(&catalog->owner));
	vec_for_each(known, &catalog->systems) {
		*result = *known;
		if ((*known)->guest_pid == guest_pid)
			return NULL;
	}
	if (catalog->systems.count > LIMIT_GUESTS)
		return error_new(ERROR_LIMIT, "the recording has more than the limit of %d guests",
				 LIMIT_GUESTS);

	LOCK(&catalog->lock);
	struct system *system = TRY_ALLOC(arena_new(&catalog->arena, struct system));

	system->catalog = catalog;
	system->guest_pid = guest_pid;
	if (guest_pid == HOST_PID)
		place_host(system, &catalog->options);
	else
		TRY(place_guest(system, catalog));
	*result = system;
	return vec_push(&catalog->systems, system);
}

/* Gives the object the names that perf would show. The machine gives JIT objects short names. */
static struct error *name_object(struct object *object, struct arena *arena)
{
	const struct identity *identity = &object->identity;
	const char *path = identity->listed_path ?: identity->path;

	path = TRY_ALLOC(arena_strdup_safe(arena, path));
	object->name = path;
	object->short_name = path_short_name(path);
	/* Samples stay with moved text only while nothing shows whose code it is. */
	if (identity->kind == OBJECT_MOVED_TEXT)
		object->name = object->short_name = "[anon]";
	if (identity->kind == OBJECT_KERNEL)
		object->short_name = identity->path;
	if (identity->kind == OBJECT_MODULE) {
		object->short_name =
			TRY_ALLOC(arena_printf(arena, "[%s]", module_name_of(path).text));
		object->name = identity->listed_path ? path : object->short_name;
	}
	return NULL;
}

static const struct object_ops *ops_of(enum object_kind kind)
{
	static const struct object_ops knows_nothing;
	static const struct object_ops *const ops[] = {
		[OBJECT_FILE] = &file_object_ops,	[OBJECT_VDSO] = &file_object_ops,
		[OBJECT_JIT] = &jit_object_ops,		[OBJECT_DATA] = &knows_nothing,
		[OBJECT_KERNEL] = &kernel_object_ops,	[OBJECT_MODULE] = &module_object_ops,
		[OBJECT_KSYMBOL] = &ksymbol_object_ops, [OBJECT_MOVED_TEXT] = &moved_text_ops,
		[OBJECT_ZIP] = &zip_object_ops,
	};

	return ops[kind];
}

static struct error *add_object(struct system *system, const struct identity *identity,
				uint64_t hash, struct object **result)
{
	struct catalog *catalog = system->catalog;
	const struct interposer *interposer = catalog->options.interposer;

	LOCK(&catalog->lock);
	struct object *object = TRY_ALLOC(arena_new(&catalog->arena, struct object));

	object->system = system;
	object->index = catalog->objects.count;
	object->ops = interposer ? interposer->ops : ops_of(identity->kind);
	object->own_ops = catalog_substitute(catalog) ? object->ops : ops_of(identity->kind);
	if (object->own_ops->state_size)
		object->state =
			TRY_ALLOC(arena_alloc(&catalog->arena, object->own_ops->state_size));
	TRY(identity_copy(&object->identity, identity, &catalog->arena));
	TRY(name_object(object, &catalog->arena));
	TRY(vec_push(&catalog->objects, object));
	if (identity->kind == OBJECT_KERNEL)
		system->kernel = object;
	if (identity->kind == OBJECT_MODULE)
		TRY(recorded_loads_add(&system->modules, object));
	*result = object;
	return table_add(&catalog->by_identity, hash, object);
}

/* Whether this is another copy of the build, as patchelf moves code but keeps the build-id. */
static bool has_other_offsets(const struct object *object, const struct identity *identity)
{
	const struct mapping *known = object->code_mapping, *mapping = &identity->mapping;

	return known && identity->mapping_is_code && known->start.value == mapping->start.value &&
	       known->size == mapping->size && known->offset.value != mapping->offset.value;
}

static struct error *find_or_add_object(struct system *system, const struct identity *identity,
					struct object **result)
{
	struct identity_search search =
		identity_search(&system->catalog->by_identity, identity, system->guest_pid,
				identity->mapping.offset.value);

	while ((*result = identity_search_next(&search)))
		if ((*result)->system == system && identity_equal(&(*result)->identity, identity) &&
		    !has_other_offsets(*result, identity))
			return NULL;
	if (identity->kind == OBJECT_MODULE && system->modules.list.count == LIMIT_MODULES)
		return error_new(ERROR_LIMIT,
				 "%s: the recording has more than the limit of %d modules",
				 identity->path, LIMIT_MODULES);
	return add_object(system, identity, search.key, result);
}

struct error *catalog_object(struct system *system, const struct identity *identity,
			     struct object **result)
{
	struct catalog *catalog = system->catalog;

	assert(owner_allows_caller(&catalog->owner));
	TRY(find_or_add_object(system, identity, result));
	if (!identity->mapping_is_code || (*result)->code_mapping)
		return NULL;

	LOCK(&catalog->lock);
	(*result)->code_mapping =
		TRY_ALLOC(arena_copy(&catalog->arena, &identity->mapping, sizeof(struct mapping)));
	return NULL;
}
