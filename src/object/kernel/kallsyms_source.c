#include "object/kernel/kallsyms_source.h"

#include <inttypes.h>

#include "object/kernel/module/kept.h"
#include "object/kernel/module/same_load.h"
#include "object/kernel/root.h"
#include "object/names.h"

#define MAX_TESTED_SIZE (16 * MIB)
#define SHOW_ADDRESSES "sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1"

static void check_restriction(const struct kernel_snapshot *snapshot,
			      const struct kallsyms *kallsyms, struct source_objection *objection)
{
	bool is_live = snapshot->kind == SNAPSHOT_ROOT && !snapshot->root;

	if (kallsyms && kallsyms->is_restricted)
		objection_raise(objection,
				is_live ? "run: sudo " SHOW_ADDRESSES
					: "copy it again from that boot, after " SHOW_ADDRESSES,
				"its addresses are all zero, hidden by kernel.kptr_restrict");
}

static struct error *examine_kernel(struct object *kernel, struct kallsyms_source *source,
				    struct source_objection *objection)
{
	const struct system *system = kernel->system;
	const struct build_id *id = recorded_build_id(kernel);
	struct kernel_snapshot *snapshot = source->snapshot;
	uint64_t recorded = kernel->identity.reference_address.value;
	const struct kallsyms *kallsyms;

	source->build_id = snapshot->build_id;

	bool is_verified = id && build_id_matches(id, &snapshot->build_id);

	if (!is_verified)
		check_release(system->release, snapshot->release, objection);
	TRY(snapshot_kallsyms(snapshot, &kallsyms));
	check_restriction(snapshot, kallsyms, objection);
	if (!kallsyms || kallsyms->is_restricted)
		return NULL;

	/* A restricted recording has no reference, but the user may have saved that boot's list. */
	bool is_of_that_boot = !recorded && snapshot->is_vouched_for &&
			       streq(snapshot->kallsyms_file.kind, "kallsyms");
	uint64_t reference =
		is_of_that_boot ? 0 : check_reference(kernel, &kallsyms->landmarks, objection);

	source->group = &kallsyms->core;
	source->placement = (struct segment){ FILE_OFFSET(recorded), LINK_ADDR(reference) };
	source->is_in_place = reference == recorded;
	if (is_verified || check_text_length(kernel, &kallsyms->landmarks, reference, objection))
		return NULL;
	if (!snapshot->root && !snapshot->is_vouched_for && !system->release && !system->is_live)
		objection_raise(objection, "name the recorded kernel's with --kallsyms",
				"nothing in the recording ties it to this machine's kernel");
	return NULL;
}

/* A module without a build-id to compare is trusted only in a snapshot of the recorded kernel. */
static struct error *check_kernel_build(struct object *module, struct kernel_snapshot *snapshot,
					struct source_objection *objection)
{
	struct kernel_sources *sources;

	TRY(kernel_sources_of(module->system, &sources));

	const struct build_id *id = recorded_build_id(sources->kernel);
	struct kallsyms_source kernel = { .snapshot = snapshot };

	if (id && snapshot->has_sysfs && !build_id_matches(id, &snapshot->build_id) &&
	    (snapshot->build_id.size || !snapshot->is_vouched_for))
		objection_raise(objection, NULL, "its kernel %s the recorded build",
				snapshot->build_id.size ? "is not" : "is not known to be");
	if (sources->kernel)
		return examine_kernel(sources->kernel, &kernel, objection);
	check_release(module->system->release, snapshot->release, objection);
	return NULL;
}

static void check_module_size(const struct object *module, const struct listed_module *listed,
			      const struct kallsyms_source *source,
			      struct source_objection *objection)
{
	uint64_t size = module->identity.mapping.size;
	const struct kallsyms_group *group = source->group;

	if (listed && listed->size != size && module_size_is_exact(module))
		objection_raise(objection, NULL,
				"the module is %" PRIu64 " bytes there, not %" PRIu64, listed->size,
				size);
	if (group && size && group->last_code - source->placement.start.value >= size)
		objection_raise(objection, NULL,
				"the module's code there exceeds its recorded size");
}

