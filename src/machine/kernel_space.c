#include "machine/kernel_space.h"

#include "machine/identify_kernel.h"
#include "machine/kernel_maps.h"
#include "object/kernel/root.h"

struct error *kernel_space_map(struct machine *machine, struct realm *realm,
			       const struct mmap_record *mmap, bool is_later_load)
{
	struct maps **maps = machine_edit(machine, &realm->kernel);
	struct map map;

	TRY(identify_kernel_map(&machine->listed_ids, realm->system, mmap, &map));
	if (!map.object)
		return NULL;
	/* The kernel's own map may span its modules, so it lies beneath the others. */
	if (map.object->identity.kind == OBJECT_KERNEL) {
		realm->kernel.kernel = map.object;
		return NULL;
	}
	return kernel_maps_load_module(
		maps, map, is_later_load && modules_are_contiguous(realm->system->release));
}

struct error *kernel_space_ksymbol(struct machine *machine, const struct ksymbol_record *ksymbol)
{
	struct maps **maps = machine_edit(machine, &machine->host.kernel);
	struct map map;

	/* `record` reports a module's unloading in this way too. */
	if (ksymbol->is_unregister)
		return kernel_maps_unload(maps, ksymbol->start);
	TRY(identify_ksymbol(machine->listed_ids.info, machine->host.system, ksymbol, &map));
	return maps_insert(maps, &map);
}

struct error *kernel_space_poke(struct machine *machine, const struct text_poke_record *poke,
				uint64_t time)
{
	const struct map *map = maps_find(machine->host.kernel.maps, poke->address);
	struct text_poke change = { time, poke->address, poke->old_bytes, poke->new_bytes };

	return text_pokes_record(machine->host.system, map ? map->object : NULL, &change);
}
