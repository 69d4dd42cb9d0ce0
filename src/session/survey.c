#include "session/survey.h"

#include "disasm/encoding.h"
#include "object/identity_search.h"
#include "object/user/moved_text.h"
#include "recording/sample.h"
#include "recording/traits.h"

enum {
	/*
	 * Enough ips, and enough return addresses. Far fewer expose a build that differs
	 * throughout.
	 */
	ENOUGH_ADDRESSES = 512,
	/* The start of a recording ends with whichever of these comes first. */
	FIRST_SAMPLES = 32768,
	FIRST_BYTES = 8 * MIB,
	/* A call chain costs many times what its sample does, so later ones are only sampled. */
	CHAIN_STRIDE = 32,
	/* Deeper in a kernel's chain may lie an interrupt, whose address follows no call. */
	KERNEL_CALLERS = 3,
};

/* What is gathered for one object. */
struct surveyed_object {
	struct identity identity; /* see comparable() */
	int32_t guest_pid;
	struct sampled_addresses addresses; /* in the order found */
	size_t first_count;		    /* of those in the first samples */
	size_t counts[2];		    /* by `is_return_address` */
	struct table seen;
	struct survey_position began;
	bool is_complete;
};

struct survey {
	struct catalog *catalog;
	struct machine *machine;
	const struct survey_position *window;
	bool has_user_returns; /* the callers in user call chains are return addresses */
	struct survey_position position;
	uint64_t last_time, sample_bytes;

	VEC(struct surveyed_object *)
	objects; /* by index in the survey's catalog; NULL if not surveyed */
	struct table by_identity;
	VEC(struct surveyed_object *) windows;
	size_t windows_closed;
	const struct surveyed_object *newest_moved; /* a move maps the memory more than once */
	struct arena arena;
};

struct error *survey_create(const struct search_options *options, const struct recording_info *info,
			    const struct survey_position *window, struct survey **result)
{
	struct survey *survey = *result = TRY_ALLOC(calloc(1, sizeof(*survey)));

	survey->window = window;
	survey->has_user_returns = !recording_was_unwound_by_perf(info);
	TRY(catalog_create(options, NULL, NULL, &survey->catalog));
	survey->catalog->systems.items[0]->has_root = false;
	return machine_create(survey->catalog, info, &survey->machine);
}

void survey_destroy(struct survey *survey)
{
	if (!survey)
		return;
	vec_for_each(surveyed, &survey->objects) {
		if (*surveyed) {
			vec_free(&(*surveyed)->addresses.list);
			table_free(&(*surveyed)->seen);
		}
	}
	vec_free(&survey->objects);
	vec_free(&survey->windows);
	table_free(&survey->by_identity);
	arena_free(&survey->arena);
	machine_destroy(survey->machine);
	catalog_destroy(survey->catalog);
	free(survey);
}

/* A pipe may list a build-id after the survey has seen its map, and before the session has. */
static struct identity comparable(const struct object *object)
{
	struct identity identity = object->identity;

	if (identity.build_id_is_listed)
		identity.build_id = (struct build_id){ 0 };
	return identity;
}

/* If there is none, `key` is where it belongs. */
static struct surveyed_object *search_surveyed(const struct survey *survey,
					       const struct object *object, uint64_t *key)
{
	struct identity identity = comparable(object);
	int32_t guest_pid = object->system->guest_pid;
	struct identity_search search =
		identity_search(&survey->by_identity, &identity, guest_pid, 0);
	struct surveyed_object *surveyed;

	while ((surveyed = identity_search_next(&search)))
		if (surveyed->guest_pid == guest_pid &&
		    identity_equal(&surveyed->identity, &identity))
			break;
	*key = search.key;
	return surveyed;
}

static struct surveyed_object *find_surveyed(const struct survey *survey,
					     const struct object *object)
{
	uint64_t key;

	return search_surveyed(survey, object, &key);
}

static bool is_surveyed(const struct survey *survey, const struct object *object)
{
	const struct identity *identity = &object->identity;
	bool has_file = identity->kind == OBJECT_FILE || identity->kind == OBJECT_VDSO ||
			identity->kind == OBJECT_KERNEL || identity->kind == OBJECT_MODULE;

	if (object->moved)
		return !object->moved->was_compared;
	return has_file && !(survey->window && identity->build_id.size);
}

