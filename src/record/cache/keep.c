#include "record/cache/keep.h"

#include "base/pool.h"
#include "format/elf/elf_file.h"
#include "object/names.h"
#include "record/cache/cache_store.h"
#include "record/cache/keep_program.h"

/* A task that copies one program on the pool's thread. Read `error` only after pool_wait(). */
struct keep_job {
	struct task task;
	const char *cache;
	const struct mapped_file *program;
	struct error *error;
};

static void run_job(struct task *task, unsigned worker UNUSED)
{
	struct keep_job *job = container_of(task, struct keep_job, task);

	job->error = keep_program(job->cache, job->program);
}

static struct error *keep_vdso(const char *cache, const struct elf_file *vdso)
{
	if (cache_has_elf(cache, &vdso->build_id, "vdso"))
		return NULL;
	return cache_store(cache, &(struct cache_entry){ vdso->build_id, CACHED_VDSO }, "vdso",
			   (struct bytes){ vdso->image.data, vdso->image.size });
}

struct error *cache_keeper_step(struct cache_keeper *keeper)
{
	TRY(mapped_files_update_needed(keeper->files));
	while (keeper->cache && keeper->started < keeper->files->needed.count) {
		struct mapped_file *mapped = keeper->files->needed.items[keeper->started++];

		/* A failure is reported when this is tried again at the end. */
		if (keeper->is_eager && streq(mapped->path, CACHED_VDSO) && mapped->build.id.size)
			TRY(error_tolerate(keep_vdso(keeper->cache, keeper->files->vdso)));
		if (mapped->job || !mapped_file_is_held(mapped) ||
		    !(keeper->is_eager || program_is_apt_to_change(mapped)))
			continue;
		if (!keeper->pool)
			TRY(pool_create(2, &keeper->pool));
		mapped->job = TRY_ALLOC(arena_new(&keeper->arena, struct keep_job));
		*mapped->job = (struct keep_job){ { .run = run_job }, keeper->cache, mapped };
		pool_submit(keeper->pool, &mapped->job->task);
	}
	return NULL;
}

static bool is_being_copied(void *context, const struct mapped_file *file)
{
	const struct cache_keeper *keeper = context;

	return file->job && !pool_is_done(keeper->pool, &file->job->task);
}

void cache_keeper_release_deleted(struct cache_keeper *keeper)
{
	mapped_files_release_deleted(keeper->files, is_being_copied, keeper);
}

/*
 * Whether a file that could not be opened deserves a warning. A JIT compiler's memory is not a
 * program, and the cache may have the build already.
 */
static bool is_lost(const struct cache_keeper *keeper, const struct mapped_file *missed)
{
	const struct build_id *id = &missed->build.id;

	if (id->size)
		return !cache_has_elf(keeper->cache, id, "elf");
	return !starts_with(missed->path, "/memfd:") && !path_is_jitdump(missed->path);
}

static struct error *finish_program(struct cache_keeper *keeper, struct mapped_file *program)
{
	if (!program->job && !mapped_file_is_held(program))
		return program->open_error && is_lost(keeper, program) ? TAKE(program->open_error)
								       : NULL;
	if (!program->job)
		return keep_program(keeper->cache, program);
	pool_wait(keeper->pool, &program->job->task, NULL);
	return TAKE(program->job->error);
}

static struct error *keep(struct cache_keeper *keeper, struct mapped_file *mapped)
{
	if (mapped->mode == MODE_KERNEL || !mapped->is_needed)
		return NULL;
	if (streq(mapped->path, CACHED_VDSO))
		return mapped->build.id.size ? keep_vdso(keeper->cache, keeper->files->vdso) : NULL;
	return finish_program(keeper, mapped);
}

/* Turns a failure into a warning. Only running out of memory is returned. */
static struct error *keep_or_report(struct cache_keeper *keeper, struct mapped_file *mapped)
{
	struct error *error = keep(keeper, mapped);

	if (error)
		notify(keeper->notifier, keeper->failures++ ? NOTICE_DETAIL : NOTICE_WARNING,
		       "%s is not kept in the build-id cache: %s", mapped->path, error->message);
	return error_tolerate(error);
}

struct error *cache_keeper_finish(struct cache_keeper *keeper)
{
	if (!keeper->cache)
		return NULL;
	TRY(mapped_files_update_needed(keeper->files));
	for (size_t i = 0, count = keeper->files->list.count; i <= count; i++) {
		notify_progress(keeper->notifier, "keeping files in the cache", i, count);
		if (i < count)
			TRY(keep_or_report(keeper, keeper->files->list.items[i]));
	}
	if (keeper->failures > 1)
		notify(keeper->notifier, NOTICE_WARNING, "nor are %zu more files; -v lists them",
		       keeper->failures - 1);
	return NULL;
}

void cache_keeper_close(struct cache_keeper *keeper)
{
	pool_destroy(keeper->pool);
	if (keeper->files)
		vec_for_each(each, &keeper->files->list)
			if ((*each)->job)
				error_free((*each)->job->error);
	arena_free(&keeper->arena);
}
