#include "object/kernel/snapshot.h"

#include <errno.h>

static struct error *keep_failure(struct snapshot_file *file, struct error *error)
{
	if (error && error->code == ERROR_NO_MEMORY)
		return error;
	file->failure = error;
	if (error)
		notify(file->notifier, NOTICE_WARNING, "%s", error->message);
	return NULL;
}

static struct error *load_kallsyms(void *context)
{
	struct snapshot *snapshot = context;
	struct snapshot_file *file = &snapshot->kallsyms_file;

	if (snapshot->has_sysfs)
		TRY(module_ids_begin(snapshot->root, &snapshot->ids));
	TRY(keep_failure(file, kallsyms_read(snapshot->root, file->path, &snapshot->kallsyms)));
	return snapshot->has_sysfs ? module_ids_end(snapshot->root, &snapshot->ids) : NULL;
}

/* Older snapshots, and perf's, have no such file. */
static struct error *load_ids(void *context)
{
	struct snapshot *snapshot = context;
	struct snapshot_file *file = &snapshot->ids_file;
	struct error *error = module_ids_read(snapshot->root, file->path, &snapshot->ids);

	if (error)
		module_ids_free(&snapshot->ids);
	return error && error_is_missing_file(error) ? error_tolerate(error)
						     : keep_failure(file, error);
}

static struct error *load_modules(void *context)
{
	struct snapshot *snapshot = context;
	struct snapshot_file *file = &snapshot->modules_file;

	return keep_failure(file, module_list_read(snapshot->root, file->path, &snapshot->modules));
}

static struct error *load_kcore(void *context)
{
	struct snapshot *snapshot = context;
	struct snapshot_file *file = &snapshot->kcore_file;

	return keep_failure(file, kcore_open(snapshot->root, file->path, &snapshot->kcore));
}

static struct error *load_file(struct snapshot *snapshot, struct snapshot_file *file,
			       struct error *(*load)(void *context))
{
	return file->path ? once_run(&file->once, load, snapshot) : NULL;
}

static bool is_loaded(const struct snapshot_file *file)
{
	return file->path && !file->failure;
}

struct error *snapshot_kallsyms(struct snapshot *snapshot, const struct kallsyms **kallsyms)
{
	TRY(load_file(snapshot, &snapshot->kallsyms_file, load_kallsyms));
	*kallsyms = is_loaded(&snapshot->kallsyms_file) ? &snapshot->kallsyms : NULL;
	return NULL;
}

struct error *snapshot_modules(struct snapshot *snapshot, const struct module_list **modules)
{
	TRY(load_file(snapshot, &snapshot->modules_file, load_modules));
	*modules = is_loaded(&snapshot->modules_file) ? &snapshot->modules : NULL;
	return NULL;
}

struct error *snapshot_kcore(struct snapshot *snapshot, const struct kcore **kcore)
{
	TRY(load_file(snapshot, &snapshot->kcore_file, load_kcore));
	*kcore = is_loaded(&snapshot->kcore_file) ? &snapshot->kcore : NULL;
	return NULL;
}

struct error *snapshot_module_id(struct snapshot *snapshot, const char *name,
				 const struct module_id **id)
{
	TRY(snapshot->has_sysfs ? load_file(snapshot, &snapshot->kallsyms_file, load_kallsyms)
				: load_file(snapshot, &snapshot->ids_file, load_ids));
	*id = module_ids_find(&snapshot->ids, name);
	return NULL;
}

struct error *snapshot_note_failure(struct object *object, const struct snapshot_file *file)
{
	struct error *copy = error_new(file->failure->code, "%s", file->failure->message);

	if (copy->code == ERROR_NO_MEMORY)
		return copy;
	copy->errnum = file->failure->errnum;
	TRY(object_note_failure(object, file->kind, file->shown, copy));
	if (file->failure->errnum != EACCES && file->failure->errnum != EPERM)
		return NULL;
	return object_note_remedy(object, file->kind, file->shown,
				  "run as root, on a kernel that is not locked down");
}

void snapshot_free(struct snapshot *snapshot)
{
	error_free(snapshot->kallsyms_file.failure);
	error_free(snapshot->modules_file.failure);
	error_free(snapshot->kcore_file.failure);
	error_free(snapshot->ids_file.failure);
	module_ids_free(&snapshot->ids);
	kallsyms_free(&snapshot->kallsyms);
	module_list_free(&snapshot->modules);
	kcore_close(&snapshot->kcore);
}
