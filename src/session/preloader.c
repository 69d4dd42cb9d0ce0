#include "session/preloader.h"

struct preload_task {
	struct task task;
	struct object *object;
	struct place place;
	bool with_lines;
};

/* A failure is remembered by the object, and reported when the sample gets there. */
static void run_load(struct task *task, unsigned worker UNUSED)
{
	const struct preload_task *load = container_of(task, struct preload_task, task);
	AUTO(vec_free) struct source_lines lines = { 0 };
	struct symbol symbol;

	error_free(object_symbol_at(load->object, load->place, &symbol));
	if (load->with_lines)
		error_free(object_lines_at(load->object, load->place, &lines));
}

struct error *preloader_consider(struct preloader *preloader, const struct record *record,
				 const struct thread_context *context)
{
	const struct address_space *space = &context->spaces[cpu_mode_of(record->misc)];
	struct sample sample;

	if (!sample_decode(record, &sample))
		return NULL;

	const struct map *map = maps_find(space->maps, sample.ip);
	struct object *object = map ? map->object : space->kernel;

	if (!object || table_get(&preloader->loads, object->index))
		return NULL;

	const struct mapping *mapping = map ? &map->mapping : &object->identity.mapping;
	struct preload_task *load = TRY_ALLOC(arena_new(&preloader->arena, struct preload_task));

	*load = (struct preload_task){
		.task.run = run_load,
		.object = object,
		.place = { runtime_to_offset(mapping, sample.ip) },
		.with_lines = preloader->options->lines || preloader->options->inlines,
	};
	TRY(table_add(&preloader->loads, object->index, load));
	if (!mapping_has_address(mapping, sample.ip))
		return NULL;
	if (object != space->kernel) {
		pool_submit(preloader->pool, &load->task);
		return NULL;
	}
	pool_submit_first(preloader->pool, &load->task);
	preloader->kernel_load = &load->task;
	return NULL;
}

void preloader_stop(struct preloader *preloader)
{
	struct preload_task *load;

	table_for_each(load, &preloader->loads)
		pool_cancel(preloader->pool, &load->task);
}

void preloader_free(struct preloader *preloader)
{
	table_free(&preloader->loads);
	arena_free(&preloader->arena);
}
