#include "resolve/walker.h"

#include "base/cursor.h"
#include "base/limits.h"
#include "recording/format.h"

struct error *walker_init(struct walker *walker, const struct frame_store *store, enum arch arch)
{
	unsigned max_stack = store->options->max_stack;

	walker->store = store;
	walker->merges_unmapped = store->options->merges_unmapped;
	walker->max_stack = max_stack ? MIN(max_stack, LIMIT_STACK_DEPTH) : LIMIT_STACK_DEPTH;
	return unwinder_create(arch, &walker->unwinder);
}

void walker_free(struct walker *walker)
{
	if (walker->unwinder)
		unwinder_destroy(walker->unwinder);
	vec_free(&walker->entries);
	vec_free(&walker->lookups);
}

/* A walk along a stack, from the inside out. */
struct walk {
	struct walker *walker;
	const struct scene *scene;
	const struct sample *sample;
	const struct event *event;
	enum cpu_mode sample_mode;

	enum cpu_mode mode;
	enum address_role role;
	size_t frames_left;
	bool has_user_frames, begins_at_ip;
	enum stack_end end;
};

static ALWAYS_INLINE struct error *locate(struct walker *walker, const struct scene *scene,
					  enum cpu_mode mode, struct runtime_addr address,
					  struct location *location)
{
	if (unlikely(mode == MODE_UNKNOWN))
		return scene_locate(scene, mode, address, location);

	const struct space *space = &scene->spaces[mode];
	struct recent_map *recent =
		&walker->recent_maps[hash_add(space->id << 44, address.value >> 18) >>
				     (64 - RECENT_MAP_BITS)];

	if (unlikely(recent->space_id != space->id ||
		     !mapping_has_address(&recent->map.mapping, address))) {
		recent->space_id = space->id;
		TRY(space_map_at(space, address, &recent->map));
	}
	*location = (struct location){ recent->map.object,
				       runtime_to_offset(&recent->map.mapping, address), mode };
	return NULL;
}

static ALWAYS_INLINE uint64_t context_of(const struct scene *scene, enum cpu_mode mode,
					 enum address_role role)
{
	return scene->spaces[mode].id << 5 | mode << 2 | role;
}

static ALWAYS_INLINE struct recent_frame *
recent_frame_for(struct walker *walker, struct runtime_addr address, uint64_t context)
{
	return &walker->recent_frames[hash_add(context << 40, address.value) >>
				      (64 - RECENT_FRAME_BITS)];
}

void walker_answer(struct walker *walker, const struct lookup *lookup, const struct frame *frame)
{
	struct stack_entry *entry = &walker->entries.items[lookup->entry];

	entry->frame = frame;
	if (lookup->context)
		*recent_frame_for(walker, entry->address, lookup->context) =
			(struct recent_frame){ entry->address, lookup->context, frame };
}

/* Adds the address's entry, which has no frame unless that is a recent one. */
static ALWAYS_INLINE struct error *add_entry(struct walker *walker, struct runtime_addr address,
					     uint64_t context, bool *is_known)
{
	const struct recent_frame *recent = recent_frame_for(walker, address, context);

	*is_known = recent->address.value == address.value && recent->context == context;
	return vec_push(&walker->entries, (struct stack_entry){ recent->frame, address });
}

/*
 * Whether the space of this mode alone decides the answer. With no mode every space has a say, and
 * an unmapped user ip may belong to the program before an exec.
 */
static ALWAYS_INLINE bool is_settled(enum cpu_mode mode, enum address_role role,
				     const struct location *location)
{
	return mode != MODE_UNKNOWN &&
	       (location->object || mode != MODE_USER || role != ADDRESS_EXACT);
}

/* For the last entry. */
static ALWAYS_INLINE struct error *add_lookup(struct walker *walker,
					      const struct location *location, uint64_t time,
					      enum address_role role, uint64_t context)
{
	const struct object *object = location->object;

	TRY(vec_reserve(&walker->lookups, 1));

	struct lookup *lookup = &walker->lookups.items[walker->lookups.count++];

	lookup->entry = walker->entries.count - 1;
	lookup->context = object && object->identity.kind == OBJECT_JIT ? 0 : context;
	TRY(frame_key_at(location, time, role, &lookup->key));
	if (walker->merges_unmapped && !object)
		lookup->key.place.offset = FILE_OFFSET(0);
	lookup->probe = frame_store_probe(walker->store, &lookup->key);
	return NULL;
}

struct error *walker_add(struct walker *walker, const struct resolved_sample *resolved,
			 enum cpu_mode mode, struct runtime_addr address, enum address_role role)
{
	uint64_t context = context_of(resolved->scene, mode, role);
	struct location location;
	bool is_known;

	TRY(add_entry(walker, address, context, &is_known));
	if (is_known)
		return NULL;
	TRY(locate(walker, resolved->scene, mode, address, &location));
	return add_lookup(walker, &location, resolved->sample->time, role,
			  is_settled(mode, role, &location) ? context : 0);
}

static void enter(struct walk *walk, enum cpu_mode mode)
{
	walk->mode = mode;
	walk->role = ADDRESS_EXACT;
}

/* Where the thread entered the kernel from is in no map only if execve() has since removed it. */
static void recall_before_exec(const struct walk *walk, struct runtime_addr address,
			       struct location *location)
{
	const struct map *map = maps_find(walk->scene->before_exec, address);

	if (map && walk->sample_mode == MODE_KERNEL)
		*location = map_locate(map, MODE_USER, address);
}

