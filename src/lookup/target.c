#include "lookup/target.h"

#include <errno.h>

#include "lookup/kernel_build.h"
#include "lookup/last_context.h"
#include "object/jit/process_status.h"
#include "object/names.h"
#include "record/live/snapshot.h"

struct lookup_target {
	/* A target without a recording makes up one that has maps and no samples. */
	struct recording_info info;
	struct record_source source;
	struct text records;
	size_t records_read;

	struct session *session;
	struct thread_context *process, *latest;
	/* Borrows the user space of `process` and the kernel's space of `latest`. */
	struct thread_context context;
	struct lookup_scope scope;

	bool is_kernel_build;
	struct lone_modules modules;
	VEC(struct object *) module_objects;
};

static struct error *next_record(struct record_source *source, struct record *record)
{
	struct lookup_target *target = container_of(source, struct lookup_target, source);

	*record = (struct record){ .is_stable = true };
	if (target->records_read < target->records.size) {
		record_identify(&target->info,
				(const uint8_t *)target->records.data + target->records_read,
				record);
		target->records_read += record->size;
	}
	return NULL;
}

static struct lookup_target *target_new(void)
{
	struct lookup_target *target = calloc(1, sizeof(*target));

	if (target) {
		target->info.path = "the target";
		target->source = (struct record_source){ next_record, &target->info };
	}
	return target;
}

void target_close(struct lookup_target *target)
{
	if (!target)
		return;
	thread_context_release(target->process);
	thread_context_release(target->latest);
	lone_modules_free(&target->modules);
	vec_free(&target->module_objects);
	session_destroy(target->session);
	recording_info_free(&target->info);
	text_free(&target->records);
	free(target);
}

static struct error *replay(struct lookup_target *target, struct record_source *source, int32_t pid,
			    const struct session_options *options)
{
	struct thread_context *latest;

	TRY(session_create(source, options, &target->session));

	struct machine *machine = session_machine(target->session);

	TRY(last_context_of_process(machine, source, pid, &target->process));
	TRY(machine_context(machine, 0, 0, &latest));
	target->latest = thread_context_retain(latest);
	target->context = *latest;
	if (target->process) {
		target->context.thread = target->process->thread;
		target->context.spaces[MODE_USER] = target->process->spaces[MODE_USER];
	}
	target->scope.context = &target->context;
	return NULL;
}

static struct error *begin_snapshot(struct lookup_target *target, struct synthesizer *to)
{
	const struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.mmap_data = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
	struct event *event;

	TRY(recording_add_event(&target->info, &attr, NULL, &event));
	*to = (struct synthesizer){ &target->records, event };
	return NULL;
}

/* A kallsyms named without a root may be any machine's, so no file of this machine goes with it. */
static struct error *snapshot_root(struct lookup_target *target, const struct synthesizer *to,
				   const struct search_options *search, bool *has_kernel)
{
	struct kernel_layout_options where = {
		.root = search->root,
		.has_no_root = !search->root && search->host.kallsyms,
		.kallsyms = search->host.kallsyms,
		.modules = search->host.modules,
	};
	AUTO(kernel_layout_free) struct kernel_layout layout = { 0 };
	struct recording_info *info = &target->info;

	TRY(kernel_layout_read(&where, &layout));
	snapshot_kernel(to, &layout);
	*has_kernel = layout.start.value;
	if (layout.release)
		info->release = TRY_ALLOC(arena_strdup_safe(&info->arena, layout.release));
	if (where.has_no_root)
		TRY(named_kernel_release(search, &info->arena, &info->release));
	info->is_live = !where.root && !where.has_no_root;
	if (info->is_live) {
		info->arch = arch_of_this_machine();
		TRY(snapshot_bpf(to));
	}
	return text_error(&target->records);
}

struct error *target_open_kernel(const struct session_options *options,
				 struct lookup_target **result)
{
	const struct search_options *search = &options->search;
	AUTO(target_closep) struct lookup_target *target = TRY_ALLOC(target_new());
	struct synthesizer to;
	bool has_kernel;

	TRY(begin_snapshot(target, &to));
	TRY(snapshot_root(target, &to, search, &has_kernel));
	TRY(replay(target, &target->source, 0, options));
	if (!has_kernel)
		return error_new(ERROR_NOT_FOUND,
				 "%s%s: no kernel addresses; it is missing, or kernel.kptr_restrict "
				 "hid them from the user who read it",
				 search->host.kallsyms ?: search->root ?: "",
				 search->host.kallsyms ? "" : "/proc/kallsyms");
	*result = TAKE(target);
	return NULL;
}

/* A snapshot skips a process that it cannot read, but a target must fail and say why. */
static struct error *check_process(int32_t pid)
{
	AUTO(text_free) struct text path = { 0 };
	AUTO(file_close) struct file maps = { 0 };

