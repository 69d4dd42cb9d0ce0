#include "profile/frame_copier.h"

#include "base/intern.h"
#include "resolve/build.h"

struct object_copy {
	struct object object;
	struct build_name build;
};

struct error *frame_copier_begin(struct frame_copier *copier, const struct profile *profile)
{
	copier->function_copies.count = copier->frame_copies.count = 0;
	table_free(&copier->object_copies);
	TRY(vec_resize(&copier->function_copies, profile->function_count));
	return vec_resize(&copier->frame_copies, profile->frames.list.count);
}

struct error *frame_copier_string(struct frame_copier *copier, const char *string,
				  const char **copy)
{
	*copy = NULL;
	return string ? intern_string(&copier->known_strings, &copier->arena, string, copy) : NULL;
}

static struct error *add_object(struct frame_copier *copier, struct object *original,
				struct object_copy **added)
{
	struct object_copy *copy = TRY_ALLOC(arena_new(&copier->arena, struct object_copy));

	copy->build = object_build_name(original);
	*added = copy;
	TRY(frame_copier_string(copier, original->name, &copy->object.name));
	TRY(frame_copier_string(copier, original->short_name, &copy->object.short_name));
	return object_copy_identity(original, &copier->arena, &copy->object.identity);
}

/* A kernel's offsets are runtime addresses, so each boot needs a copy of its own. */
static bool is_other_boot(const struct identity *a, const struct identity *b)
{
	return a->kind == OBJECT_KERNEL && (a->mapping.start.value != b->mapping.start.value ||
					    kernel_build_key(a) != kernel_build_key(b));
}

static struct error *intern_object(struct frame_copier *copier, struct object *object,
				   struct object_copy **copy)
{
	struct build_name build = object_build_name(object);
	uint64_t hash = hash_add(hash_string(object->name), hash_string(build.text));

	if (object->identity.kind == OBJECT_KERNEL)
		hash = hash_add(hash, object->identity.mapping.start.value);
	table_for_each_match(*copy, &copier->known_objects, hash) {
		const struct object *known = &(*copy)->object;

		if (known->identity.kind == object->identity.kind &&
		    !is_other_boot(&known->identity, &object->identity) &&
		    streq(known->name, object->name) &&
		    streq(known->short_name, object->short_name) &&
		    streq((*copy)->build.text, build.text))
			return NULL;
	}
	TRY(add_object(copier, object, copy));
	return table_add(&copier->known_objects, hash, *copy);
}

static struct error *copy_object(struct frame_copier *copier, struct object *object,
				 struct object **copy)
{
	struct object_copy *known;

	*copy = table_get(&copier->object_copies, (uintptr_t)object);
	if (*copy || !object)
		return NULL;
	TRY(intern_object(copier, object, &known));
	*copy = &known->object;
	return table_add(&copier->object_copies, (uintptr_t)object, *copy);
}

/* Compares copies, whose strings and objects are interned and so can be compared as pointers. */
static bool functions_equal(const struct function *a, const struct function *b)
{
	const struct symbol *x = &a->symbol, *y = &b->symbol;

	return a->name == b->name && a->object == b->object && a->mode == b->mode &&
	       a->is_named == b->is_named && a->is_inlined == b->is_inlined &&
	       a->is_lifted == b->is_lifted && x->name == y->name &&
	       x->offset.value == y->offset.value && x->size == y->size && x->version == y->version;
}

static struct error *intern_function(struct frame_copier *copier, struct function wanted,
				     const struct function **copy)
{
	uint64_t hash =
		hash_pointer(hash_pointer(wanted.symbol.offset.value, wanted.name), wanted.object);

	hash = hash_add(hash, wanted.symbol.version);
	table_for_each_match(*copy, &copier->known_functions, hash)
		if (functions_equal(*copy, &wanted))
			return NULL;
	wanted.id = (uint32_t)copier->functions.count;
	*copy = TRY_ALLOC(arena_copy(&copier->arena, &wanted, sizeof(wanted)));
	TRY(vec_push(&copier->functions, *copy));
	return table_add(&copier->known_functions, hash, *copy);
}

