#include "record/inject.h"

#include "record/convert/sorted_copy.h"
#include "recording/traits.h"

/* A shallow copy of the recording's info that owns only its list of build-ids. */
struct stamped_info {
	struct recording_info info;
	struct table listed_paths;
};

static void stamped_info_free(struct stamped_info *stamped)
{
	vec_free(&stamped->info.build_ids);
	table_free(&stamped->listed_paths);
}

/* Returns the id of the first accepted source, the object's own file, if no other disagrees. */
static struct build_id id_of_accepted_sources(struct object *object)
{
	LOCK(&object->verdicts.lock);
	const struct build_id *first = NULL;

	vec_for_each(judged, &object->verdicts.list) {
		if (!verdict_accepts(judged->verdict))
			continue;
		if (!first)
			first = &judged->build_id;
		else if (judged->build_id.size && !build_id_matches(first, &judged->build_id))
			return (struct build_id){ 0 };
	}
	return first ? *first : (struct build_id){ 0 };
}

static struct error *find_id(struct object *object, struct build_id *id)
{
	struct symbol unused;

	if (object->identity.build_id.size && !object->identity.build_id_is_doubtful) {
		*id = object->identity.build_id;
		return NULL;
	}
	/* Asking for a symbol has the object's sources found and judged. */
	TRY(object_symbol_at(object, (struct place){ object->identity.mapping.offset }, &unused));
	*id = id_of_accepted_sources(object);
	return NULL;
}

/* A build-id entry applies to every object at its path, and a replaced program is two objects. */
static struct error *find_common_id(struct object *const *objects, size_t count,
				    struct build_id *id)
{
	TRY(find_id(objects[0], id));
	for (size_t i = 1; i < count && id->size; i++) {
		struct build_id other;

		TRY(find_id(objects[i], &other));
		if (!build_id_matches(id, &other))
			*id = (struct build_id){ 0 };
	}
	return NULL;
}

static struct recorded_build_id entry_for(const struct object *object)
{
	const struct system *system = object->system;
	struct recorded_build_id entry = { .pid = system->guest_pid,
					   .path = object->identity.path };
	bool is_foreign_vdso =
		object->identity.is_32_bit && system->arch != ARCH_I386 && system->arch != ARCH_ARM;

	if (system->guest_pid == HOST_PID)
		entry.mode = object_is_in_kernel(object) ? MODE_KERNEL : MODE_USER;
	else
		entry.mode = object_is_in_kernel(object) ? MODE_GUEST_KERNEL : MODE_GUEST_USER;
	if (object->identity.kind == OBJECT_VDSO && is_foreign_vdso)
		entry.path = "[vdso32]";
	return entry;
}

static uint64_t path_key(const struct recorded_build_id *entry)
{
	return hash_add(hash_string(entry->path),
			mode_is_guest(entry->mode) ? (uint32_t)entry->pid : UINT32_MAX);
}

static struct error *stamp(struct stamped_info *stamped, struct object *const *objects,
			   size_t count)
{
	struct recorded_build_id entry = entry_for(objects[0]);

	if (!object_can_have_build_id(objects[0]) ||
	    table_get(&stamped->listed_paths, path_key(&entry)))
		return NULL;
	TRY(find_common_id(objects, count, &entry.id));
	if (entry.id.size)
		return vec_push(&stamped->info.build_ids, entry);
	notify(objects[0]->system->catalog->notifier, NOTICE_NOTE,
	       "%s: no build-id added, for want of a file that has one and is known to be what ran",
	       objects[0]->name);
	return NULL;
}

static struct error *stamp_all(struct stamped_info *stamped, struct object_list *list)
{
	struct object **objects = list->objects.items;

	object_list_sort(list);
	for (size_t first = 0, end = 0; first < list->objects.count; first = end) {
		while (end < list->objects.count &&
		       objects_share_path(objects[first], objects[end]))
			end++;
		TRY(stamp(stamped, objects + first, end - first));
	}
	return NULL;
}

