#include "record/mapped_files.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/output_file.h"
#include "format/elf/elf_file.h"
#include "format/zip.h"
#include "object/catalog.h"
#include "object/jit/jit_program.h"
#include "object/names.h"
#include "object/user/own_vdso.h"
#include "record/live/moved_memory.h"
#include "recording/sample.h"

enum {
	MAX_PINS = 48000,      /* a process may have 65,530 mappings by default */
	SWEEP_INTERVAL = 1024, /* the least number of new processes between two sweeps */
};

/* One entry stands for all the processes that have had its pid. */
struct mapping_process {
	int32_t pid, parent_pid;
	uint64_t last_fork, last_exec;
	bool was_sampled;
	bool is_needed; /* it, or a child that still ran its code, was sampled */
	bool is_gone;	/* it had ended at the last sweep, and has had no record since */
	VEC(struct mapped_file *) uses;
};

static void process_destroy(struct mapping_process *process)
{
	vec_free(&process->uses);
	free(process);
}

static struct error *find_process(struct mapped_files *files, int32_t pid,
				  struct mapping_process **process)
{
	*process = table_get(&files->processes, (uint64_t)pid);
	if (*process) {
		(*process)->is_gone = false;
		return NULL;
	}
	TRY(table_reserve(&files->processes, 1));
	*process = TRY_ALLOC(calloc(1, sizeof(**process)));
	(*process)->pid = pid;
	return table_add(&files->processes, (uint64_t)pid, *process);
}

/* Until its exec, a child runs what its parent mapped. Returns that parent, or NULL. */
static struct mapping_process *code_parent(const struct mapped_files *files,
					   const struct mapping_process *process)
{
	return process->last_exec > process->last_fork
		       ? NULL
		       : table_get(&files->processes, (uint64_t)process->parent_pid);
}

static bool is_same_inode(struct mapped_file *known, const struct mmap_record *mmap)
{
	const struct stat *then = &known->file.status;
	struct stat now;

	if ((uint32_t)then->st_ino != (uint32_t)mmap->inode ||
	    known->device != makedev(mmap->major, mmap->minor) ||
	    !file_current_status(&known->file, &now) || !is_same_version(then, &now))
		return false;
	if (timespec_to_ns(now.st_ctim) == timespec_to_ns(known->last_checked))
		return true;
	/* Only the contents tell `cp -p` from a chmod, a new link or a deletion. */
	if (!build_is_in(&known->build, &known->file))
		return false;
	known->last_checked = now.st_ctim;
	return true;
}

/* Finds the map's file among those that are open already, which is the usual case. */
static struct mapped_file *find_open(const struct mapped_files *files,
				     const struct mmap_record *mmap)
{
	struct mapped_file *each;

	table_for_each_match(each, &files->by_path, hash_string(mmap->path))
		if (each->file.path && !each->is_zip && streq(each->path, mmap->path) &&
		    (mmap->build_id.size ? build_id_matches(&each->build.id, &mmap->build_id)
					 : is_same_inode(each, mmap)))
			break;
	return each;
}

static bool builds_are_equal(const struct build_identity *a, const struct build_identity *b)
{
	return a->id.size || b->id.size ? build_id_matches(&a->id, &b->id)
					: a->checksum == b->checksum;
}

static struct error *intern(struct mapped_files *files, enum cpu_mode mode, const char *path,
			    struct build_identity build, struct mapped_file **result)
{
	uint64_t hash = hash_string(path);

	table_for_each_match(*result, &files->by_path, hash)
		if (streq((*result)->path, path) && builds_are_equal(&(*result)->build, &build))
			return NULL;

	struct mapped_file *file = TRY_ALLOC(arena_new(&files->arena, struct mapped_file));

	*file = (struct mapped_file){ TRY_ALLOC(arena_strdup(&files->arena, path)), mode, build };
	*result = file;
	TRY(vec_push(&files->list, file));
	return table_add(&files->by_path, hash, file);
}

/* Some descriptors must be left for JIT logs, for modules and for writing the cache. */
static bool can_be_spared(int fd)
{
	return fd < sysconf(_SC_OPEN_MAX) / 4 * 3 - 32;
}

/*
 * The mapping is only ever given to write(), which raises no SIGBUS if the file has shrunk. It is
 * shared, since a private one would get the breakpoints of uprobes.
 */
static struct error *pin(struct mapped_files *files, struct mapped_file *mapped,
			 const struct file *file)
{
	size_t size = (size_t)file->status.st_size;
	void *data = files->pin_count < MAX_PINS ? mmap(NULL, size, PROT_READ, MAP_SHARED, file->fd,
							(off_t)file->offset)
						 : MAP_FAILED;

	if (data == MAP_FAILED)
		return error_new(ERROR_LIMIT, "too many files are open; raise `ulimit -Hn`");
	files->pin_count++;
	mapped->pin = (struct contents){ .data = data, .size = size, .is_mapped = true };
	mapped->file.status = file->status;
	return NULL;
}

