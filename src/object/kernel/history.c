#include "object/kernel/history.h"

#include "object/kernel/evidence.h"
#include "recording/info.h"
#include "recording/reading.h"

/* All the loads of one module. */
struct module_record {
	struct module_name name;
	size_t load_count;
	bool has_one_build;

	/* These are of the last load. */
	struct build_id build_id;
	struct runtime_addr start;
	bool is_first_at_start, is_gone;
};

struct kernel_place {
	struct module_record *tenant; /* the last module that was loaded here, or NULL */
	uint64_t load_time;
	bool has_removal;
};

static struct module_record *find_module(const struct kernel_history *history,
					 const struct module_name *name)
{
	struct module_record *module;

	table_for_each_match(module, &history->modules, hash_string(name->text))
		if (streq(module->name.text, name->text))
			break;
	return module;
}

static struct error *find_place(struct kernel_history *history, struct runtime_addr start,
				struct kernel_place **place)
{
	if ((*place = table_get(&history->places, start.value)))
		return NULL;
	*place = TRY_ALLOC(arena_new(&history->arena, struct kernel_place));
	return table_add(&history->places, start.value, *place);
}

/* Whatever happens at a module's address ends its load. */
static void vacate(struct kernel_place *place, struct runtime_addr start)
{
	struct module_record *tenant = TAKE(place->tenant);

	if (tenant && tenant->start.value == start.value)
		tenant->is_gone = true;
}

static struct error *take_ksymbol(struct kernel_history *history,
				  const struct ksymbol_record *ksymbol, uint64_t time)
{
	struct kernel_place *place;

	TRY(find_place(history, ksymbol->start, &place));
	vacate(place, ksymbol->start);
	place->has_removal |= ksymbol->is_unregister;
	return time ? intervals_add(&history->changed, ksymbol->start.value, ksymbol->size, NULL)
		    : NULL;
}

static struct error *take_load(struct kernel_history *history, const struct mmap_record *mmap,
			       uint64_t time)
{
	struct module_name name = module_name_of(mmap->path);
	struct module_record *module = find_module(history, &name);
	struct runtime_addr start = mmap->mapping.start;
	struct kernel_place *place;

	TRY(find_place(history, start, &place));
	if (!module) {
		module = TRY_ALLOC(arena_new(&history->arena, struct module_record));
		*module = (struct module_record){ name, 0, true, mmap->build_id };
		TRY(table_add(&history->modules, hash_string(name.text), module));
	}
	/* `record` writes each map twice. */
	if (place->tenant == module && module->start.value == start.value &&
	    place->load_time == time && !build_ids_differ(&module->build_id, &mmap->build_id))
		return NULL;

	uint64_t tenancy = hash_pointer(start.value, module);

	vacate(place, start);
	place->tenant = module;
	place->load_time = time;
	module->load_count++;
	module->has_one_build &= build_id_matches(&module->build_id, &mmap->build_id);
	module->build_id = mmap->build_id;
	module->start = start;
	module->is_gone = false;
	module->is_first_at_start = !table_get(&history->tenancies, tenancy);
	return module->is_first_at_start ? table_add(&history->tenancies, tenancy, module) : NULL;
}

static struct error *take_record(void *history, const struct record *record)
{
	struct ksymbol_record ksymbol;
	struct mmap_record mmap;

	if (record->type == RECORD_KSYMBOL && record_decode_ksymbol(record, &ksymbol))
		return take_ksymbol(history, &ksymbol, record->time);
	if ((record->type != RECORD_MMAP && record->type != RECORD_MMAP2) ||
	    cpu_mode_of(record->misc) != MODE_KERNEL || !record_decode_mmap(record, &mmap) ||
	    !path_is_module(mmap.path))
		return NULL;
	return take_load(history, &mmap, record->time);
}

static struct error *read_history(void *context)
{
	struct kernel_sources *sources = context;
	const struct record_source *first = sources->system->catalog->recording;
	AUTO(second_source_closep) struct record_source *second = NULL;

	if (!first || sources->system->guest_pid != HOST_PID)
		return NULL;
	TRY(reread_side_band(first, &second, SIDE_BAND_BY_TIME, take_record, &sources->history));
	return intervals_finish(&sources->history.changed);
}

static struct error *get_history(struct system *system, const struct kernel_history **history)
{
	struct kernel_sources *sources;

	TRY(kernel_sources_of(system, &sources));
	*history = &sources->history;
	return once_run(&sources->history.once, read_history, sources);
}

void kernel_history_free(struct kernel_history *history)
{
	table_free(&history->modules);
	table_free(&history->places);
	table_free(&history->tenancies);
	vec_free(&history->changed.list);
	arena_free(&history->arena);
}

struct error *history_of_module(const struct object *module, struct module_history *result)
{
	struct module_name name = module_name_of(module->identity.path);
	const struct build_id *id = identity_trusted_id(&module->identity);
	const struct record_source *recording = module->system->catalog->recording;
	const struct kernel_history *history;

	*result = (struct module_history){ true, true };
	/* perf does not record the modules that are loaded after it starts. */
	if (!recording || recording_is_perfs(recording->info))
		return NULL;
	TRY(get_history(module->system, &history));

	const struct module_record *loads = find_module(history, &name);

	if (!loads)
		return NULL;

	bool has_its_id = build_id_matches(&loads->build_id, id);

	result->is_only_build = loads->load_count == 1 || (loads->has_one_build && has_its_id);
	result->is_last_build = result->is_only_build || has_its_id ||
				(!loads->build_id.size && loads->is_first_at_start &&
				 loads->start.value == module->identity.mapping.start.value);
	result->is_last_build &= !loads->is_gone;
	return NULL;
}

struct error *history_has_removal_at(struct system *system, struct runtime_addr start,
				     bool *has_removal)
{
	const struct kernel_history *history;

	*has_removal = false;
	TRY(get_history(system, &history));

	const struct kernel_place *place = table_get(&history->places, start.value);

	*has_removal = place && place->has_removal;
	return NULL;
}

struct error *history_has_change_in(struct system *system, struct mapping range, bool *has_change)
{
	const struct kernel_history *history;

	*has_change = false;
	TRY(get_history(system, &history));
	/* Module loads are ignored, since a module's map may span code that is not its own. */
	*has_change = intervals_next(&history->changed, range.start.value,
				     range.start.value + range.size - (range.size > 0), NULL);
	return NULL;
}