	text_printf(&path, "/proc/%d/maps", pid);
	TRY(text_error(&path));

	struct error *error = file_open(NULL, text_string(&path), &maps);

	if (!error || !error_is_missing_file(error))
		return error;
	error_free(error);
	return error_system(ESRCH, "pid %d", pid);
}

struct error *target_open_process(int32_t pid, const struct session_options *options,
				  struct lookup_target **result)
{
	struct resolved_target threads = { TARGET_THREADS, { { &pid, 1, 1 } } };
	AUTO(target_closep) struct lookup_target *target = TRY_ALLOC(target_new());
	struct process_status process;
	struct synthesizer to;
	bool has_kernel;

	if (options->search.root)
		return error_new(ERROR_USAGE, "a live process is this machine's, not --root's");
	TRY(check_process(pid));
	TRY(begin_snapshot(target, &to));
	TRY(snapshot_threads(&to, &threads, event_clock_of(CLOCK_MONOTONIC), options->notifier));
	TRY(snapshot_root(target, &to, &options->search, &has_kernel));
	/* `pid` may be a thread's id, and the snapshot may have the process's ancestors too. */
	TRY(process_status_read(pid, &process));
	TRY(replay(target, &target->source, process.pid, options));
	*result = TAKE(target);
	return NULL;
}

static struct error *open_file(struct lookup_target *target, const char *path,
			       const struct session_options *options)
{
	const char *root = options->search.symfs ?: options->search.root;
	AUTO(elf_file_closep) struct elf_file *file = NULL;
	struct recording_info *info = &target->info;
	struct system *system;

	TRY(elf_file_open(root, path, options->search.may_map, &file));

	/* A debug file is sought by the program's full path. */
	AUTO_FREE char *full_path = root ? NULL : realpath(path, NULL);
	struct identity identity = { OBJECT_FILE, full_path ?: path, file->build_id };

	info->arch = file->arch;
	if (file->header.e_type == ET_REL) {
		TRY(module_release(file, &info->arena, &info->release));
		TRY(describe_lone_module(file, info->release, &identity));
	}
	TRY(session_create(&target->source, options, &target->session));
	TRY(catalog_system(session_catalog(target->session), HOST_PID, &system));
	return catalog_object(system, &identity, &target->scope.file);
}

struct error *target_open_file(const char *path, const struct session_options *options,
			       struct lookup_target **result)
{
	AUTO(target_closep) struct lookup_target *target = TRY_ALLOC(target_new());

	TRY(open_file(target, path, options));
	*result = TAKE(target);
	return NULL;
}

struct error *target_open_kernel_build(const struct session_options *options,
				       struct lookup_target **result)
{
	AUTO(target_closep) struct lookup_target *target = TRY_ALLOC(target_new());
	struct session_options outside = *options;

	outside.search.symfs = NULL; /* --vmlinux and --module-dir are not under it */
	target->is_kernel_build = true;
	TRY(named_kernel_release(&options->search, &target->info.arena, &target->info.release));
	TRY(open_file(target, options->search.host.vmlinux, &outside));
	*result = TAKE(target);
	return NULL;
}

struct error *target_add_module(struct lookup_target *target, struct slice name)
{
	size_t sought_before = target->modules.by_name.count;
	const struct module_builds *builds;

	if (!target->is_kernel_build || target->scope.file->identity.kind == OBJECT_MODULE)
		return NULL;
	TRY(lone_modules_find(&target->modules, target->scope.file->system, name, &builds));
	if (target->modules.by_name.count == sought_before)
		return NULL;
	if (builds->rejection)
		notify(session_catalog(target->session)->notifier, NOTICE_WARNING, "%s",
		       builds->rejection);
	TRY(vec_reserve(&target->module_objects, 2 * builds->list.count));
	target->scope.modules = target->module_objects.items;
	vec_for_each(module, &builds->list) {
		TRY(vec_push(&target->module_objects, module->code));
		TRY(vec_push(&target->module_objects, module->init_code));
	}
	target->scope.module_count = target->module_objects.count;
	return NULL;
}

struct error *target_open_recording(struct record_source *source, int32_t pid,
				    const struct session_options *options,
				    struct lookup_target **result)
{
	AUTO(target_closep) struct lookup_target *target = TRY_ALLOC(target_new());

	TRY(replay(target, source, pid, options));
	if (pid && !target->process)
		return error_new(ERROR_NOT_FOUND, "%s: no process %d was recorded",
				 source->info->path, pid);
	*result = TAKE(target);
	return NULL;
}

struct session *target_session(const struct lookup_target *target)
{
	return target->session;
}

const struct lookup_scope *target_scope(const struct lookup_target *target)
{
	return &target->scope;
}
