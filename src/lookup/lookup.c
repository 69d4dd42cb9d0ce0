#include "lookup/lookup.h"

#include "base/table.h"

struct error *lookup_address(const struct lookup_scope *scope, uint64_t address,
			     struct found_place *found)
{
	*found = (struct found_place){ 0 };
	return scope->file ? place_in_file(scope->file, LINK_ADDR(address), found)
			   : place_of_address(scope->context, RUNTIME_ADDR(address), found);
}

static struct error *list_files(const struct lookup_scope *scope, struct loaded_objects *objects)
{
	TRY(vec_push(&objects->list, (struct loaded_object){ scope->file }));
	for (size_t i = 0; i < scope->module_count; i++)
		TRY(vec_push(&objects->list, (struct loaded_object){ scope->modules[i] }));
	return NULL;
}

struct error *lookup_objects(const struct lookup_scope *scope, enum cpu_mode mode,
			     struct loaded_objects *objects)
{
	if (scope->file)
		return mode == MODE_USER ? list_files(scope, objects) : NULL;

	const struct address_space *space = &scope->context->spaces[mode];
	AUTO(table_free) struct table seen = { 0 };

	if (space->kernel)
		TRY(vec_push(&objects->list, (struct loaded_object){ space->kernel }));
	maps_for_each(map, space->maps) {
		struct object *object = space_object(space, map);

		if (map->is_code && !table_get(&seen, object->index)) {
			TRY(table_add(&seen, object->index, map));
			TRY(vec_push(&objects->list, (struct loaded_object){ object, map }));
		}
	}
	return NULL;
}

struct error *lookup_in_symbol(const struct lookup_scope *scope, const struct loaded_object *loaded,
			       const struct symbol *symbol, uint64_t offset,
			       struct found_place *found)
{
	const struct identity *identity = &loaded->object->identity;
	uint64_t bias = 0;

	*found = (struct found_place){
		loaded->object,
		{ FILE_OFFSET(symbol->offset.value + offset), symbol->version },
		*symbol,
	};
	TRY(found_place_link(found, symbol->offset));
	if (scope->file)
		return NULL;
	if (identity->kind == OBJECT_FILE) {
		TRY(find_load_bias(loaded->code, &found->has_runtime, &bias));
		found->runtime = RUNTIME_ADDR(found->link.value + bias);
	} else {
		found->has_runtime = true;
		found->runtime = offset_to_runtime(loaded->code ? &loaded->code->mapping
								: &identity->mapping,
						   found->place.offset);
	}
	return NULL;
}
