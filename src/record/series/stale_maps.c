#include "record/series/stale_maps.h"

#include "base/proc_maps.h"
#include "machine/maps.h"

/* Readers draw conclusions from replaced maps too, so a program with fewer changes keeps all. */
enum {
	MANY_CHANGES = 1024
};

static void release_space(struct maps **space)
{
	maps_release(*space);
}

static bool are_many(const struct space_change *change)
{
	for (size_t count = 0; change && count < MANY_CHANGES; count++)
		change = change->earlier;
	return change;
}

/* If /proc does not tell, the process may have any address. */
static struct error *read_space(int32_t pid, struct maps **space)
{
	AUTO(vec_free) struct mapping_list memory = { 0 };

	TRY(proc_maps_list_accessible(pid, &memory));
	if (!memory.list.count)
		TRY(vec_push(&memory.list, (struct mapping){ .size = UINT64_MAX }));
	vec_for_each(mapping, &memory.list)
		TRY(maps_insert(space, &(struct map){ *mapping }));
	return NULL;
}

static bool overlaps(const struct maps *space, const struct mapping *mapping)
{
	const struct map *map = maps_find_from(space, mapping->start);

	return map && map->mapping.start.value < mapping->start.value + mapping->size;
}

struct error *stale_maps_find(const struct history *history, int32_t pid,
			      const struct space_change *latest)
{
	AUTO(release_space) struct maps *uncovered = NULL;

	if (!are_many(latest))
		return NULL;
	TRY(read_space(pid, &uncovered));

	uint64_t now = event_clock_now(history->clock), needed_from = history->latest;

	for (const struct space_change *change = latest; change; change = change->earlier) {
		struct history_entry *entry = change->entry;

		/* A child has the maps as they were at its fork. */
		if (change->child_is_needed) {
			needed_from = *change->child_is_needed ? entry->time : needed_from;
			continue;
		}
		if (!entry->gone_by && !overlaps(uncovered, &change->mapping))
			entry->gone_by = now;
		entry->is_stale = entry->gone_by && entry->gone_by < needed_from;
		TRY(maps_remove(&uncovered, change->mapping.start, change->mapping.size));
	}
	return NULL;
}
