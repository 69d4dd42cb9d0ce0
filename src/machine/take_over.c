/* Copies the present state of one machine into another, whose objects are its own. */
#include "machine/jit_maps.h"
#include "machine/moved_maps.h"

static struct error *copy_space(struct machine *machine, const struct address_space *old,
				bool with_jit, struct address_space *space)
{
	if (old->kernel)
		TRY(machine_adopt_object(machine, old->kernel, &space->kernel));
	if (old->jit && with_jit)
		TRY(machine_adopt_object(machine, old->jit, &space->jit));
	space->id = space->code_id = ++machine->last_space_id;
	maps_for_each(map, old->maps) {
		struct map copy = *map;

		if (map->object->jit && !with_jit)
			continue;
		TRY(machine_adopt_object(machine, map->object, &copy.object));
		if (map->moved)
			TRY(machine_adopt_object(machine, map->moved, &copy.moved));
		TRY(maps_insert(&space->maps, &copy));
	}
	return NULL;
}

static struct error *copy_shared_spaces(struct machine *machine, const struct shared_spaces *old,
					struct shared_spaces *shared)
{
	struct object *module;

	/* Each load is judged against the others, so those that have ended count too. */
	vec_for_each(load, &old->system->modules.list)
		TRY(machine_adopt_object(machine, *load, &module));
	TRY(copy_space(machine, &old->kernel, true, &shared->kernel));
	return copy_space(machine, &old->user, true, &shared->user);
}

static struct error *copy_thread(struct machine *machine, const struct threads *threads,
				 const struct machine_thread *old)
{
	const struct machine_process *process =
		table_get(&threads->processes, (uint32_t)old->name->pid);
	struct machine_thread *thread;

	/* Skip a thread whose pid belongs to another process by now. */
	if (!process || process != old->process)
		return NULL;
	TRY(threads_adopt(&machine->threads, old, &thread));
	if (thread->process->thread_count > 1)
		return NULL;
	TRY(map_census_copy(&process->census, &thread->process->census));
	/* A process that has ended is kept for its last samples, but its JIT logs may be large. */
	return copy_space(machine, &process->space, !process->life->end, &thread->process->space);
}

struct error *machine_take_over(struct machine *machine, const struct machine *old)
{
	const struct shared_spaces *guest;
	const struct machine_thread *thread;

	jit_store_release(machine->jit_store);
	machine->jit_store = jit_store_retain(old->jit_store);
	machine->census_count = old->census_count;
	machine->threads.lifetime_count = old->threads.lifetime_count;
	TRY(copy_shared_spaces(machine, &old->host, &machine->host));
	table_for_each(guest, &old->guests) {
		struct shared_spaces *shared;

		TRY(machine_guest(machine, guest->system->guest_pid, &shared));
		TRY(copy_shared_spaces(machine, guest, shared));
	}
	table_for_each(thread, &old->threads.by_id)
		TRY(copy_thread(machine, &old->threads, thread));
	return NULL;
}

struct error *machine_adopt_name(struct machine *machine, const struct thread_name *foreign,
				 const struct thread_name **name)
{
	return threads_adopt_name(&machine->threads, foreign, name);
}

struct error *machine_adopt_object(struct machine *machine, const struct object *foreign,
				   struct object **object)
{
	struct catalog *catalog = machine->catalog;
	struct system *system;

	TRY(catalog_system(catalog, foreign->system->guest_pid, &system));
	TRY(catalog_object(system, &foreign->identity, object));
	if (foreign->moved)
		return moved_maps_adopt(machine, foreign, *object);
	return foreign->jit ? jit_maps_adopt(machine, foreign, *object) : NULL;
}
