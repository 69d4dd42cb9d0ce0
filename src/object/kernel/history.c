#include "object/kernel/history.h"

#include "object/kernel/evidence.h"
#include "recording/info.h"
#include "recording/reading.h"

static struct error *add_change(struct kernel_history *history, struct kernel_change change)
{
	change.name = TRY_ALLOC(arena_strdup(&history->arena, change.name));
	return vec_push(&history->changes, change);
}

/* Whether a load repeats the last change, since `record` writes each map twice. */
static bool is_repeat(const struct kernel_history *history, const struct kernel_change *load)
{
	const struct kernel_change *last =
		history->changes.count ? vec_last(&history->changes) : NULL;

	return last && last->kind == load->kind && last->time == load->time &&
	       last->mapping.start.value == load->mapping.start.value &&
	       streq(last->name, load->name) && !build_ids_differ(&last->build_id, &load->build_id);
}

static struct error *take_record(void *context, const struct record *record)
{
	struct kernel_history *history = context;
	struct kernel_change change = { .time = record->time };
	struct ksymbol_record ksymbol;
	struct mmap_record mmap;

	if (record->type == RECORD_KSYMBOL && record_decode_ksymbol(record, &ksymbol)) {
		change.kind = ksymbol.is_unregister ? CHANGE_REMOVED : CHANGE_CODE_ADDED;
		change.mapping = (struct mapping){ .start = ksymbol.start, .size = ksymbol.size };
		change.name = ksymbol.name;
		return add_change(history, change);
	}
	if ((record->type != RECORD_MMAP && record->type != RECORD_MMAP2) ||
	    cpu_mode_of(record->misc) != MODE_KERNEL || !record_decode_mmap(record, &mmap) ||
	    !path_is_module(mmap.path))
		return NULL;

	struct module_name module = module_name_of(mmap.path);

	change.kind = CHANGE_MODULE_LOADED;
	change.mapping = mmap.mapping;
	change.name = module.text;
	change.build_id = mmap.build_id;
	return is_repeat(history, &change) ? NULL : add_change(history, change);
}

static struct error *read_history(void *context)
{
	struct kernel_sources *sources = context;
	const struct record_source *first = sources->system->catalog->recording;
	AUTO(second_source_closep) struct record_source *second = NULL;

	if (!first || sources->system->guest_pid != HOST_PID)
		return NULL;
	return reread_side_band(first, &second, SIDE_BAND_BY_TIME, take_record, &sources->history);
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
	vec_free(&history->changes);
	arena_free(&history->arena);
}

struct error *history_of_module(const struct object *module, struct module_history *result)
{
	struct module_name name = module_name_of(module->identity.path);
	const struct build_id *id = identity_trusted_id(&module->identity);
	const struct record_source *recording = module->system->catalog->recording;
	const struct kernel_history *history;
	const struct kernel_change *last = NULL;
	size_t loads = 0, of_its_build = 0, at_its_address = 0;
	bool is_gone = false;

	*result = (struct module_history){ true, true };
	/* perf does not record the modules that are loaded after it starts. */
	if (!recording || recording_is_perfs(recording->info))
		return NULL;
	TRY(get_history(module->system, &history));
	vec_for_each(change, &history->changes) {
		uint64_t start = change->mapping.start.value;

		if (change->kind != CHANGE_MODULE_LOADED || !streq(change->name, name.text)) {
			is_gone |= last && last->mapping.start.value == start;
			continue;
		}
		last = change;
		is_gone = false;
		loads++;
		of_its_build += build_id_matches(&change->build_id, id);
		at_its_address += start == module->identity.mapping.start.value;
	}
	result->is_only_build = loads <= 1 || of_its_build == loads;
	if (!result->is_only_build)
		result->is_last_build =
			build_id_matches(&last->build_id, id) ||
			(!last->build_id.size && at_its_address == 1 &&
			 last->mapping.start.value == module->identity.mapping.start.value);
	result->is_last_build &= !is_gone;
	return NULL;
}

struct error *history_has_removal_at(struct system *system, struct runtime_addr start,
				     bool *has_removal)
{
	const struct kernel_history *history;

	*has_removal = false;
	TRY(get_history(system, &history));
	vec_for_each(change, &history->changes)
		*has_removal |= change->kind == CHANGE_REMOVED &&
				change->mapping.start.value == start.value;
	return NULL;
}

struct error *history_has_change_in(struct system *system, struct mapping range, bool *has_change)
{
	const struct kernel_history *history;

	*has_change = false;
	TRY(get_history(system, &history));
	/* Module loads are ignored, since a module's map may span code that is not its own. */
	vec_for_each(change, &history->changes)
		*has_change |= change->time && change->kind != CHANGE_MODULE_LOADED &&
			       (mapping_has_address(&change->mapping, range.start) ||
				mapping_has_address(&range, change->mapping.start));
	return NULL;
}
