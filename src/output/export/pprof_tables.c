#include "output/export/pprof_tables.h"

#include "base/limits.h"
#include "output/export/protobuf.h"

enum mapping_field {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_OFFSET,
	MAPPING_FILE,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES,
};

enum location_field {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE,
};

enum line_field {
	LINE_FUNCTION = 1,
	LINE_NUMBER,
};

enum function_field {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYSTEM_NAME,
	FUNCTION_FILE,
};

struct pprof_string {
	const char *text;
	uint64_t index;
};

struct pprof_function {
	uint64_t name, system_name, file, id;
};

/*
 * An object in one recording. All its loads are placed at the address of the first, so that
 * processes share locations.
 */
struct pprof_mapping {
	const char *path;
	struct mapping load;
	struct build_id build_id;
	uint64_t id;
	struct file_offset first, last;
	size_t locations;
	bool may_be_program, has_names, has_lines, has_inlines;
};

struct error *pprof_string(struct pprof_tables *tables, const char *string, uint64_t *index)
{
	const char *text = string ?: "";
	uint64_t hash = hash_string(text);
	struct pprof_string *entry;

	table_for_each_match(entry, &tables->strings, hash)
		if (streq(entry->text, text))
			break;
	if (!entry) {
		entry = TRY_ALLOC(arena_new(&tables->arena, struct pprof_string));
		entry->text = TRY_ALLOC(arena_strdup(&tables->arena, text));
		entry->index = tables->strings.count;
		TRY(table_add(&tables->strings, hash, entry));

		size_t begun = protobuf_begin(&tables->profile, PROFILE_STRING);

		text_put_safe(&tables->profile, text);
		protobuf_end(&tables->profile, begun);
	}
	*index = entry->index;
	return NULL;
}

struct error *pprof_begin_recording(struct pprof_tables *tables, const struct profile *profile,
				    bool tags_builds)
{
	tables->builds = tags_builds ? &profile->builds : NULL;
	table_free(&tables->mappings);
	tables->locations.count = 0;
	return vec_resize(&tables->locations, profile->frames.list.count);
}

static struct error *find_function(struct pprof_tables *tables, const struct frame *frame,
				   uint64_t *id)
{
	const struct function *function = frame->function;
	struct pprof_function wanted = { .id = tables->functions.count + 1 }, *known;
	struct text *profile = &tables->profile;
	const char *name =
		tables->builds ? builds_function_name(tables->builds, function) : function->name;

	TRY(pprof_string(tables, name, &wanted.name));
	TRY(pprof_string(tables, function->symbol.name ?: function->name, &wanted.system_name));
	TRY(pprof_string(tables, frame->file, &wanted.file));

	uint64_t hash = hash_bytes(&wanted, offsetof(struct pprof_function, id));

	table_for_each_match(known, &tables->functions, hash) {
		*id = known->id;
		if (memcmp(known, &wanted, offsetof(struct pprof_function, id)) == 0)
			return NULL;
	}
	*id = wanted.id;

	size_t begun = protobuf_begin(profile, PROFILE_FUNCTION);

	protobuf_number(profile, FUNCTION_ID, wanted.id);
	protobuf_number(profile, FUNCTION_NAME, wanted.name);
	protobuf_number(profile, FUNCTION_SYSTEM_NAME, wanted.system_name);
	protobuf_number(profile, FUNCTION_FILE, wanted.file);
	protobuf_end(profile, begun);
	known = TRY_ALLOC(arena_copy(&tables->arena, &wanted, sizeof(wanted)));
	return table_add(&tables->functions, hash, known);
}

static struct error *find_mapping(struct pprof_tables *tables, const struct object *object,
				  struct pprof_mapping **mapping)
{
	*mapping = table_get(&tables->mappings, (uintptr_t)object);
	if (*mapping)
		return NULL;

	const struct identity *identity = &object->identity;
	struct mapping load = identity->mapping;

	*mapping = TRY_ALLOC(arena_new(&tables->arena, struct pprof_mapping));
	**mapping = (struct pprof_mapping){
		.path = TRY_ALLOC(arena_strdup(&tables->arena, object->name)),
		.load = load,
		.build_id = *identity_trusted_id(identity),
		.id = tables->mapping_list.count + 1,
		.first = load.offset,
		.last = FILE_OFFSET(load.offset.value + MAX(load.size, 1) - 1),
		.may_be_program =
			identity->kind == OBJECT_FILE && !strstr(object->short_name, ".so"),
	};
	TRY(vec_push(&tables->mapping_list, *mapping));
	return table_add(&tables->mappings, (uintptr_t)object, *mapping);
}