static struct error *find_or_add_surveyed(struct survey *survey, const struct object *object,
					  struct surveyed_object **result)
{
	uint64_t key;

	if ((*result = search_surveyed(survey, object, &key)))
		return NULL;

	struct surveyed_object *surveyed = *result =
		TRY_ALLOC(arena_new(&survey->arena, struct surveyed_object));

	surveyed->identity = comparable(object);
	surveyed->guest_pid = object->system->guest_pid;
	surveyed->began = survey->position;
	if (object->moved)
		survey->newest_moved = surveyed;
	if (survey->window)
		TRY(vec_push(&survey->windows, surveyed));
	return table_add(&survey->by_identity, key, surveyed);
}

static struct error *take_new_objects(struct survey *survey)
{
	while (unlikely(survey->objects.count < survey->catalog->objects.count)) {
		const struct object *object = survey->catalog->objects.items[survey->objects.count];
		struct surveyed_object *surveyed = NULL;

		if (is_surveyed(survey, object))
			TRY(find_or_add_surveyed(survey, object, &surveyed));
		TRY(vec_push(&survey->objects, surveyed));
	}
	return NULL;
}

/*
 * Returns the mapping of the code at `address` and sets `object`, or returns NULL if no code is
 * there.
 */
static const struct mapping *code_at(const struct address_space *space, struct runtime_addr address,
				     const struct object **object)
{
	const struct map *map = maps_find(space->maps, address);

	*object = map ? map->object : space->kernel;
	if (map && map->is_code && map->moved && map->object->jit) {
		*object = map->moved;
		return &map->moved->identity.mapping;
	}
	if (map)
		return map->is_code ? &map->mapping : NULL;
	return *object && mapping_has_address(&(*object)->identity.mapping, address)
		       ? &(*object)->identity.mapping
		       : NULL;
}

static bool is_at_start(const struct survey *survey)
{
	return survey->position.samples <= FIRST_SAMPLES && survey->sample_bytes <= FIRST_BYTES;
}

static struct error *note(struct survey *survey, const struct address_space *space,
			  struct runtime_addr address, bool is_return_address)
{
	const struct object *object;
	const struct mapping *mapping = code_at(space, address, &object);
	struct surveyed_object *surveyed = mapping ? survey->objects.items[object->index] : NULL;

	if (!surveyed || surveyed->is_complete ||
	    surveyed->counts[is_return_address] == ENOUGH_ADDRESSES)
		return NULL;

	struct file_offset offset = runtime_to_offset(mapping, address);
	uint64_t key = offset.value << 1 | is_return_address;

	if (table_get(&surveyed->seen, key))
		return NULL;
	TRY(table_add(&surveyed->seen, key, surveyed));
	TRY(vec_push(&surveyed->addresses.list,
		     (struct sampled_address){ offset, is_return_address }));
	surveyed->counts[is_return_address]++;
	surveyed->is_complete = surveyed->counts[false] == ENOUGH_ADDRESSES;
	surveyed->first_count += is_at_start(survey);
	return NULL;
}

/*
 * Notes the callers in one mode's part of a call chain, whose first address is no caller's. Where
 * code keeps no frame pointer the kernel follows junk, so a caller counts only if it leads on to
 * more code. arm64 programs keep their frame pointers, so there the last caller counts too.
 */
static struct error *note_callers(struct survey *survey, const struct thread_context *context,
				  enum cpu_mode mode, const void *chain, size_t length)
{
	const struct address_space *space = &context->spaces[mode];
	const struct object *object;
	size_t in_code = 0;

	if (mode == MODE_KERNEL)
		length = MIN(length, (size_t)KERNEL_CALLERS + 1);
	while (in_code < length && code_at(space, RUNTIME_ADDR(load_u64(chain, in_code)), &object))
		in_code++;
	if (in_code && mode == MODE_USER && survey->catalog->systems.items[0]->arch != ARCH_ARM64)
		in_code--;
	for (size_t i = 1; i < in_code; i++)
		TRY(note(survey, space, RUNTIME_ADDR(load_u64(chain, i)), true));
	return NULL;
}