static struct error *locate_module(struct object *module, struct kallsyms_source *source,
				   const struct listed_module **listed,
				   struct source_objection *objection)
{
	struct module_name name = module_name_of(module->identity.path);
	struct kernel_snapshot *snapshot = source->snapshot;
	const struct module_list *list;
	const struct kallsyms *kallsyms;
	uint64_t start = 0;

	TRY(snapshot_kallsyms(snapshot, &kallsyms));
	TRY(snapshot_modules(snapshot, &list));
	TRY(snapshot_module_id(snapshot, name.text, &source->module_id));
	check_restriction(snapshot, kallsyms, objection);
	if (source->module_id)
		source->build_id = source->module_id->build_id;
	if (source->module_id && !source->build_id.size)
		objection_raise(objection, NULL, "the module came or went while it was read");

	const struct kallsyms_group *group = kallsyms ? kallsyms_module(kallsyms, name.text) : NULL;

	*listed = list ? module_list_find(list, name.text) : NULL;
	if (*listed)
		start = (*listed)->start.value;
	if (group && group->first_code) {
		source->group = group;
		start = start ?: kallsyms_group_base(group);
		/* Two files that the user named may have been saved at different times. */
		if (*listed &&
		    group->first_code - start >=
			    (snapshot->kind == SNAPSHOT_NAMED ? KERNEL_PAGE_SIZE : (*listed)->size))
			objection_raise(objection, NULL,
					"it and %s disagree about where the module is",
					snapshot->modules_file.shown);
	}
	if (!start && (kallsyms || list))
		objection_raise(objection, NULL, "the module is not loaded there");
	source->placement.start = LINK_ADDR(start);
	source->is_in_place = start == module->identity.mapping.start.value;
	return NULL;
}

static struct error *examine_kept_module(struct object *module, struct kallsyms_source *source)
{
	const struct kallsyms *kallsyms;

	TRY(snapshot_kallsyms(source->snapshot, &kallsyms));
	if (kallsyms)
		source->group =
			kallsyms_module(kallsyms, module_name_of(module->identity.path).text);
	source->placement =
		(struct segment){ module->identity.mapping.offset, LINK_ADDR(KEPT_START) };
	source->build_id = source->snapshot->build_id;
	source->is_recorded_build = true;
	return NULL;
}

static struct error *examine_module(struct object *module, struct kallsyms_source *source,
				    struct source_objection *objection)
{
	const struct build_id *id = recorded_build_id(module);
	const struct listed_module *listed;

	TRY(locate_module(module, source, &listed, objection));
	source->is_recorded_build = id && source->build_id.size;
	if (source->is_recorded_build)
		return NULL;
	TRY(check_kernel_build(module, source->snapshot, objection));
	check_module_size(module, listed, source, objection);
	return check_same_load(module, source, objection);
}

struct error *kallsyms_source_examine(struct object *object, struct kernel_snapshot *snapshot,
				      struct kallsyms_source *source,
				      struct source_objection *objection)
{
	*source = (struct kallsyms_source){ .snapshot = snapshot };
	if (object->identity.kind == OBJECT_KERNEL)
		return examine_kernel(object, source, objection);
	if (snapshot_is_of_one_module(snapshot))
		return examine_kept_module(object, source);
	return examine_module(object, source, objection);
}

/* Copies a module's code from the snapshot's kcore. Leaves `placed` empty if there is no kcore. */
static struct error *copy_code(const struct kallsyms_source *source, struct placed_code *placed)
{
	uint64_t start = source->placement.start.value;
	uint64_t size = align_up(source->group->last_code - start + 1, KERNEL_PAGE_SIZE);
	const struct kcore *kcore;

