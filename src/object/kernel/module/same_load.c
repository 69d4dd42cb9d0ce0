#include "object/kernel/module/same_load.h"

#include "base/clock.h"
#include "object/kernel/module/reload.h"

#define REMEDY "pass the file of the build that ran with --module-dir"

/* Between a recording's last write and the snapshot that its recorder takes. */
#define SNAPSHOT_LAG (2 * (uint64_t)NS_PER_SECOND)

/* The module is known to have been there from `loaded_by` until the snapshot was taken. */
static bool was_there_while_recording(const struct system *system, const struct listing *listing)
{
	uint64_t taken = timespec_to_ns(listing->snapshot->taken);
	uint64_t loaded_by = listing->module_id ? timespec_to_ns(listing->module_id->loaded_by) : 0;
	uint64_t began = timespec_to_ns(system->recording_began);
	uint64_t written = timespec_to_ns(system->recording_written);

	/* The files of a copy were written in any order. */
	if (taken + (system->recording_is_original ? 0 : SNAPSHOT_LAG) < began)
		return false;
	return loaded_by ? loaded_by <= written : taken <= written + SNAPSHOT_LAG;
}

static struct error *check_history(const struct object *module, const struct snapshot *snapshot,
				   struct objection *objection)
{
	struct module_history history;

	TRY(history_of_module(module, &history));
	if (snapshot->kind == SNAPSHOT_STORED && !history.is_last_build)
		object_to(objection, REMEDY,
			  "it was saved after this load of the module had ended");
	else if (snapshot->kind != SNAPSHOT_STORED && !history.is_only_build)
		object_to(objection, REMEDY,
			  "the recording has several builds of the module, and it may be any's");
	return NULL;
}

struct error *check_same_load(const struct object *module, const struct listing *listing,
			      struct objection *objection)
{
	const struct snapshot *snapshot = listing->snapshot;

	if (snapshot->is_cached && !listing->is_in_place)
		object_to(objection, NULL, "it was saved during another load of the module");
	if (snapshot->is_cached && !was_there_while_recording(module->system, listing))
		object_to(objection,
			  "if the module was not loaded again in between, name the file with "
			  "--kallsyms or --kcore",
			  "it was saved at another time, perhaps for another build of the module");
	if (snapshot->has_sysfs)
		TRY(check_loaded_build(module, &listing->build_id, objection));
	/* What the user does not vouch for is refused anyway, if it lacks the recorded id. */
	if (objection->reason[0] || (recorded_build_id(module) && !snapshot->is_vouched_for))
		return NULL;
	return check_history(module, snapshot, objection);
}