static struct error *note_stack(struct survey *survey, const struct thread_context *context,
				const struct sample *sample)
{
	uint64_t link;

	for (size_t i = 0; i < sample->chain_length; i++) {
		uint64_t marker = load_u64(sample->chain, i);

		if (marker == PERF_CONTEXT_KERNEL ||
		    (marker == PERF_CONTEXT_USER && survey->has_user_returns))
			TRY(note_callers(survey, context,
					 marker == PERF_CONTEXT_USER ? MODE_USER : MODE_KERNEL,
					 (const uint8_t *)sample->chain + (i + 1) * sizeof(marker),
					 sample->chain_length - i - 1));
	}
	TRY(note_callers(survey, context, MODE_USER, sample->deferred_chain,
			 sample->deferred_chain_length));
	/* With --call-graph dwarf, only the link register gives a caller without a file. */
	if (survey->catalog->systems.items[0]->arch == ARCH_ARM64 &&
	    sample_register(&sample->user_registers, ARM64_LINK_REGISTER, &link))
		return note(survey, &context->spaces[MODE_USER], RUNTIME_ADDR(link), true);
	return NULL;
}

static struct error *add_sample(struct survey *survey, const struct record *record)
{
	struct thread_context *context =
		recent_context_of(machine_recent_contexts(survey->machine), record);
	enum cpu_mode mode = cpu_mode_of(record->misc);
	uint64_t number = ++survey->position.samples;
	struct sample sample;

	if (!context) {
		TRY(machine_context_of_sample(survey->machine, record, &context));
		TRY(take_new_objects(survey));
	}
	if ((survey->window && survey->windows_closed == survey->windows.count) ||
	    !sample_decode(record, &sample))
		return NULL;
	/* A kprobe gives the address after its breakpoint's one byte. */
	if (record->event->attr.type != PERF_TYPE_TRACEPOINT || !mode_is_kernel(mode))
		TRY(note(survey, &context->spaces[mode], sample.ip, false));
	if (survey->window || number <= FIRST_SAMPLES / 4 || number % CHAIN_STRIDE == 0)
		return note_stack(survey, context, &sample);
	return NULL;
}

static void close_windows(struct survey *survey)
{
	const struct survey_position *now = &survey->position, *window = survey->window;

	for (; survey->windows_closed < survey->windows.count; survey->windows_closed++) {
		struct surveyed_object *surveyed = survey->windows.items[survey->windows_closed];

		/* Moved text has no other evidence, so its time counts from its first sample. */
		if (surveyed == survey->newest_moved && !surveyed->seen.count)
			surveyed->began.time = now->time;
		if (now->samples - surveyed->began.samples < window->samples &&
		    now->bytes - surveyed->began.bytes < window->bytes &&
		    now->time - surveyed->began.time < window->time)
			break;
		surveyed->is_complete = true;
	}
}

struct error *survey_add(struct survey *survey, const struct record *record)
{
	survey->position.bytes += record->size;
	if (record->time > survey->last_time) {
		survey->position.time += survey->last_time ? record->time - survey->last_time : 0;
		survey->last_time = record->time;
	}
	if (record->type == RECORD_SAMPLE) {
		survey->sample_bytes += record->size;
		TRY(add_sample(survey, record));
	} else {
		TRY(machine_apply(survey->machine, record));
		TRY(take_new_objects(survey));
	}
	close_windows(survey);
	return NULL;
}

bool survey_is_complete(const struct survey *survey, const struct object *object,
			enum sample_scope scope)
{
	const struct surveyed_object *surveyed = find_surveyed(survey, object);

	return (surveyed && surveyed->is_complete) ||
	       (scope == SAMPLES_FIRST && !is_at_start(survey));
}

struct error *survey_list(const struct survey *survey, const struct object *object,
			  enum sample_scope scope, struct sampled_addresses *addresses)
{
	const struct surveyed_object *surveyed = find_surveyed(survey, object);

	if (!surveyed)
		return NULL;

	size_t count =
		scope == SAMPLES_FIRST ? surveyed->first_count : surveyed->addresses.list.count;

	for (size_t i = 0; i < count; i++)
		TRY(vec_push(&addresses->list, surveyed->addresses.list.items[i]));
	return NULL;
}

size_t survey_windows_opened(const struct survey *survey)
{
	return survey->windows.count;
}

size_t survey_windows_closed(const struct survey *survey)
{
	return survey->windows_closed;
}