static struct error *borrow_info(const struct recording_info *info, struct stamped_info *stamped)
{
	stamped->info = *info;
	memset(&stamped->info.build_ids, 0, sizeof(stamped->info.build_ids));
	vec_for_each(entry, &info->build_ids) {
		TRY(vec_push(&stamped->info.build_ids, *entry));
		if (!table_get(&stamped->listed_paths, path_key(entry)))
			TRY(table_add(&stamped->listed_paths, path_key(entry), entry));
	}
	return NULL;
}

static bool writer_makes_anew(uint32_t type)
{
	return type == RECORD_HEADER_ATTR || type == RECORD_HEADER_FEATURE ||
	       type == RECORD_HEADER_TRACING_DATA || type == RECORD_HEADER_BUILD_ID ||
	       type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
}

/* With a `sorted` copy, the kernel's records are written by that, round by round. */
static struct error *copy_records(struct reader *reader, struct sorted_copy *sorted,
				  struct recording_writer *writer)
{
	struct record_source *source = reader_source(reader);
	struct record record;

	reader_keep_file_order(reader);
	for (;;) {
		TRY(source->next(source, &record));
		if (!record.data)
			return NULL;
		if (sorted)
			TRY(sorted_copy_keep_pace(sorted, &record));
		if (sorted && !record_is_from_tool(&record))
			continue;
		if (!writer_makes_anew(record.type))
			TRY(recording_writer_put(writer, record.data, record.size));
		if (record.type == RECORD_AUXTRACE)
			TRY(reader_copy_trace(reader, recording_writer_trace_sink(writer)));
	}
}

static struct error *copy_converted(const struct inject_request *request,
				    struct recording_writer *writer)
{
	AUTO(sorted_copy_free) struct sorted_copy sorted = { 0 };

	TRY(sorted_copy_init(&sorted, request->for_unwinding, writer));
	TRY(copy_records(request->reader, &sorted, writer));
	TRY(sorted_copy_finish(&sorted));
	conversion_totals_report(sorted.converter.totals,
				 session_options(request->for_objects)->notifier,
				 request->output.name);
	return NULL;
}

struct error *inject(const struct inject_request *request)
{
	struct session *session = request->for_objects;
	struct recording_writer_options output = request->output;
	const struct recording_info *info = session_info(session);
	AUTO(object_list_free) struct object_list list = { 0 };
	AUTO(stamped_info_free) struct stamped_info stamped = { 0 };
	AUTO(recording_writer_destroyp) struct recording_writer *writer = NULL;

	/* The features and the tool records would have to be byte-swapped too. */
	if (info->is_swapped)
		return error_new(ERROR_UNSUPPORTED,
				 "%s: has the other byte order, and can be read but not rewritten",
				 info->path);
	if (request->for_unwinding && !recording_traits_of(info).has_stack_copies)
		return error_new(ERROR_BAD_INPUT,
				 "%s: has no stacks to unwind, since it was not recorded with "
				 "--call-graph dwarf",
				 info->path);

	TRY(find_sampled_objects(session, &list));
	if (request->scope != INJECT_SAMPLED)
		list.objects.count = 0;
	if (request->scope == INJECT_MAPPED)
		vec_for_each(object, &session_catalog(session)->objects)
			if (object_can_have_build_id(*object))
				TRY(vec_push(&list.objects, *object));
	TRY(borrow_info(info, &stamped));
	TRY(stamp_all(&stamped, &list));

	/* Some of perf's verbs cannot read a compressed pipe. */
	output.compression_level =
		info->features[FEATURE_COMPRESSED].data && !output.is_pipe ? 1 : 0;
	TRY(recording_writer_create(&output, &stamped.info, &writer));
	TRY(request->for_unwinding ? copy_converted(request, writer)
				   : copy_records(request->reader, NULL, writer));
	return recording_writer_finish(writer);
}
