#include "object/kernel/module/loads.h"

#include "object/names.h"
#include "object/object.h"

/* An id is padded with zeros, in a recording as in its struct. */
static uint64_t hash_build(const struct build_id *id)
{
	return hash_bytes(id->bytes, BUILD_ID_RECORDED_MAX);
}

const struct recorded_load *recorded_load_of(const struct recorded_loads *loads,
					     const struct object *module)
{
	return table_get(&loads->by_object, module->index);
}

bool recorded_loads_begin_at(const struct recorded_loads *loads, uint64_t address)
{
	return table_get(&loads->by_start, address);
}

const struct recorded_load *recorded_load_called(const struct recorded_loads *loads,
						 const char *name)
{
	const struct recorded_load *load;

	table_for_each_match(load, &loads->latest_of_name, hash_string(name))
		if (streq(module_name_of(load->module->identity.path).text, name))
			break;
	return load;
}

const struct recorded_load *recorded_load_of_build(const struct recorded_loads *loads,
						   const struct build_id *id)
{
	const struct recorded_load *load;

	table_for_each_match(load, &loads->latest_of_build, hash_build(id))
		if (build_id_matches(&load->module->identity.build_id, id))
			break;
	return load;
}

static struct error *supersede(struct table *latest, uint64_t key, const struct recorded_load *old,
			       const struct recorded_load *load)
{
	if (old)
		table_remove(latest, key, old);
	return table_add(latest, key, load);
}

struct error *recorded_loads_add(struct recorded_loads *loads, struct object *module)
{
	const struct identity *identity = &module->identity;
	struct module_name name = module_name_of(identity->path);
	struct recorded_load *load = TRY_ALLOC(arena_new(&loads->arena, struct recorded_load));

	*load = (struct recorded_load){ module, recorded_load_called(loads, name.text),
					recorded_load_of_build(loads, &identity->build_id) };
	TRY(vec_push(&loads->list, module));
	TRY(table_add(&loads->by_object, module->index, load));
	if (!recorded_loads_begin_at(loads, identity->mapping.start.value))
		TRY(table_add(&loads->by_start, identity->mapping.start.value, load));
	if (identity->build_id.size)
		TRY(supersede(&loads->latest_of_build, hash_build(&identity->build_id),
			      load->earlier_of_build, load));
	return supersede(&loads->latest_of_name, hash_string(name.text), load->earlier_of_name,
			 load);
}

void recorded_loads_free(struct recorded_loads *loads)
{
	vec_free(&loads->list);
	table_free(&loads->by_object);
	table_free(&loads->by_start);
	table_free(&loads->latest_of_name);
	table_free(&loads->latest_of_build);
	arena_free(&loads->arena);
}
