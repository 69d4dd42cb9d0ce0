#include "record/live/module_keeper.h"

#include <assert.h>

#include "base/held_signals.h"
#include "base/lock.h"
#include "base/output_file.h"
#include "format/elf/elf_file.h"
#include "object/kernel/module/kept.h"
#include "record/cache/cache_kernel.h"

#define MAX_FILE_SIZE (256 * MIB)

struct module_job {
	struct module_load load;
	struct file file;
};

struct module_keeper {
	struct module_keeper_options options;

	/* The lock guards `jobs`, `next_job` and `is_working`. */
	pthread_mutex_t lock;
	VEC(struct module_job) jobs;
	size_t next_job;
	bool is_working; /* the thread ends when it runs out of jobs */

	pthread_t thread;
	bool has_thread;

	/* The members below belong to the keeper's thread while `is_working` is set. */
	VEC(struct kept_member) kept; /* with their contents only for a kcore_dir */
	struct arena arena;
	bool has_warned;
};

struct error *module_keeper_open(const struct module_keeper_options *options,
				 struct module_keeper **keeper)
{
	*keeper = TRY_ALLOC(calloc(1, sizeof(**keeper)));
	(*keeper)->options = *options;
	return NULL;
}

static bool has_kept(const struct module_keeper *keeper, const struct build_id *id,
		     const char *member)
{
	vec_for_each(kept, &keeper->kept)
		if (build_id_matches(&kept->build_id, id) && streq(kept->name, member))
			return true;
	return false;
}

/* Turns `error`, if there is one, into a warning. Only running out of memory is returned. */
static struct error *report(struct module_keeper *keeper, const char *name, struct error *error)
{
	if (error)
		notify(keeper->options.notifier,
		       keeper->has_warned ? NOTICE_DETAIL : NOTICE_WARNING,
		       "[%s] is not kept in the build-id cache: %s", name, error->message);
	keeper->has_warned |= error != NULL;
	return error_tolerate(error);
}

static struct error *keep(void *context, const struct kept_member *member)
{
	struct module_keeper *keeper = context;
	struct kept_member copy = { .build_id = member->build_id, .name = member->name };

	if (has_kept(keeper, &member->build_id, member->name))
		return NULL;
	if (keeper->options.cache)
		TRY(report(keeper, member->module,
			   cache_store_module(keeper->options.cache, member)));
	copy.module = TRY_ALLOC(arena_strdup(&keeper->arena, member->module));
	if (keeper->options.for_kcore_dir) {
		copy.contents = member->contents;
		copy.contents.data = TRY_ALLOC(
			arena_copy(&keeper->arena, member->contents.data, member->contents.size));
	}
	return vec_push(&keeper->kept, copy);
}

static struct error *keep_lists(struct module_keeper *keeper, const struct kernel_lists *lists)
{
	const char *cache = keeper->options.cache;

	TRY(kernel_lists_each_member(lists, keep, keeper));
	if (!cache || !lists->kallsyms_text.size)
		return NULL;
	return report(keeper, "kernel.kallsyms", cache_store_boot(cache, lists));
}

struct error *module_keeper_add_lists(struct module_keeper *keeper,
				      const struct kernel_lists *lists)
{
	assert(!keeper->has_thread);
	return keep_lists(keeper, lists);
}

static struct error *keep_file(struct module_keeper *keeper, const struct module_job *job)
{
	AUTO(elf_file_closep) struct elf_file *file = NULL;
	struct kept_member member = { job->load.name, job->load.build_id, KEPT_FILE };

	if (!job->file.path || (size_t)job->file.status.st_size > MAX_FILE_SIZE ||
	    has_kept(keeper, &member.build_id, KEPT_FILE))
		return NULL;
	TRY(error_tolerate(elf_file_load(&job->file, false, &file)));
	if (!file || !build_id_matches(&file->build_id, &member.build_id))
		return NULL;
	member.contents = (struct bytes){ file->image.data, file->image.size };
	return keep(keeper, &member);
}

static struct error *do_job(struct module_keeper *keeper, const struct module_job *job)
{
	AUTO(kernel_lists_free) struct kernel_lists lists = { 0 };
	const struct module_load *load = &job->load;
	const struct build_id *id = &load->build_id;

