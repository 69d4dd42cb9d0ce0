#include "object/kernel/live_code.h"

enum {
	LIVE_PROBE_SIZE = 4 * KIB,
};

static struct runtime_addr start_of(const struct object *object)
{
	const struct identity *identity = &object->identity;

	return identity->kind == OBJECT_KERNEL ? identity->reference_address
					       : identity->mapping.start;
}

static struct error *check_same_boot(struct object *kernel, struct kernel_snapshot *snapshot,
				     struct source_objection *objection)
{
	const struct vmcoreinfo *info = &snapshot->kcore.info;
	const struct build_id *id = recorded_build_id(kernel);
	struct source_objection other = { 0 };
	struct kallsyms_source source;

	if (build_ids_differ(id, &info->build_id))
		objection_raise(objection, NULL, "it is of another build of the kernel, %s",
				build_id_hex(&info->build_id).text);
	else if (info->version.release[0] && !(id && info->build_id.size))
		check_release(kernel->system->release, info->version.release, objection);
	TRY(kallsyms_source_examine(kernel, snapshot, &source, &other));
	if (source.group && !info->stext ? !source.is_in_place
					 : !kcore_has_kernel_at(&snapshot->kcore, start_of(kernel)))
		objection_raise(objection, "record with --kcore",
				"it is from another boot: the kernel lies elsewhere");
	return NULL;
}

/* Compares an unidentified kcore with the file. Patching changes far less than the limit here. */
static struct error *check_contents(struct object *object, const struct kcore *kcore,
				    struct source_objection *objection)
{
	uint8_t stored[LIVE_PROBE_SIZE], live[LIVE_PROBE_SIZE];
	struct code_request request = { .source = CODE_FILE,
					.buffer = stored,
					.size = LIVE_PROBE_SIZE };
	struct code_read result = { 0 };
	size_t size, same = 0;

	request.place.offset = runtime_to_offset(&object->identity.mapping, start_of(object));
	TRY(object->own_ops->read_code(object, &request, &result));
	TRY(kcore_read(kcore, start_of(object), live, result.size, &size));
	for (size_t i = 0; i < size; i++)
		same += stored[i] == live[i];
	if (same < size / 3)
		objection_raise(objection, NULL, "its bytes are not those of %s", result.path);
	return NULL;
}

static bool lists_ksymbol(const struct kallsyms *kallsyms, const struct identity *identity)
{
	vec_for_each(group, &kallsyms->modules)
		vec_for_each(entry, &(*group)->entries)
			if (entry->address == identity->mapping.start.value)
				return streq(entry->name, identity->path);
	return false;
}

static struct error *examine_ksymbol(struct object *object, struct kernel_snapshot *snapshot,
				     struct source_objection *objection)
{
	const struct kallsyms *kallsyms;
	bool was_removed;

	/* What is loaded now may be newer than the kallsyms that we read. */
	if (object->system->is_live)
		return NULL;
	TRY(snapshot_kallsyms(snapshot, &kallsyms));
	if (!kallsyms || !lists_ksymbol(kallsyms, &object->identity))
		objection_raise(objection, NULL, "this code is not at its recorded address there");
	/* A BPF program's name holds its hash, but different trampolines may share a name. */
	if (objection->reason[0] || starts_with(object->identity.path, "bpf_prog_"))
		return NULL;
	TRY(history_has_removal_at(object->system, start_of(object), &was_removed));
	if (was_removed)
		objection_raise(objection, NULL, "it may hold a later trampoline of this name");
	return NULL;
}

static struct error *examine(struct object *object, struct kernel_snapshot *snapshot,
			     struct kallsyms_source *source, struct source_objection *objection)
{
	struct kernel_sources *sources;
	uint8_t first;
	size_t size;