	TRY(snapshot_kcore(source->snapshot, &kcore));
	if (!kcore)
		return NULL;
	placed->arch = kcore->arch;
	TRY(vec_resize(&placed->memory, (size_t)MIN(size, MAX_TESTED_SIZE)));
	TRY(kcore_read(kcore, RUNTIME_ADDR(start), placed->memory.items, placed->memory.count,
		       &placed->memory.count));
	vec_for_each(entry, &source->group->entries)
		if (kallsyms_is_code(entry) && entry->address - start < placed->memory.count)
			TRY(vec_push(&placed->functions, entry->address - start));
	return NULL;
}

struct error *kallsyms_source_judge(struct object *object, const struct kallsyms_source *source,
				    const struct snapshot_file *file,
				    const struct source_objection *objection,
				    enum source_standing *standing)
{
	const struct kernel_snapshot *snapshot = source->snapshot;
	AUTO(placed_code_free) struct placed_code placed = { 0 };
	struct source_evidence evidence = {
		.kind = file->kind,
		.path = file->shown,
		.build_id = source->build_id,
		.cannot_carry_id = !source->build_id.size,
		.is_vouched_for = snapshot->is_vouched_for,
		.arch = file == &snapshot->kcore_file ? snapshot->kcore.arch : snapshot->arch,
		.scope = SAMPLES_ALL,
	};

	if (object->identity.kind == OBJECT_MODULE && source->group && !objection->reason[0] &&
	    !source->is_recorded_build && !object->system->catalog->options.no_kcore)
		TRY(copy_code(source, &placed));
	evidence.code = placed.functions.count ? &placed : NULL;
	return kernel_source_judge(object, evidence, objection, standing);
}

/* Reading /proc/kallsyms is slow, and pointless when its id or release already rules it out. */
static bool is_ruled_out(const struct object *object, const struct kernel_snapshot *snapshot,
			 struct source_objection *objection)
{
	const struct build_id *id = recorded_build_id(object);

	if (!snapshot->has_sysfs || object->system->catalog->options.trust_symbols)
		return false;
	if (id && object->identity.kind == OBJECT_KERNEL)
		return build_ids_differ(id, &snapshot->build_id);
	if (!id)
		check_release(object->system->release, snapshot->release, objection);
	return objection->reason[0];
}

static struct error *suggest(struct object *object, const struct kernel_snapshot *snapshot)
{
	const struct snapshot_file *file = &snapshot->kallsyms_file;
	const char *flag = object->system->guest_pid == HOST_PID ? "kallsyms" : "guestkallsyms";

	if (snapshot->kind == SNAPSHOT_ROOT)
		return object_note_remedy(object, file->kind, file->shown,
					  "save /proc/kallsyms when recording, and pass it as --%s",
					  flag);
	if (snapshot->kind >= SNAPSHOT_BOOT_MAP && !file->failure)
		return object_note_remedy(object, file->kind, file->shown,
					  "if it is from the recorded build, pass it as --%s",
					  flag);
	return NULL;
}

static struct error *try_snapshot(struct object *object, struct kallsyms_source_search *search,
				  struct kernel_snapshot *snapshot)
{
	const struct snapshot_file *file = &snapshot->kallsyms_file;
	struct kallsyms_source source = { .snapshot = snapshot };
	struct source_objection objection = { 0 };
	enum source_standing standing;

	if (!is_ruled_out(object, snapshot, &objection)) {
		TRY(kallsyms_source_examine(object, snapshot, &source, &objection));
		if (file->failure) {
			TRY(snapshot_note_failure(object, file));
			return suggest(object, snapshot);
		}
		if (!source.group)
			objection_raise(&objection, NULL, "it lists no functions of the module");
	} else if (object->identity.kind == OBJECT_KERNEL) {
		source.build_id = snapshot->build_id;
	}
	TRY(kallsyms_source_judge(object, &source, file, &objection, &standing));
	if (standing == STANDING_REFUSED && !objection.remedy)
		TRY(suggest(object, snapshot));
	if (standing == STANDING_ACCEPTED && source.group)
		search->accepted = source;
	else if (standing == STANDING_FORCED && source.group && !search->forced.group)
		search->forced = source;
	return NULL;
}