static struct error *hold(struct mapped_files *files, struct mapped_file *mapped,
			  const struct mmap_record *mmap, struct file *file)
{
	assert(!mapped->job); /* the cache keeper's thread would be reading these members */
	mapped->is_released = false;
	mapped->pid = mmap->pid;
	mapped->device = makedev(mmap->major, mmap->minor);
	mapped->last_checked = file->status.st_ctim;
	TRY(zip_detect(file, &mapped->is_zip));
	if (!can_be_spared(file->fd))
		return pin(files, mapped, file);
	mapped->file = *file;
	*file = (struct file){ 0 };
	return NULL;
}

static struct error *open_pinned(const struct mapped_file *mapped, struct file *file)
{
	const struct stat *status = &mapped->file.status;

	TRY(error_tolerate(file_open_through_zip(NULL, mapped->path, file)));
	if (file->path && is_same_file(&file->status, status))
		return NULL;
	file_close(file);
	TRY(file_create_unnamed(file));

	struct fd_sink copy = fd_sink_on(file->fd, file->path);

	TRY(copy.sink.write(&copy.sink, mapped->pin.data, mapped->pin.size));
	futimens(file->fd, (struct timespec[]){ status->st_atim, status->st_mtim });
	return NULL;
}

struct error *mapped_file_open(const struct mapped_file *mapped, struct file *file)
{
	TRY(mapped->file.path ? file_duplicate(&mapped->file, file) : open_pinned(mapped, file));
	file->status = mapped->file.status;
	return NULL;
}

static struct error *identify_file(struct mapped_files *files, struct mmap_record *mmap,
				   uint64_t time, struct text *path, struct mapped_file **result)
{
	AUTO(file_close) struct file file = { 0 };

	*result = find_open(files, mmap);
	if (*result)
		return NULL;

	AUTO(error_freep)
	struct error *open_error = map_open(mmap, files->clock, time, &file, path);

	TRY(intern(files, MODE_USER, mmap->path, map_build(mmap), result));

	struct mapped_file *mapped = *result;

	if (file.path && !mapped_file_is_held(mapped) &&
	    !(mapped->is_released && mapped->is_needed)) {
		open_error = error_first(open_error, hold(files, mapped, mmap, &file));
		if (mapped->is_needed && mapped_file_is_held(mapped))
			open_error = error_first(open_error, vec_push(&files->needed, mapped));
	}
	if (open_error && open_error->code == ERROR_NO_MEMORY)
		return TAKE(open_error);
	if (!mapped->open_error && mmap->protection & PROT_EXEC)
		mapped->open_error = TAKE(open_error);
	return NULL;
}

static struct error *copy_own_vdso(struct mapped_files *files)
{
	struct contents image;

	if (files->vdso)
		return NULL;
	TRY(own_vdso_copy(&image));
	return error_tolerate(elf_file_from_memory("[vdso]", &image, &files->vdso));
}

static struct error *identify_vdso(struct mapped_files *files, const struct mmap_record *mmap,
				   struct mapped_file **result)
{
	/* A process of another word size has another vdso. */
	bool is_like_ours = (mmap->mapping.start.value > UINT32_MAX) == (sizeof(long) == 8);
	struct build_identity build = { 0 };

	TRY(copy_own_vdso(files));
	if (is_like_ours && files->vdso)
		build.id = files->vdso->build_id;
	return intern(files, MODE_USER, mmap->path, build, result);
}

static struct error *mark_as_needed(struct mapped_files *files, struct mapped_file *file)
{
	if (file->is_needed)
		return NULL;
	file->is_needed = true;
	return vec_push(&files->needed, file);
}

static struct error *note_use(struct mapped_files *files, int32_t pid, struct mapped_file *file)
{
	struct mapping_process *process;

	TRY(find_process(files, pid, &process));
	if (process->is_needed)
		return mark_as_needed(files, file);
	if (file->is_needed || (process->uses.count && *vec_last(&process->uses) == file))
		return NULL;
	return vec_push(&process->uses, file);
}

struct error *mapped_files_identify(struct mapped_files *files, const struct record *record,
				    struct mmap_record *mmap, struct text *path)
{
	enum cpu_mode mode = cpu_mode_of(record->misc);
	struct mapped_file *file = NULL;

	if (mode == MODE_GUEST_KERNEL)
		return NULL;
	if (mode == MODE_KERNEL)
		return intern(files, mode,
			      path_is_kernel(mmap->path) ? HOST_KERNEL_NAME : mmap->path,
			      map_build(mmap), &file);

	TRY(map_restore_moved_file(mmap, files->clock, record->time, path));
	if (streq(mmap->path, "[vdso]"))
		TRY(identify_vdso(files, mmap, &file));
	else if (map_is_of_file(mmap))
		TRY(identify_file(files, mmap, record->time, path, &file));
	if (!file)
		return NULL;
	if (build_cache_id(&file->build).size)
		map_set_build(mmap, &file->build);
	if (!(mmap->protection & PROT_EXEC))
		return NULL;
	return note_use(files, mmap->pid, file);
}

struct error *mapped_files_follow(struct mapped_files *files, const struct record *record)
{
	struct mapping_process *process;
	struct comm_record comm;
	struct task_record task;