static struct error *copy_function(struct frame_copier *copier, const struct function *function)
{
	struct function wanted = *function;
	const struct function **copy = &copier->function_copies.items[function->id];

	if (*copy)
		return NULL;
	TRY(frame_copier_string(copier, function->name, &wanted.name));
	TRY(frame_copier_string(copier, function->symbol.name, &wanted.symbol.name));
	TRY(copy_object(copier, function->object, &wanted.object));
	return intern_function(copier, wanted, copy);
}

static bool has_same_source(const struct frame_copier *copier, const struct frame *copy,
			    const struct frame *frame)
{
	return copy->function == copier->function_copies.items[frame->function->id] &&
	       copy->line == frame->line &&
	       (copy->file && frame->file ? streq(copy->file, frame->file)
					  : copy->file == frame->file);
}

static bool is_copy_of(const struct frame_copier *copier, const struct frame *copy,
		       const struct frame *frame)
{
	bool is_equal =
		copy->place.offset.value == frame->place.offset.value &&
		copy->place.version == frame->place.version &&
		copy->link.value == frame->link.value && copy->has_link == frame->has_link &&
		copy->function_offset == frame->function_offset &&
		copy->is_return_address == frame->is_return_address &&
		copy->inlined_count == frame->inlined_count && has_same_source(copier, copy, frame);

	for (size_t i = 0; is_equal && i < frame->inlined_count; i++)
		is_equal = has_same_source(copier, &copy->inlined[i], &frame->inlined[i]);
	return is_equal;
}

/* Copies a physical frame and its inlined frames into one array, with the physical one last. */
static struct error *add_frames(struct frame_copier *copier, const struct frame *physical,
				const struct frame **added)
{
	size_t count = physical->inlined_count;
	struct frame *frames = TRY_ALLOC(arena_array(&copier->arena, count + 1, sizeof(*frames)));

	if (count >= UINT32_MAX - copier->frames.list.count)
		return error_new(ERROR_LIMIT, "too many distinct addresses");
	for (size_t i = 0; i <= count; i++) {
		const struct frame *frame = i < count ? &physical->inlined[i] : physical;

		frames[i] = *frame;
		frames[i].id = (uint32_t)copier->frames.list.count;
		TRY(vec_push(&copier->frames.list, &frames[i]));
		frames[i].function = copier->function_copies.items[frame->function->id];
		frames[i].physical = &frames[count];
		frames[i].inlined = frame->inlined_count ? frames : NULL;
		TRY(frame_copier_string(copier, frame->file, &frames[i].file));
	}
	*added = &frames[count];
	return NULL;
}

static struct error *copy_physical(struct frame_copier *copier, const struct frame *frame,
				   const struct frame **copy)
{
	TRY(copy_function(copier, frame->function));
	for (size_t i = frame->inlined_count; i-- > 0;)
		TRY(copy_function(copier, frame->inlined[i].function));

	uint64_t hash = hash_pointer(frame->place.offset.value + frame->is_return_address,
				     copier->function_copies.items[frame->function->id]);

	table_for_each_match(*copy, &copier->known_frames, hash)
		if (is_copy_of(copier, *copy, frame))
			return NULL;
	TRY(add_frames(copier, frame, copy));
	return table_add(&copier->known_frames, hash, *copy);
}

struct error *frame_copier_frame(struct frame_copier *copier, const struct frame *frame,
				 const struct frame **copy)
{
	*copy = NULL;
	if (!frame)
		return NULL;

	const struct frame *physical = frame->physical;
	const struct frame **known = &copier->frame_copies.items[physical->id];

	if (!*known)
		TRY(copy_physical(copier, physical, known));
	*copy = frame == physical ? *known : &(*known)->inlined[frame - physical->inlined];
	return NULL;
}

void frame_copier_free(struct frame_copier *copier)
{
	vec_free(&copier->functions);
	vec_free(&copier->frames);
	table_free(&copier->known_strings);
	table_free(&copier->known_objects);
	table_free(&copier->known_functions);
	table_free(&copier->known_frames);
	arena_free(&copier->arena);
	vec_free(&copier->function_copies);
	vec_free(&copier->frame_copies);
	table_free(&copier->object_copies);
}
