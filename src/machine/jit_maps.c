#include "machine/jit_maps.h"

#include <stdio.h>
#include <sys/mman.h>

#include "format/jit/perf_map.h"
#include "object/jit/jit_program.h"
#include "object/jit/process_status.h"
#include "object/jit/runtimes.h"
#include "object/names.h"

static bool is_code_of_unknown_build(const struct mmap_record *mmap)
{
	return (mmap->protection & PROT_EXEC) && !mmap->build_id.size &&
	       !is_checksum(mmap->inode_generation);
}

/* Loaders map programs privately. A JIT shares its file with a second, writable map. */
bool mmap_is_of_jit_code(const struct mmap_record *mmap)
{
	if (path_is_anonymous(mmap->path))
		return mmap->protection & PROT_EXEC;
	return (mmap->flags & MAP_SHARED) && is_code_of_unknown_build(mmap) &&
	       path_is_transient(mmap->path);
}

bool mmap_may_hold_jit_code(const struct mmap_record *mmap)
{
	return is_code_of_unknown_build(mmap) &&
	       ((mmap->flags & MAP_SHARED) || path_is_transient(mmap->path) ||
		ends_with(mmap->path, ".dll") || ends_with(mmap->path, ".exe"));
}

static struct error *name_after_family(struct machine *machine, struct object *object)
{
	object->short_name =
		TRY_ALLOC(arena_printf(&machine->arena, "[JIT] tid %d", object->jit->family_pid));
	return NULL;
}

/* Finds or adds a JIT object. `program` is used only if the object is new. */
static struct error *find_object(struct machine *machine, struct system *system, int32_t pid,
				 uint64_t start, struct jit_program program, struct object **object)
{
	struct perf_map_path path = perf_map_path(pid);
	struct identity identity = {
		.kind = OBJECT_JIT, .path = path.text, .pid = pid, .program_start = start
	};

	TRY(catalog_object(system, &identity, object));
	if ((*object)->jit)
		return NULL;
	program.store = machine->jit_store;
	(*object)->jit = TRY_ALLOC(arena_copy(&machine->arena, &program, sizeof(program)));
	return name_after_family(machine, *object);
}

static struct error *find_own_object(struct machine *machine, struct machine_process *process,
				     struct jit_program program)
{
	uint64_t start = process->program->start ?: process->life->start;

	/* A log is written for a process, but the program before this one may have left it. */
	program.earliest_log = process->has_had_jit ? start : (process->life->start ?: start);
	process->has_had_jit = true;
	if (!process->first_program->first_jit_pid)
		process->first_program->first_jit_pid = process->pid;
	program.family_pid = process->first_program->first_jit_pid;
	return find_object(machine, machine->host.system, process->pid, start, program,
			   &process->space.jit);
}

void jit_maps_note_runtime(const struct machine_process *process, const char *path)
{
	struct jit_program *program = process->space.jit->jit;

	program->runtime = likelier_runtime(program->runtime, runtime_in_file(path));
}

static struct error *need_own_object(struct machine *machine, struct machine_process *process)
{
	if (process->space.jit)
		return NULL;
	TRY(find_own_object(machine, process, (struct jit_program){ 0 }));
	maps_for_each(map, process->space.maps)
		if (map->is_code)
			jit_maps_note_runtime(process, map->object->identity.path);
	return NULL;
}

static uint64_t end_of(const struct mapping *mapping)
{
	return mapping->start.value + mapping->size;
}

/* The smallest range that covers both. */
static struct mapping hull_of(struct mapping a, const struct mapping *b)
{
	uint64_t end = MAX(end_of(&a), end_of(b));

	a.start.value = MIN(a.start.value, b->start.value);
	a.size = end - a.start.value;
	return a;
}