	TRY(kernel_sources_of(object->system, &sources));
	if (object->identity.kind == OBJECT_KSYMBOL)
		TRY(examine_ksymbol(object, snapshot, objection));
	else
		TRY(kallsyms_source_examine(object, snapshot, source, objection));
	if (sources->kernel)
		TRY(check_same_boot(sources->kernel, snapshot, objection));
	TRY(kcore_read(&snapshot->kcore, start_of(object), &first, sizeof(first), &size));
	if (!size)
		objection_raise(objection, NULL,
				"it has nothing at the recorded address, or is cut short");
	if (object->identity.kind == OBJECT_KSYMBOL || source->is_in_place)
		return NULL;
	if (source->placement.start.value)
		objection_raise(
			objection, "record with --kcore",
			"the module has moved, and other code may be at its recorded address");
	else if (object->identity.kind == OBJECT_MODULE && !snapshot->is_vouched_for)
		objection_raise(objection, NULL,
				"nothing says which module is at the recorded address");
	return objection->reason[0] ? NULL : check_contents(object, &snapshot->kcore, objection);
}

static struct error *try_snapshot(struct object *object, struct kernel_snapshot *snapshot,
				  struct live_code *live)
{
	struct kallsyms_source source = { .snapshot = snapshot };
	struct source_objection objection = { 0 };
	const struct kcore *kcore;
	enum source_standing standing;

	TRY(snapshot_kcore(snapshot, &kcore));
	if (!kcore)
		return snapshot_note_failure(object, &snapshot->kcore_file);
	TRY(examine(object, snapshot, &source, &objection));
	if (object->identity.kind == OBJECT_KERNEL && !source.build_id.size)
		source.build_id = kcore->info.build_id;
	TRY(kallsyms_source_judge(object, &source, &snapshot->kcore_file, &objection, &standing));
	if (standing == STANDING_ACCEPTED) {
		live->snapshot = snapshot;
		live->module_id = source.module_id;
	}
	return NULL;
}

struct live_code_request {
	struct object *object;
	struct live_code *live;
};

/*
 * Chooses the kcore. --trust-symbols forces only one that the user named, since bytes from another
 * address, unlike names, are worthless.
 */
static struct error *choose(void *context)
{
	const struct live_code_request *call = context;

	for (enum snapshot_kind kind = 0; kind < SNAPSHOT_COUNT && !call->live->snapshot; kind++) {
		struct kernel_snapshot *snapshot;

		TRY(kernel_snapshot_for(call->object, kind, &snapshot));
		if (snapshot->kcore_file.path)
			TRY(try_snapshot(call->object, snapshot, call->live));
	}
	if (call->live->snapshot)
		object_note_use(call->object, "kcore", call->live->snapshot->kcore_file.shown,
				NEED_CODE);
	return NULL;
}

struct error *live_code_read(struct object *object, struct live_code *live,
			     const struct code_request *request, uint64_t limit,
			     struct code_read *result)
{
	size_t size;

	if (object->system->catalog->options.no_kcore || !limit)
		return NULL;
	TRY(once_run(&live->once, choose, &(struct live_code_request){ object, live }));
	if (!live->snapshot)
		return NULL;

	const struct kernel_snapshot *snapshot = live->snapshot;

	TRY(kcore_read(&snapshot->kcore,
		       offset_to_runtime(&object->identity.mapping, request->place.offset),
		       request->buffer, (size_t)MIN((uint64_t)request->size, limit), &size));
	/* /proc/kcore changes, and by now may hold the next build. */
	if (size && !(live->module_id && module_id_is_outdated(live->module_id)))
		*result = (struct code_read){ .size = size,
					      .source = CODE_LIVE,
					      .path = snapshot->kcore_file.shown,
					      .arch = snapshot->kcore.arch ?: object->system->arch,
					      .is_current = snapshot->has_sysfs };
	return NULL;
}

struct error *read_live_or_file(struct object *object, const struct code_request *request,
				code_reader *read_live, code_reader *read_file,
				struct code_read *result)
{
	if (request->source == CODE_BEST || request->source == CODE_LIVE)
		TRY(read_live(object, request, result));
	if (request->source == CODE_FILE || (request->source == CODE_BEST && !result->size))
		TRY(read_file(object, request, result));
	return NULL;
}
