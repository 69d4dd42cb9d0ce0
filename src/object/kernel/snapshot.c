#include "object/kernel/snapshot.h"

#include <errno.h>

#include "object/catalog.h"
#include "object/kernel/boot_table.h"

static struct error *keep_failure(struct snapshot_file *file, struct error *error)
{
	if (error_shortage(error))
		return error;
	file->failure = error;
	if (error)
		notify(file->notifier, NOTICE_WARNING, "%s", error->message);
	return NULL;
}

struct snapshot_request {
	const struct kernel_snapshot *snapshot;
	const struct file *file; /* closed if it could not be opened */
	const struct boot_table *table;
};

static struct error *read_kallsyms(void *value, const void *context)
{
	const struct snapshot_request *request = context;
	const struct kernel_snapshot *snapshot = request->snapshot;
	struct shared_kallsyms *shared = value;

	if (snapshot->has_sysfs)
		TRY(module_ids_begin(snapshot->root, &shared->ids));
	if (request->file->path)
		shared->failure = kallsyms_load(request->file, &shared->parsed);
	if (error_shortage(shared->failure))
		return TAKE(shared->failure);
	return snapshot->has_sysfs ? module_ids_end(snapshot->root, &shared->ids) : NULL;
}

static void free_kallsyms(void *value)
{
	struct shared_kallsyms *shared = value;

	kallsyms_free(&shared->parsed);
	error_free(shared->failure);
	module_ids_free(&shared->ids);
	contents_free(&shared->table);
}

static size_t kallsyms_bytes(const void *value)
{
	const struct shared_kallsyms *shared = value;

	return kallsyms_memory(&shared->parsed) + vec_bytes(&shared->ids.list) +
	       arena_bytes(&shared->ids.arena) + shared->table.size;
}

/* Keys a procfs file by the loaded modules, which decide its text. Its times mean nothing. */
static struct error *add_procfs_file(struct store_key *key, const struct kernel_snapshot *snapshot,
				     const struct file *file)
{
	AUTO(module_list_free) struct module_list loaded = { 0 };

	if (snapshot->has_sysfs)
		TRY(error_tolerate(
			module_list_read(snapshot->root, snapshot->modules_file.path, &loaded)));
	store_key_add_string(key, file->path);
	store_key_add_number(key, file->status.st_dev);
	vec_for_each(module, &loaded.modules) {
		store_key_add_string(key, module->name);
		store_key_add_number(key, module->start.value);
		store_key_add_number(key, module->size);
	}
	return NULL;
}

static struct error *load_text(struct kernel_snapshot *snapshot, const struct file *file)
{
	static const struct store_kind kind = { sizeof(struct shared_kallsyms), read_kallsyms,
						free_kallsyms, kallsyms_bytes };
	struct store_key key = { &kind };

	if (file->status.st_size)
		store_key_add_file(&key, file);
	else
		TRY(add_procfs_file(&key, snapshot, file));
	/* A live session reads its root again, for the modules that were loaded since. */
	key.is_unique |= snapshot->has_sysfs && snapshot->system->is_live;
	store_key_add_number(&key, snapshot->has_sysfs);
	store_key_add_string(&key, snapshot->root);
	TRY(store_get(&snapshot->system->catalog->lease, &key,
		      &(struct snapshot_request){ snapshot, file }, &snapshot->kallsyms));

	const struct error *failure = snapshot->kallsyms->failure;

	return failure ? keep_failure(&snapshot->kallsyms_file, error_copy(failure)) : NULL;
}

static struct error *read_table(void *value, const void *context)
{
	const struct snapshot_request *request = context;
	struct shared_kallsyms *shared = value;

	return boot_table_load(request->table, request->file, &shared->table, &shared->parsed);
}

static struct error *load_table(struct kernel_snapshot *snapshot, const struct boot_table *table)
{
	static const struct store_kind kind = { sizeof(struct shared_kallsyms), read_table,
						free_kallsyms, kallsyms_bytes };
	AUTO(file_close) struct file file = { 0 };
	struct store_key key = { &kind };

	TRY(boot_table_open(table, &file));
	if (!file.path)
		return NULL;
	store_key_add_file(&key, &file);
	store_key_add_number(&key, table->origin);
	return store_get(&snapshot->system->catalog->lease, &key,
			 &(struct snapshot_request){ snapshot, &file, table }, &snapshot->kallsyms);
}

/* A boot table only saves time, so its troubles are for -v alone. */
static struct error *do_without_table(const struct kernel_snapshot *snapshot, struct error *error)
{
	if (error && !error_shortage(error))
		notify(snapshot->system->catalog->notifier, NOTICE_DETAIL,
		       "the kernel's symbols are read anew: %s", error->message);
	return error_tolerate(error);
}