struct kallsyms_request {
	struct object *object;
	struct kallsyms_source_search *search;
};

/* The cache's copy is read several times faster than /proc, but says less about modules. */
static const enum snapshot_kind kernel_order[] = {
	SNAPSHOT_NAMED,	       SNAPSHOT_STORED,	  SNAPSHOT_CACHED,    SNAPSHOT_ROOT,
	SNAPSHOT_CACHED_KCORE, SNAPSHOT_BOOT_MAP, SNAPSHOT_DEBUG_MAP, SNAPSHOT_COUNT,
};
static const enum snapshot_kind module_order[] = {
	SNAPSHOT_NAMED,		SNAPSHOT_STORED,	SNAPSHOT_ROOT,	 SNAPSHOT_CACHED_KCORE,
	SNAPSHOT_STORED_MODULE, SNAPSHOT_CACHED_MODULE, SNAPSHOT_CACHED, SNAPSHOT_COUNT,
};
static const enum snapshot_kind init_code_order[] = {
	SNAPSHOT_STORED_MODULE,
	SNAPSHOT_CACHED_MODULE,
	SNAPSHOT_COUNT,
};

static const enum snapshot_kind *order_for(const struct object *object)
{
	if (object->identity.kind == OBJECT_KERNEL)
		return kernel_order;
	return module_is_init_code(&object->identity) ? init_code_order : module_order;
}

/* A module's search goes on past an unverified source, to those that may have the recorded id. */
static struct error *may_improve(const struct object *object,
				 const struct kallsyms_source *accepted,
				 struct kernel_snapshot *snapshot, bool *answer)
{
	const struct build_id *recorded = recorded_build_id(object);
	struct module_name name = module_name_of(object->identity.path);
	struct build_id id = snapshot->build_id;

	*answer = !accepted->group;
	if (*answer || accepted->build_id.size || !recorded ||
	    object->identity.kind != OBJECT_MODULE)
		return NULL;
	if (snapshot->has_sysfs) {
		TRY(root_module_build_id(snapshot->root, name.text, &id));
	} else if (!snapshot_is_of_one_module(snapshot)) {
		const struct module_id *stored;

		TRY(snapshot_module_id(snapshot, name.text, &stored));
		id = stored ? stored->build_id : (struct build_id){ 0 };
	}
	*answer = build_id_matches(recorded, &id);
	return NULL;
}

static struct error *search_snapshots(void *context)
{
	const struct kallsyms_request *call = context;
	const struct kallsyms_source *accepted = &call->search->accepted;

	if (call->object->system->logged)
		return NULL;
	for (const enum snapshot_kind *kind = order_for(call->object);
	     *kind != SNAPSHOT_COUNT && !accepted->build_id.size; kind++) {
		struct kernel_snapshot *snapshot;
		bool is_worth_trying;

		TRY(kernel_snapshot_for(call->object, *kind, &snapshot));
		TRY(may_improve(call->object, accepted, snapshot, &is_worth_trying));
		if (is_worth_trying && snapshot->kallsyms_file.path)
			TRY(try_snapshot(call->object, call->search, snapshot));
	}
	return NULL;
}

struct error *kallsyms_source_find(struct object *object, struct kallsyms_source_search *search,
				   enum search_effort effort, const struct kallsyms_source **source)
{
	TRY(once_run(&search->once, search_snapshots,
		     &(struct kallsyms_request){ object, search }));
	if (search->accepted.group)
		*source = &search->accepted;
	else
		*source = effort == EFFORT_LAST_RESORT && search->forced.group ? &search->forced
									       : NULL;
	return NULL;
}

void kallsyms_source_note_use(struct object *object, const struct kallsyms_source *source)
{
	const struct snapshot_file *file = &source->snapshot->kallsyms_file;

	object_note_use(object, file->kind, file->shown, NEED_SYMBOLS);
}
