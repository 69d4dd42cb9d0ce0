#include "machine/kernel_space.h"

#include "machine/identify_kernel.h"
#include "machine/kernel_maps.h"
#include "object/kernel/module/kept.h"
#include "object/kernel/root.h"
#include "object/names.h"

static struct object *module_at(const struct address_space *space, struct runtime_addr start)
{
	const struct map *map = maps_find(space->maps, start);
	struct object *object = map ? map->object : NULL;

	return object && object->identity.kind == OBJECT_MODULE &&
			       object->identity.mapping.start.value == start.value
		       ? object
		       : NULL;
}

/* `record` writes each map a second time, for readers that know no build-ids in maps. */
static bool repeats_map(const struct address_space *space, const struct mmap_record *mmap)
{
	bool is_kernel = path_is_kernel(mmap->path);
	const struct object *known =
		is_kernel ? space->kernel : module_at(space, mmap->mapping.start);

	return known && !mmap->build_id.size && known->identity.build_id.size &&
	       !known->identity.build_id_is_listed &&
	       known->identity.mapping.start.value == mmap->mapping.start.value &&
	       known->identity.mapping.size == mmap->mapping.size &&
	       (is_kernel || streq(known->identity.path, mmap->path));
}

static struct error *map_init_code(struct shared_spaces *shared, struct maps **maps,
				   const struct mmap_record *mmap)
{
	const struct object *module =
		module_at(&shared->kernel, RUNTIME_ADDR(mmap->mapping.offset.value));
	const struct object *earlier = module_at(&shared->kernel, mmap->mapping.start);
	struct map map = { .mapping = mmap->mapping, .is_code = true };

	if (!module)
		return NULL;
	if (!map.mapping.size) {
		/* Another module's init code may have taken this one's place already. */
		bool is_own = earlier && module_is_init_code(&earlier->identity) &&
			      streq(earlier->identity.path, module->identity.path);

		return is_own ? kernel_maps_unload(maps, map.mapping.start) : NULL;
	}

	struct identity identity = module->identity;

	map.mapping.offset = FILE_OFFSET(MODULE_INIT_OFFSET);
	identity.mapping = map.mapping;
	TRY(catalog_object(shared->system, &identity, &map.object));
	return kernel_maps_load_module(maps, map, false);
}

struct error *kernel_space_map(struct machine *machine, struct shared_spaces *shared,
			       const struct mmap_record *mmap, uint64_t time)
{
	struct maps **maps = machine_edit(machine, &shared->kernel);
	struct map map;

	if (streq(mmap->path, MODULE_INIT_SECTION))
		return map_init_code(shared, maps, mmap);
	if (repeats_map(&shared->kernel, mmap))
		return NULL;
	TRY(identify_kernel_map(&machine->listed_ids, shared->system, mmap, &map));
	if (!map.object)
		return NULL;
	/* The kernel's own map may span its modules, so it lies beneath the others. */
	if (map.object->identity.kind == OBJECT_KERNEL) {
		shared->kernel.kernel = map.object;
		return NULL;
	}
	TRY(text_pokes_reload(map.object, time));
	return kernel_maps_load_module(maps, map,
				       time && modules_are_contiguous(shared->system->release));
}

struct error *kernel_space_ksymbol(struct machine *machine, const struct ksymbol_record *ksymbol)
{
	struct maps **maps = machine_edit(machine, &machine->host.kernel);
	struct map map;

	/* `record` reports a module's unloading in this way too. */
	if (ksymbol->is_unregister)
		return kernel_maps_unload(maps, ksymbol->start);
	TRY(identify_ksymbol(&machine->bpf_code, machine->host.system, ksymbol, &map));
	return maps_insert(maps, &map);
}

struct error *kernel_space_poke(struct machine *machine, const struct text_poke_record *poke,
				uint64_t time)
{
	const struct map *map = maps_find(machine->host.kernel.maps, poke->address);
	struct text_poke change = { time, poke->address, poke->old_bytes, poke->new_bytes };

	return text_pokes_record(machine->host.system, map ? map->object : NULL, &change);
}