static struct error *load_kallsyms(void *context)
{
	struct kernel_snapshot *snapshot = context;
	struct snapshot_file *wanted = &snapshot->kallsyms_file;
	AUTO(file_close) struct file file = { 0 };
	AUTO(boot_table_free) struct boot_table table = { 0 };

	TRY(keep_failure(wanted, file_open(snapshot->root, wanted->path, &file)));
	if (snapshot->is_of_core)
		TRY(boot_table_locate(&file, &table));
	TRY(do_without_table(snapshot, load_table(snapshot, &table)));
	if (snapshot->kallsyms)
		return NULL;
	TRY(load_text(snapshot, &file));
	if (wanted->failure)
		return NULL;
	return do_without_table(snapshot, boot_table_keep(&table, &snapshot->kallsyms->parsed));
}

/* Loads `build-ids`. Older snapshots and perf's lack that file, which is not a failure. */
static struct error *load_ids(void *context)
{
	struct kernel_snapshot *snapshot = context;
	struct snapshot_file *file = &snapshot->ids_file;
	struct error *error = module_ids_read(snapshot->root, file->path, &snapshot->ids);

	if (error)
		module_ids_free(&snapshot->ids);
	return error && error_is_missing_file(error) ? error_tolerate(error)
						     : keep_failure(file, error);
}

static struct error *load_modules(void *context)
{
	struct kernel_snapshot *snapshot = context;
	struct snapshot_file *file = &snapshot->modules_file;

	return keep_failure(file, module_list_read(snapshot->root, file->path, &snapshot->modules));
}

static struct error *load_kcore(void *context)
{
	struct kernel_snapshot *snapshot = context;
	struct snapshot_file *file = &snapshot->kcore_file;

	return keep_failure(file, kcore_open(snapshot->root, file->path, &snapshot->kcore));
}

static struct error *load_file(struct kernel_snapshot *snapshot, struct snapshot_file *file,
			       struct error *(*load)(void *context))
{
	return file->path ? once_run(&file->once, load, snapshot) : NULL;
}

static bool is_loaded(const struct snapshot_file *file)
{
	return file->path && !file->failure;
}

struct error *snapshot_kallsyms(struct kernel_snapshot *snapshot, const struct kallsyms **kallsyms)
{
	TRY(load_file(snapshot, &snapshot->kallsyms_file, load_kallsyms));
	*kallsyms = is_loaded(&snapshot->kallsyms_file) ? &snapshot->kallsyms->parsed : NULL;
	return NULL;
}

struct error *snapshot_modules(struct kernel_snapshot *snapshot, const struct module_list **modules)
{
	TRY(load_file(snapshot, &snapshot->modules_file, load_modules));
	*modules = is_loaded(&snapshot->modules_file) ? &snapshot->modules : NULL;
	return NULL;
}

struct error *snapshot_kcore(struct kernel_snapshot *snapshot, const struct kcore **kcore)
{
	TRY(load_file(snapshot, &snapshot->kcore_file, load_kcore));
	*kcore = is_loaded(&snapshot->kcore_file) ? &snapshot->kcore : NULL;
	return NULL;
}

struct error *snapshot_module_id(struct kernel_snapshot *snapshot, const char *name,
				 const struct module_id **id)
{
	TRY(snapshot->has_sysfs ? load_file(snapshot, &snapshot->kallsyms_file, load_kallsyms)
				: load_file(snapshot, &snapshot->ids_file, load_ids));
	*id = module_ids_find(snapshot->has_sysfs ? &snapshot->kallsyms->ids : &snapshot->ids,
			      name);
	return NULL;
}

struct error *snapshot_note_failure(struct object *object, const struct snapshot_file *file)
{
	TRY(object_note_failure(object, file->kind, file->shown, error_copy(file->failure)));
	if (file->failure->errnum != EACCES && file->failure->errnum != EPERM)
		return NULL;
	return object_note_remedy(
		object, file->kind, file->shown,
		"run as root, with CAP_SYS_RAWIO, on a kernel that is not locked down");
}

void snapshot_free(struct kernel_snapshot *snapshot)
{
	error_free(snapshot->kallsyms_file.failure);
	error_free(snapshot->modules_file.failure);
	error_free(snapshot->kcore_file.failure);
	error_free(snapshot->ids_file.failure);
	module_ids_free(&snapshot->ids);
	module_list_free(&snapshot->modules);
	kcore_close(&snapshot->kcore);
}