static ALWAYS_INLINE struct error *look_up_step(struct walk *walk, struct runtime_addr address,
						uint64_t context)
{
	struct location location;

	TRY(locate(walk->walker, walk->scene, walk->mode, address, &location));
	if (!is_settled(walk->mode, walk->role, &location))
		context = 0;
	if (unlikely(!location.object && walk->mode == MODE_USER && !walk->has_user_frames))
		recall_before_exec(walk, address, &location);
	walk->mode = location.mode;
	return add_lookup(walk->walker, &location, walk->sample->time, walk->role, context);
}

/* The work of every frame of every sample. */
static ALWAYS_INLINE struct error *step(struct walk *walk, struct runtime_addr address)
{
	uint64_t context = context_of(walk->scene, walk->mode, walk->role);
	bool is_known;

	if (unlikely(!walk->frames_left)) {
		walk->end = STACK_MAX_DEPTH;
		return NULL;
	}
	TRY(add_entry(walk->walker, address, context, &is_known));
	if (!is_known)
		TRY(look_up_step(walk, address, context));
	walk->begins_at_ip |= (walk->frames_left == walk->walker->max_stack) &
			      (address.value == walk->sample->ip.value) &
			      (walk->mode == walk->sample_mode);
	walk->has_user_frames |= walk->mode == MODE_USER;
	walk->role = ADDRESS_RETURN;
	walk->frames_left--;
	return NULL;
}

/* MODE_UNKNOWN if it is no marker that we know. */
static enum cpu_mode mode_after(uint64_t marker, enum cpu_mode sample_mode)
{
	switch (marker) {
	case PERF_CONTEXT_HV:
		return MODE_HYPERVISOR;
	case PERF_CONTEXT_KERNEL:
		return MODE_KERNEL;
	case PERF_CONTEXT_USER:
	case CONTEXT_USER_DEFERRED:
		return MODE_USER;
	case PERF_CONTEXT_GUEST:
		return mode_is_guest(sample_mode) ? sample_mode : MODE_GUEST_KERNEL;
	case PERF_CONTEXT_GUEST_KERNEL:
		return MODE_GUEST_KERNEL;
	case PERF_CONTEXT_GUEST_USER:
		return MODE_GUEST_USER;
	default:
		return MODE_UNKNOWN;
	}
}

static struct error *walk_chain(struct walk *walk, const void *chain, size_t length,
				bool skips_user)
{
	for (size_t i = 0; i < length; i++) {
		uint64_t entry = load_u64(chain, i);

		if (likely(entry < PERF_CONTEXT_MAX)) {
			TRY(step(walk, RUNTIME_ADDR(entry)));
			continue;
		}

		enum cpu_mode mode = mode_after(entry, walk->sample_mode);

		/* What follows a deferral is a cookie, and what follows garbage is garbage. */
		if (mode == MODE_UNKNOWN || entry == CONTEXT_USER_DEFERRED ||
		    (mode == MODE_USER && skips_user))
			break;
		enter(walk, mode);
	}
	return NULL;
}

/* The CPU kept the calls that have not returned. As in perf, the last one's target comes first. */
static struct error *walk_branch_stack(struct walk *walk)
{
	const struct sample *sample = walk->sample;

	enter(walk, MODE_USER);
	TRY(step(walk, sample_branch(sample, 0).to));
	for (size_t i = 0; i < sample->branch_count; i++) {
		walk->role = ADDRESS_EXACT;
		TRY(step(walk, sample_branch(sample, i).from));
	}
	return NULL;
}

static struct error *walk_copied_stack(struct walk *walk)
{
	struct unwound_stack unwound;

	TRY(unwinder_run(walk->walker->unwinder, walk->scene, walk->sample, walk->frames_left,
			 &unwound));
	for (size_t i = 0; i < unwound.count; i++) {
		enter(walk, MODE_USER);
		TRY(step(walk, unwound.addresses[i]));
	}
	walk->end = unwound.end;
	return NULL;
}

static struct error *walk_stack(struct walk *walk)
{
	const struct sample *sample = walk->sample;
	const struct perf_event_attr *attr = &walk->event->attr;
	bool has_branch_stack =
		sample->branch_count && (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
	bool has_copy = sample->user_registers.abi && (attr->sample_type & PERF_SAMPLE_STACK_USER);

	TRY(walk_chain(walk, sample->chain, sample->chain_length, has_branch_stack));
	if (sample->deferred_chain_length) {
		enter(walk, MODE_USER);
		TRY(walk_chain(walk, sample->deferred_chain, sample->deferred_chain_length, false));
	}
	if (has_branch_stack)
		return walk_branch_stack(walk);
	/* A guest's sample carries the registers of the host thread that runs it. */
	if (has_copy && !walk->has_user_frames && walk->frames_left &&
	    !mode_is_guest(walk->sample_mode))
		return walk_copied_stack(walk);
	return NULL;
}

struct error *walker_add_stack(struct walker *walker, struct resolved_sample *resolved,
			       bool *begins_at_ip)
{
	struct walk walk = {
		.walker = walker,
		.scene = resolved->scene,
		.sample = resolved->sample,
		.event = resolved->record->event,
		.sample_mode = resolved->mode,
		.frames_left = walker->max_stack,
	};

	TRY(walk_stack(&walk));
	resolved->stack_end = walk.end;
	*begins_at_ip = walk.begins_at_ip;
	return NULL;
}
