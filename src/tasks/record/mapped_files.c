#include "tasks/record/mapped_files.h"

#include <sys/sysmacros.h>
#include <unistd.h>

#include "object/catalog.h"
#include "object/elf/elf_file.h"
#include "object/elf/own_vdso.h"
#include "object/names.h"
#include "recording/sample.h"
#include "tasks/live/map_identity.h"

#define SPARE_DESCRIPTORS 32

/* All the processes that have had one pid. */
struct process {
	int32_t parent_pid;
	bool has_called_exec, was_sampled, is_settled;
	struct file_use *uses;
};

struct file_use {
	struct mapped_file *file;
	struct file_use *next;
};

static struct error *find_process(struct mapped_files *files, int32_t pid, struct process **process)
{
	*process = table_get(&files->processes, (uint64_t)pid);
	if (*process)
		return NULL;
	*process = TRY_ALLOC(arena_new(&files->arena, struct process));
	return table_add(&files->processes, (uint64_t)pid, *process);
}

static bool is_same_inode(const struct mapped_file *known, const struct mmap_record *mmap)
{
	const struct stat *then = &known->file.status;
	struct stat now;

	return then->st_ino == mmap->inode && known->device == makedev(mmap->major, mmap->minor) &&
	       fstat(known->file.fd, &now) == 0 && now.st_ctim.tv_sec == then->st_ctim.tv_sec &&
	       now.st_ctim.tv_nsec == then->st_ctim.tv_nsec;
}

/* The usual case, which spares opening it again. */
static struct mapped_file *find_open(const struct mapped_files *files,
				     const struct mmap_record *mmap)
{
	struct mapped_file *each;

	table_for_each_match(each, &files->by_path, hash_string(mmap->path))
		if (each->file.path && streq(each->path, mmap->path) &&
		    (mmap->build_id.size ? build_id_matches(&each->id, &mmap->build_id)
					 : is_same_inode(each, mmap)))
			break;
	return each;
}

static struct error *intern(struct mapped_files *files, enum cpu_mode mode, const char *path,
			    const struct build_id *id, struct mapped_file **result)
{
	uint64_t hash = hash_string(path);

	table_for_each_match(*result, &files->by_path, hash)
		if (streq((*result)->path, path) &&
		    (build_id_matches(&(*result)->id, id) || (!(*result)->id.size && !id->size)))
			return NULL;

	struct mapped_file *file = TRY_ALLOC(arena_new(&files->arena, struct mapped_file));

	*file = (struct mapped_file){ TRY_ALLOC(arena_strdup(&files->arena, path)), mode, *id };
	*result = file;
	TRY(vec_push(&files->list, file));
	return table_add(&files->by_path, hash, file);
}

/* Takes over `file`, as long as descriptors are left for finishing the recording. */
static void hold_open(struct mapped_file *mapped, const struct mmap_record *mmap, struct file *file)
{
	if (!file->path || mapped->file.path ||
	    file->fd >= sysconf(_SC_OPEN_MAX) - SPARE_DESCRIPTORS)
		return;
	mapped->file = *file;
	mapped->device = makedev(mmap->major, mmap->minor);
	*file = (struct file){ 0 };
}

static struct error *identify_file(struct mapped_files *files, struct mmap_record *mmap,
				   uint64_t time, struct mapped_file **result)
{
	AUTO(file_close) struct file file = { 0 };

	*result = find_open(files, mmap);
	if (*result)
		return NULL;
	TRY(map_identify(mmap, files->clock, time, &file));
	TRY(intern(files, MODE_USER, mmap->path, &mmap->build_id, result));
	if (*result)
		hold_open(*result, mmap, &file);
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
	struct build_id none = { 0 };

	TRY(copy_own_vdso(files));
	return intern(files, MODE_USER, mmap->path,
		      is_like_ours && files->vdso ? &files->vdso->build_id : &none, result);
}

static struct error *note_use(struct mapped_files *files, int32_t pid, struct mapped_file *file)
{
	struct process *process;

	TRY(find_process(files, pid, &process));
	if (file->last_user == process)
		return NULL;

	struct file_use *use = TRY_ALLOC(arena_new(&files->arena, struct file_use));

	*use = (struct file_use){ file, process->uses };
	process->uses = use;
	file->last_user = process;
	return NULL;
}

struct error *mapped_files_identify(struct mapped_files *files, const struct record *record,
				    struct mmap_record *mmap)
{
	enum cpu_mode mode = cpu_mode_of(record->misc);
	struct mapped_file *file = NULL;

	if (mode == MODE_GUEST_KERNEL)
		return NULL;
	if (mode == MODE_KERNEL)
		return intern(files, mode,
			      path_is_kernel(mmap->path) ? HOST_KERNEL_NAME : mmap->path,
			      &mmap->build_id, &file);

	if (streq(mmap->path, "[vdso]"))
		TRY(identify_vdso(files, mmap, &file));
	else if (map_is_of_file(mmap))
		TRY(identify_file(files, mmap, record->time, &file));
	if (!file || !file->id.size)
		return NULL;
	mmap->build_id = file->id;
	return note_use(files, mmap->pid, file);
}

struct error *mapped_files_follow(struct mapped_files *files, const struct record *record)
{
	struct process *process;
	struct comm_record comm;
	struct task_record task;

	if (likely(record->type == RECORD_SAMPLE)) {
		TRY(find_process(files, record_origin(record).pid, &process));
		process->was_sampled = true;
	} else if (record->type == RECORD_COMM && record_decode_comm(record, &comm) &&
		   comm.is_exec) {
		TRY(find_process(files, comm.pid, &process));
		process->has_called_exec = true;
	} else if (record->type == RECORD_FORK && record->time &&
		   record_decode_task(record, &task) && task.pid != task.parent_pid) {
		TRY(find_process(files, task.pid, &process));
		process->parent_pid = task.parent_pid;
	}
	return NULL;
}

static void mark_files_as_sampled(const struct mapped_files *files, struct process *process)
{
	while (process && !process->is_settled) {
		process->is_settled = true;
		for (struct file_use *use = process->uses; use; use = use->next)
			use->file->was_sampled = true;
		if (process->has_called_exec)
			return;
		/* Until its exec, a child runs what its parent mapped. */
		process = table_get(&files->processes, (uint64_t)process->parent_pid);
	}
}

void mapped_files_settle(struct mapped_files *files)
{
	struct process *process;

	table_for_each(process, &files->processes)
		if (process->was_sampled)
			mark_files_as_sampled(files, process);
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
		struct recorded_build_id entry = {
			.id = file->id, .pid = HOST_PID, .mode = file->mode, .path = file->path
		};

		if (file->id.size && !shares_its_path(files, file))
			TRY(recording_add_build_id(info, &entry));
	}
	return NULL;
}

void mapped_files_free(struct mapped_files *files)
{
	vec_for_each(each, &files->list)
		file_close(&(*each)->file);
	if (files->vdso)
		elf_file_close(files->vdso);
	vec_free(&files->list);
	table_free(&files->by_path);
	table_free(&files->processes);
	arena_free(&files->arena);
}