static struct error *add_area(struct machine *machine, const struct address_space *space,
			      const struct mmap_record *mmap, uint64_t time)
{
	struct mapping added = mmap->mapping;
	const struct map *old = maps_find(space->maps, added.start);
	struct jit_program *program = space->jit->jit;
	const struct jit_area *head = program->areas;
	struct jit_area area = { added, mmap->flags & MAP_SHARED, head };

	/* Each change of protection is another map of the same memory. */
	if (old && (old->object->jit || old->may_hold_jit_code) &&
	    end_of(&added) <= end_of(&old->mapping))
		return NULL;
	if (head && head->is_shared == area.is_shared &&
	    added.start.value <= end_of(&head->mapping) &&
	    head->mapping.start.value <= end_of(&added)) {
		area.mapping = hull_of(added, &head->mapping);
		area.next = head->next;
	}
	program->areas = TRY_ALLOC(arena_copy(&machine->arena, &area, sizeof(area)));
	/* A process that was forked before the recording may have inherited any of its first maps.
	 */
	if (!time && program->forked.since < program->forked.by)
		program->inherited = program->areas;
	return NULL;
}

struct error *jit_maps_identify(struct machine *machine, struct system *system,
				struct machine_process *process, const struct mmap_record *mmap,
				uint64_t time, struct map *map)
{
	*map = (struct map){ .mapping = mmap->mapping, .is_code = true };
	map->mapping.offset = FILE_OFFSET(map->mapping.start.value);
	if (!process)
		return find_object(machine, system, mmap->pid, 0,
				   (struct jit_program){ .family_pid = mmap->pid }, &map->object);
	TRY(need_own_object(machine, process));
	map->object = process->space.jit;
	return add_area(machine, &process->space, mmap, time);
}

static bool overlaps_jit_code(const struct address_space *space, const struct mapping *mapping)
{
	const struct mapping *dropped = space->jit ? &space->jit->jit->dropped : NULL;
	const struct maps *maps = space->maps;

	if (dropped && dropped->start.value < end_of(mapping) &&
	    mapping->start.value < end_of(dropped))
		return true;
	for (const struct map *map = maps_find_from(maps, mapping->start);
	     map && map->mapping.start.value < end_of(mapping); map = maps_next(maps, map))
		if (map->object->jit)
			return true;
	return false;
}

struct error *jit_maps_note_file(struct machine *machine, struct machine_process *process,
				 const struct mmap_record *mmap, uint64_t time, struct map *map)
{
	const struct identity *file = &map->object->identity;

	/* The logs still list the code that was where this file is now. */
	if (!mmap_may_hold_jit_code(mmap) || file->kind != OBJECT_FILE || file->build_id.size ||
	    overlaps_jit_code(&process->space, &map->mapping))
		return NULL;
	map->may_hold_jit_code = true;
	TRY(need_own_object(machine, process));
	return add_area(machine, &process->space, mmap, time);
}

void jit_maps_note_dropped(const struct machine_process *process, const struct map *map)
{
	if (!map->object->jit || !process->space.jit)
		return;

	struct mapping *dropped = &process->space.jit->jit->dropped;

	*dropped = dropped->size ? hull_of(*dropped, &map->mapping) : map->mapping;
}

struct error *jit_maps_drop_empty_areas(struct machine *machine,
					const struct machine_process *process)
{
	if (!process->space.jit)
		return NULL;

	const struct jit_area **link = &process->space.jit->jit->areas, *old = TAKE(*link);

	/* Children share the list, so what is left of it is copied. */
	for (; old; old = old->next) {
		const struct map *map = maps_find_from(process->space.maps, old->mapping.start);

		if (!map || map->mapping.start.value >= end_of(&old->mapping))
			continue;

		struct jit_area *area = TRY_ALLOC(arena_new(&machine->arena, struct jit_area));

		*area = (struct jit_area){ old->mapping, old->is_shared };
		*link = area;
		link = &area->next;
	}
	return NULL;
}

static struct machine_process *parent_of(struct machine *machine,
					 const struct machine_process *process)
{
	return table_get(&machine->threads.processes, (uint32_t)process->parent_pid);
}

static bool is_dump_of(const char *path, int32_t pid)
{
	char name[sizeof("jit--2147483648.dump")];

	snprintf(name, sizeof(name), "jit-%d.dump", pid);
	return streq(path_base_name(path), name);
}

/*
 * perf does not say which of the processes that it attaches to are mere forks, but one that has its
 * parent's jitdump mapped is. All that is known of the fork is that it preceded the samples.
 */