/* Finds a frame's mapping and address. pprof wants a caller's address inside its call. */
static struct error *map_frame(struct pprof_tables *tables, const struct frame *frame,
			       uint64_t *mapping_id, struct runtime_addr *address)
{
	struct file_offset offset = frame->place.offset;
	const struct object *object = frame_object(frame);
	struct pprof_mapping *mapping;

	offset.value -= frame->is_return_address && offset.value;
	*mapping_id = 0;
	*address = RUNTIME_ADDR(offset.value);
	if (!object)
		return NULL;
	TRY(find_mapping(tables, object, &mapping));
	mapping->first.value = MIN(mapping->first.value, offset.value);
	mapping->last.value = MAX(mapping->last.value, offset.value);
	mapping->locations++;
	mapping->has_names |= frame->function->is_named;
	mapping->has_lines |= frame->file != NULL;
	mapping->has_inlines |= frame->inlined_count > 0;
	*mapping_id = mapping->id;
	*address = offset_to_runtime(&mapping->load, offset);
	return NULL;
}

static struct error *put_location(struct pprof_tables *tables, const struct frame *frame,
				  uint64_t id)
{
	struct {
		uint64_t function, number;
	} lines[LIMIT_INLINE_DEPTH + 1];
	size_t inlined = MIN(frame->inlined_count, LIMIT_INLINE_DEPTH), count = 0;
	struct text *profile = &tables->profile;
	struct runtime_addr address;
	uint64_t mapping;

	TRY(map_frame(tables, frame, &mapping, &address));
	/* An unnamed function gets no lines: pprof would name it after what was inlined into it. */
	for (; frame->function->is_named && count <= inlined; count++) {
		const struct frame *level = count < inlined ? &frame->inlined[count] : frame;

		TRY(find_function(tables, level, &lines[count].function));
		lines[count].number = level->line;
	}

	size_t location = protobuf_begin(profile, PROFILE_LOCATION);

	protobuf_number(profile, LOCATION_ID, id);
	protobuf_number(profile, LOCATION_MAPPING, mapping);
	protobuf_number(profile, LOCATION_ADDRESS, address.value);
	for (size_t i = 0; i < count; i++) {
		size_t line = protobuf_begin(profile, LOCATION_LINE);

		protobuf_number(profile, LINE_FUNCTION, lines[i].function);
		protobuf_number(profile, LINE_NUMBER, lines[i].number);
		protobuf_end(profile, line);
	}
	protobuf_end(profile, location);
	return NULL;
}

struct error *pprof_add_location(struct pprof_tables *tables, const struct frame *frame)
{
	bool is_physical = frame == frame->physical;

	tables->locations.items[frame->id] =
		is_physical ? ++tables->location_count : INLINED_LOCATION;
	return is_physical ? put_location(tables, frame, tables->location_count) : NULL;
}

static struct error *put_mapping(struct pprof_tables *tables, const struct pprof_mapping *mapping)
{
	struct runtime_addr start = offset_to_runtime(&mapping->load, mapping->first);
	struct runtime_addr last = offset_to_runtime(&mapping->load, mapping->last);
	struct text *profile = &tables->profile;
	uint64_t file = 0, build_id = 0;

	TRY(pprof_string(tables, mapping->path, &file));
	TRY(pprof_string(tables, build_id_hex(&mapping->build_id).text, &build_id));

	size_t begun = protobuf_begin(profile, PROFILE_MAPPING);

	protobuf_number(profile, MAPPING_ID, mapping->id);
	protobuf_number(profile, MAPPING_START, start.value);
	protobuf_number(profile, MAPPING_LIMIT, last.value + (last.value < UINT64_MAX));
	protobuf_number(profile, MAPPING_OFFSET, mapping->first.value);
	protobuf_number(profile, MAPPING_FILE, file);
	protobuf_number(profile, MAPPING_BUILD_ID, build_id);
	/*
	 * With this flag clear, pprof symbolizes from the file at that path. That is safe only if a
	 * build-id lets it reject the wrong file.
	 */
	protobuf_number(profile, MAPPING_HAS_FUNCTIONS, mapping->has_names || !build_id);
	protobuf_number(profile, MAPPING_HAS_FILES, mapping->has_lines);
	protobuf_number(profile, MAPPING_HAS_LINES, mapping->has_lines);
	protobuf_number(profile, MAPPING_HAS_INLINES, mapping->has_inlines);
	protobuf_end(profile, begun);
	return NULL;
}

static size_t program_locations(const struct pprof_mapping *mapping)
{
	return mapping->may_be_program ? mapping->locations : 0;
}

/* pprof treats the first mapping as the main program, so that one is written first. */
struct error *pprof_put_mappings(struct pprof_tables *tables)
{
	struct pprof_mapping *program = NULL;

	vec_for_each(mapping, &tables->mapping_list)
		if (!program || program_locations(*mapping) > program_locations(program))
			program = *mapping;
	if (program)
		TRY(put_mapping(tables, program));
	vec_for_each(mapping, &tables->mapping_list)
		if (*mapping != program)
			TRY(put_mapping(tables, *mapping));
	return NULL;
}

void pprof_tables_free(struct pprof_tables *tables)
{
	text_free(&tables->profile);
	table_free(&tables->strings);
	vec_free(&tables->locations);
	table_free(&tables->functions);
	table_free(&tables->mappings);
	vec_free(&tables->mapping_list);
	arena_free(&tables->arena);
}