	if (!id->size)
		return error_new(ERROR_UNSUPPORTED, "it has no build-id");
	TRY(keep_file(keeper, job));
	if (has_kept(keeper, id, KEPT_FILE))
		return NULL;
	if (!has_kept(keeper, id, KEPT_SYMBOLS) || module_load_is_starting(load)) {
		TRY(kernel_lists_read(NULL, &lists));
		TRY(keep_lists(keeper, &lists));
	}
	if (!has_kept(keeper, id, KEPT_SYMBOLS))
		return error_new(ERROR_NOT_FOUND, "its file was not found, and it was soon gone");
	notify(keeper->options.notifier, NOTICE_NOTE,
	       "the file of module %s was not found, so only the names of its functions are kept%s",
	       load->name,
	       has_kept(keeper, id, KEPT_INIT_SYMBOLS) ? "" : ", without those of its init code");
	return NULL;
}

static bool take_job(struct module_keeper *keeper, struct module_job *job)
{
	LOCK(&keeper->lock);
	assert(keeper->is_working);
	keeper->is_working = keeper->next_job < keeper->jobs.count;
	if (keeper->is_working)
		*job = keeper->jobs.items[keeper->next_job++];
	else
		keeper->next_job = keeper->jobs.count = 0;
	return keeper->is_working;
}

static void *work(void *context)
{
	struct module_keeper *keeper = context;

	for (struct module_job job; take_job(keeper, &job); file_close(&job.file)) {
		AUTO(error_freep) struct error *error = do_job(keeper, &job);

		if (error)
			notify(keeper->options.notifier, NOTICE_WARNING,
			       "module %s is not kept: %s", job.load.name, error->message);
	}
	return NULL;
}

static void wait_for_thread(struct module_keeper *keeper)
{
	if (keeper->has_thread)
		pthread_join(keeper->thread, NULL);
	keeper->has_thread = false;
}

/* Afterwards every member belongs to the caller. */
static void wait_until_idle(struct module_keeper *keeper)
{
	wait_for_thread(keeper);
	assert(!keeper->is_working);
}

/* The thread starts with signals blocked, so that they go to the caller's threads. */
static void start_thread(struct module_keeper *keeper)
{
	wait_for_thread(keeper);

	sigset_t before = signals_hold();

	keeper->has_thread = pthread_create(&keeper->thread, NULL, work, keeper) == 0;
	signals_restore(&before);
	if (!keeper->has_thread)
		work(keeper);
}

static struct error *queue_job(struct module_keeper *keeper, struct module_job job, bool *was_idle)
{
	LOCK(&keeper->lock);
	TRY(vec_push(&keeper->jobs, job));
	*was_idle = !keeper->is_working;
	keeper->is_working = true;
	return NULL;
}

struct error *module_keeper_add_load(struct module_keeper *keeper, const struct module_load *load,
				     struct file *file)
{
	bool was_idle;

	TRY(queue_job(keeper, (struct module_job){ *load, *file }, &was_idle));
	*file = (struct file){ 0 };
	if (was_idle)
		start_thread(keeper);
	return NULL;
}

struct error *module_keeper_add_to_kcore_dir(struct module_keeper *keeper, const char *kcore_dir)
{
	AUTO(module_ids_free) struct module_ids shown = { 0 };

	wait_until_idle(keeper);
	TRY(error_tolerate(module_ids_read(kcore_dir, "/" MODULE_IDS_FILE, &shown)));
	vec_for_each(kept, &keeper->kept) {
		const struct module_id *last = module_ids_find(&shown, kept->module);

		if (streq(kept->name, KEPT_SYMBOLS) && last &&
		    build_id_matches(&last->build_id, &kept->build_id))
			continue;
		TRY(write_private_file(
			kcore_dir,
			TRY_ALLOC(arena_printf(&keeper->arena, "%s.%s",
					       build_id_hex(&kept->build_id).text, kept->name)),
			kept->contents));
	}
	return NULL;
}

void module_keeper_close(struct module_keeper *keeper)
{
	wait_until_idle(keeper);
	vec_free(&keeper->jobs);
	vec_free(&keeper->kept);
	arena_free(&keeper->arena);
	free(keeper);
}