	if (likely(record->type == RECORD_SAMPLE)) {
		TRY(find_process(files, record_sample_id(record).pid, &process));
		if (unlikely(!process->was_sampled))
			TRY(vec_push(&files->newly_needed, process));
		process->was_sampled = true;
	} else if (record->type == RECORD_COMM && record_decode_comm(record, &comm) &&
		   comm.is_exec) {
		TRY(find_process(files, comm.pid, &process));
		process->last_exec = MAX(process->last_exec, record->time);
	} else if (record->type == RECORD_FORK && record->time &&
		   record_decode_task(record, &task) && task.pid != task.parent_pid) {
		TRY(find_process(files, task.pid, &process));
		process->parent_pid = task.parent_pid;
		process->last_fork = MAX(process->last_fork, record->time);
		/* Its first sample may have been read first, from another CPU's buffer. */
		if (process->is_needed)
			TRY(vec_push(&files->newly_needed, process));
	}
	return NULL;
}

static struct error *mark_process_as_needed(struct mapped_files *files,
					    struct mapping_process *process)
{
	do {
		process->is_needed = true;
		vec_for_each(file, &process->uses)
			TRY(mark_as_needed(files, *file));
		vec_free(&process->uses);
		process = code_parent(files, process);
	} while (process && !process->is_needed);
	return NULL;
}

static bool has_ended(const struct mapping_process *process)
{
	return process->pid > 0 && kill(process->pid, 0) != 0 && errno == ESRCH;
}

/* Forgets the processes that are gone, unless a living one still runs their code. */
static struct error *sweep(struct mapped_files *files)
{
	AUTO(table_free) struct table kept = { 0 };
	struct mapping_process *process;
	size_t living = 0;

	table_for_each(process, &files->processes)
		for (struct mapping_process *each = process->is_gone ? NULL : process;
		     each && !table_get(&kept, (uint64_t)each->pid);
		     each = code_parent(files, each))
			TRY(table_add(&kept, (uint64_t)each->pid, each));
	table_for_each(process, &files->processes) {
		/* Its last records may still be in a ring buffer, so it stays for one more sweep.
		 */
		process->is_gone = has_ended(process);
		living += !process->is_gone;
		if (!table_get(&kept, (uint64_t)process->pid))
			process_destroy(process);
	}
	table_free(&files->processes);
	files->processes = kept;
	files->swept_count = kept.count + living;
	kept = (struct table){ 0 };
	return NULL;
}

struct error *mapped_files_update_needed(struct mapped_files *files)
{
	vec_for_each(process, &files->newly_needed)
		TRY(mark_process_as_needed(files, *process));
	files->newly_needed.count = 0;
	return files->processes.count < files->swept_count + SWEEP_INTERVAL ? NULL : sweep(files);
}

static void find_mapped(struct mapped_files *files)
{
	const struct mapping_process *process;

	vec_for_each(each, &files->list)
		(*each)->is_mapped = false;
	table_for_each(process, &files->processes) {
		const struct mapping_process *user = has_ended(process) ? NULL : process;

		for (size_t depth = 0; user && depth < MAX_ANCESTORS; depth++) {
			vec_for_each(file, &user->uses)
				(*file)->is_mapped = true;
			user = code_parent(files, user);
		}
	}
}

void mapped_files_release_deleted(struct mapped_files *files,
				  bool (*is_busy)(void *context, const struct mapped_file *file),
				  void *context)
{
	struct stat status;

	find_mapped(files);
	vec_for_each(each, &files->list) {
		struct mapped_file *mapped = *each;

		if (!mapped->file.path ||
		    (mapped->is_needed ? is_busy(context, mapped) : mapped->is_mapped) ||
		    !file_current_status(&mapped->file, &status) || status.st_nlink)
			continue;
		file_close(&mapped->file);
		mapped->file.fd = -1; /* the converter has a pointer to it */
		mapped->is_released = true;
	}
}

static bool shares_its_path(const struct mapped_files *files, const struct mapped_file *file)
{
	const struct mapped_file *other;

	table_for_each_match(other, &files->by_path, hash_string(file->path))
		if (other != file && streq(other->path, file->path))
			return true;
	return false;
}

struct error *mapped_files_list(const struct mapped_files *files, struct recording_info *info)
{
	vec_for_each(each, &files->list) {
		const struct mapped_file *file = *each;
		struct recorded_build_id entry = { .id = file->build.id,
						   .pid = HOST_PID,
						   .mode = file->mode,
						   .path = file->path };

		if (entry.id.size && !shares_its_path(files, file))
			TRY(recording_add_build_id(info, &entry));
	}
	return NULL;
}

void mapped_files_free(struct mapped_files *files)
{
	struct mapping_process *process;

	table_for_each(process, &files->processes)
		process_destroy(process);
	vec_for_each(each, &files->list) {
		file_close(&(*each)->file);
		contents_free(&(*each)->pin);
		error_free((*each)->open_error);
	}
	if (files->vdso)
		elf_file_close(files->vdso);
	vec_free(&files->list);
	vec_free(&files->needed);
	vec_free(&files->newly_needed);
	table_free(&files->by_path);
	table_free(&files->processes);
	arena_free(&files->arena);
}
