#include "machine/map_census.h"

#include "capture/event_clock.h"
#include "machine/jit_maps.h"

enum {
	/* A census takes as many new maps as the last one kept and this many, which pay for it. */
	LEAST_MAPS_MADE = 1024
};

static struct error *take_census(struct machine *machine, const struct mmap_record *mmap,
				 struct map_census *census)
{
	const struct perf_event_attr *attr = &machine->listed_ids.info->events.items[0]->attr;

	census->maps_made = 0;
	if (!attr->use_clockid)
		return NULL;
	TRY(proc_maps_list_accessible(mmap->pid, &census->memory));
	/* A main thread that has exited lists nothing. */
	if (!census->memory.list.count)
		TRY(proc_maps_list_accessible(mmap->tid, &census->memory));
	census->time = event_clock_now(event_clock_of(attr->clockid));
	census->number = ++machine->census_count;
	return NULL;
}

static struct error *copy_survivors(struct machine_process *process, struct maps **survivors)
{
	struct map_census *census = &process->census;
	const struct mapping *next = census->memory.list.items,
			     *end = next + census->memory.list.count;

	census->maps_kept = 0;
	maps_for_each(map, process->space.maps) {
		while (next < end && next->start.value + next->size <= map->mapping.start.value)
			next++;
		if (map->census < census->number &&
		    (next == end ||
		     next->start.value >= map->mapping.start.value + map->mapping.size)) {
			jit_maps_note_dropped(process, map);
			continue;
		}
		TRY(maps_insert(survivors, map));
		/* The newer ones have yet to be counted. */
		census->maps_kept += map->census < census->number;
	}
	return NULL;
}

static struct error *apply_census(struct machine *machine, struct machine_process *process)
{
	struct maps *survivors = NULL;
	struct error *error = copy_survivors(process, &survivors);

	vec_free(&process->census.memory);
	if (error) {
		maps_release(survivors);
		return error;
	}

	struct maps **maps = machine_edit(machine, &process->space);

	maps_release(*maps);
	*maps = survivors;
	return jit_maps_drop_empty_areas(machine, process);
}

struct error *map_census_step(struct machine *machine, struct machine_process *process,
			      const struct mmap_record *mmap, uint64_t time)
{
	struct map_census *census = &process->census;

	census->maps_made++;
	if (!machine->listed_ids.info->is_live || !time)
		return NULL;
	if (census->memory.list.count)
		return time > census->time ? apply_census(machine, process) : NULL;
	if (census->maps_made >= LEAST_MAPS_MADE + census->maps_kept)
		return take_census(machine, mmap, census);
	return NULL;
}

struct error *map_census_copy(const struct map_census *census, struct map_census *copy)
{
	*copy = *census;
	memset(&copy->memory, 0, sizeof(copy->memory));
	vec_for_each(mapping, &census->memory.list)
		TRY(vec_push(&copy->memory.list, *mapping));
	return NULL;
}
