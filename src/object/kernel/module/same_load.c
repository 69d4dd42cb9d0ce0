#include "object/kernel/module/same_load.h"

#include "base/clock.h"
#include "object/kernel/module/reload.h"

#define REMEDY "pass the file of the build that ran with --module-dir"

/* The most time between a recording's last write and the snapshot that its recorder takes. */
#define SNAPSHOT_LAG (2 * (uint64_t)NS_PER_SECOND)

static bool is_before_recording(const struct system *system, struct timespec taken)
{
	/* The files of a copied recording were written in any order, so allow some slack. */
	return timespec_to_ns(taken) + (system->recording_is_original ? 0 : SNAPSHOT_LAG) <
	       timespec_to_ns(system->recording_began);
}

bool is_while_recording(const struct system *system, struct timespec taken)
{
	return taken.tv_sec && !is_before_recording(system, taken) &&
	       timespec_to_ns(taken) <= timespec_to_ns(system->recording_written) + SNAPSHOT_LAG;
}

/* Whether the module was there during the recording. It was from `loaded_by` until the snapshot. */
static bool was_there_while_recording(const struct system *system,
				      const struct kallsyms_source *source)
{
	const struct module_id *id = source->module_id;

	if (!id || !id->loaded_by.tv_sec)
		return is_while_recording(system, source->snapshot->taken);
	return !is_before_recording(system, source->snapshot->taken) &&
	       !timespec_is_later(id->loaded_by, system->recording_written);
}

static struct error *check_history(const struct object *module,
				   const struct kernel_snapshot *snapshot,
				   struct source_objection *objection)
{
	struct module_history history;

	TRY(history_of_module(module, &history));
	if (snapshot->kind == SNAPSHOT_STORED && !history.is_last_build)
		objection_raise(objection, REMEDY,
				"it was saved after this load of the module had ended");
	else if (snapshot->kind != SNAPSHOT_STORED && !history.is_only_build)
		objection_raise(
			objection, REMEDY,
			"the recording has several builds of the module, and it may be any's");
	return NULL;
}

static bool lists_function(const struct kallsyms_source *source, uint64_t offset, const char *name)
{
	uint64_t address = source->placement.start.value + offset;
	const struct kallsyms_entry *entries = source->group->entries.items;

	for (size_t i = kallsyms_count_up_to(source->group, address);
	     i-- && entries[i].address == address;)
		if (streq(entries[i].name, name))
			return true;
	return false;
}

/* Objects if the kallsyms that was cached while recording has other functions than `source`. */
static struct error *check_against_cache(struct object *module,
					 const struct kallsyms_source *source,
					 struct source_objection *objection)
{
	struct source_objection doubt = { 0 };
	struct kallsyms_source saved = { 0 };
	struct kernel_snapshot *cached;

	TRY(kernel_snapshot_for(module, SNAPSHOT_CACHED, &cached));
	if (cached->kallsyms_file.path && source->group)
		TRY(kallsyms_source_examine(module, cached, &saved, &doubt));
	if (!saved.group || doubt.reason[0])
		return NULL;
	vec_for_each(entry, &saved.group->entries) {
		uint64_t offset = entry->address - saved.placement.start.value;

		if (kallsyms_is_code(entry) && offset < module->identity.mapping.size &&
		    !lists_function(source, offset, entry->name))
			objection_raise(objection, NULL, "the module had other functions in %s",
					cached->kallsyms_file.shown);
	}
	return NULL;
}

struct error *check_same_load(struct object *module, struct kallsyms_source *source,
			      struct source_objection *objection)
{
	const struct kernel_snapshot *snapshot = source->snapshot;

	if (snapshot->is_cached && !source->is_in_place)
		objection_raise(objection, NULL, "it was saved during another load of the module");
	if (snapshot->is_cached && !was_there_while_recording(module->system, source))
		objection_raise(
			objection,
			"if the module was not loaded again in between, name the file with "
			"--kallsyms or --kcore",
			"it was saved at another time, perhaps for another build of the module");
	if (snapshot->has_sysfs) {
		TRY(check_against_cache(module, source, objection));
		TRY(check_loaded_build(module, source, objection));
	}
	/* Unless it is vouched for, a snapshot without the recorded id is refused anyway. */
	if (objection->reason[0] || (recorded_build_id(module) && !snapshot->is_vouched_for))
		return NULL;
	return check_history(module, snapshot, objection);
}