static struct error *infer_fork(struct machine *machine, struct machine_process *child,
				struct machine_process *parent)
{
	struct jit_program *program = child->space.jit->jit;

	TRY(need_own_object(machine, parent));
	child->first_program = parent->first_program;
	program->parent = parent->space.jit;
	program->inherited = program->areas;
	program->forked.by = machine->jit_store->info->first_sample_time ?: UINT64_MAX;
	program->family_pid = program->parent->jit->family_pid;
	return name_after_family(machine, child->space.jit);
}

static bool is_inherited_dump(const struct jit_program *program, const struct mmap_record *mmap)
{
	for (size_t i = 0; program->parent && i < MAX_ANCESTORS; i++) {
		program = program->parent->jit;
		if (program->dump_path && streq(program->dump_path, mmap->path) &&
		    program->dump_inode == mmap->inode)
			return true;
	}
	return false;
}

struct error *jit_maps_note_dump(struct machine *machine, struct machine_process *process,
				 const struct mmap_record *mmap, uint64_t time)
{
	struct machine_process *parent = parent_of(machine, process);

	TRY(need_own_object(machine, process));

	struct jit_program *program = process->space.jit->jit;

	if (!time && !program->parent && parent && is_dump_of(mmap->path, parent->pid)) {
		TRY(infer_fork(machine, process, parent));
		program = program->parent->jit;
	}
	if (is_inherited_dump(program, mmap))
		return NULL;
	program->dump_path = TRY_ALLOC(arena_strdup(&machine->arena, mmap->path));
	program->dump_inode = mmap->inode;
	return NULL;
}

struct error *jit_maps_fork(struct machine *machine, struct machine_process *child, uint64_t time)
{
	const struct machine_process *parent = time ? parent_of(machine, child) : NULL;
	struct jit_program program = { 0 };

	if (parent)
		child->first_program = parent->first_program;
	if (parent && parent->space.jit) {
		program.parent = parent->space.jit;
		program.runtime = program.parent->jit->runtime;
		program.dropped = program.parent->jit->dropped;
		program.forked = (struct time_window){ time, time };
		if (child->life->start)
			program.inherited = program.areas = program.parent->jit->areas;
		else
			program.forked.by += PROCESS_START_ERROR;
	} else if (!child->space.jit) {
		return NULL;
	}
	machine_edit(machine, &child->space);
	return find_own_object(machine, child, program);
}

static struct error *copy_areas(struct machine *machine, const struct jit_area *old,
				const struct jit_area **copy)
{
	for (*copy = NULL; old; old = old->next) {
		struct jit_area area = { old->mapping, old->is_shared, *copy };

		*copy = TRY_ALLOC(arena_copy(&machine->arena, &area, sizeof(area)));
	}
	return NULL;
}

static struct error *adopt_program(struct machine *machine, const struct object *foreign,
				   struct object *object)
{
	const struct jit_program *old = foreign->jit;
	struct jit_program *program = TRY_ALLOC(arena_copy(&machine->arena, old, sizeof(*old)));
	const struct jit_area *inherited;
	struct kept_program *kept;

	program->parent = NULL;
	TRY(copy_areas(machine, old->areas, &program->areas));
	TRY(copy_areas(machine, old->inherited, &inherited));
	program->inherited = inherited;
	if (old->dump_path)
		program->dump_path = TRY_ALLOC(arena_strdup(&machine->arena, old->dump_path));
	object->jit = program;
	TRY(name_after_family(machine, object));

	TRY(jit_store_find(program->store, object->identity.pid, object->identity.program_start,
			   &kept));
	if (kept)
		kept->is_wanted = true;
	return NULL;
}

struct error *jit_maps_adopt(struct machine *machine, const struct object *foreign,
			     struct object *object)
{
	for (size_t i = 0; i <= MAX_ANCESTORS;
	     i++, foreign = foreign->jit->parent, object = object->jit->parent) {
		if (!object->jit)
			TRY(adopt_program(machine, foreign, object));
		if (!foreign->jit->parent || i == MAX_ANCESTORS)
			break;
		TRY(catalog_object(object->system, &foreign->jit->parent->identity,
				   &object->jit->parent));
	}
	return NULL;
}
