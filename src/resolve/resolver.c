#include "resolve/resolver.h"

#include "base/cursor.h"
#include "base/limits.h"
#include "resolve/unwind.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum {
	CACHE_BITS = 15
};

/* Direct-mapped. `context` packs the space's id, the mode and the role, and is never 0. */
struct cache_entry {
	uint64_t address, context;
	const struct frame *frame;
	bool is_timeless;
};

struct resolver {
	struct frame_store *store;
	struct unwinder *unwinder;
	VEC(struct stack_entry) stack;
	size_t frames_left; /* of --max-stack */
	VEC(struct resolved_branch) branches;
	struct cache_entry cache[1 << CACHE_BITS];
};

struct error *resolver_create(struct frame_store *store, enum arch arch, struct resolver **result)
{
	struct resolver *resolver = *result = TRY_ALLOC(calloc(1, sizeof(*resolver)));

	resolver->store = store;
	return unwinder_create(arch, &resolver->unwinder);
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	if (resolver->unwinder)
		unwinder_destroy(resolver->unwinder);
	vec_free(&resolver->stack);
	vec_free(&resolver->branches);
	free(resolver);
}

/* JIT code at one address may be replaced without any change to the maps. */
static bool is_timeless(const struct object *object)
{
	return !object || object->identity.kind != OBJECT_JIT;
}

static struct error *refill(struct resolver *resolver, const struct resolved_sample *resolved,
			    enum cpu_mode mode, enum address_role role, struct cache_entry *entry)
{
	struct location location;

	entry->is_timeless = false;
	TRY(scene_locate(resolved->scene, mode, RUNTIME_ADDR(entry->address), &location));
	TRY(frame_store_locate(resolver->store, &location, resolved->sample->time, role,
			       &entry->frame));
	entry->is_timeless = is_timeless(location.object);
	return NULL;
}

/* The work of every frame of every sample. */
static inline struct error *frame_in_mode(struct resolver *resolver,
					  const struct resolved_sample *resolved,
					  enum cpu_mode mode, struct runtime_addr address,
					  enum address_role role, const struct frame **frame)
{
	uint64_t context = resolved->scene->spaces[mode].id << 5 | mode << 2 | role;
	struct cache_entry *entry =
		&resolver->cache[hash_add(context << 40, address.value) >> (64 - CACHE_BITS)];

	if (unlikely(entry->address != address.value || entry->context != context ||
		     !entry->is_timeless)) {
		*entry = (struct cache_entry){ address.value, context };
		TRY(refill(resolver, resolved, mode, role, entry));
	}
	*frame = entry->frame;
	return NULL;
}

static inline struct error *frame_at(struct resolver *resolver,
				     const struct resolved_sample *resolved, enum cpu_mode mode,
				     struct runtime_addr address, enum address_role role,
				     const struct frame **frame)
{
	struct location location;

	if (unlikely(mode == MODE_UNKNOWN)) {
		TRY(scene_locate(resolved->scene, mode, address, &location));
		mode = location.mode;
	}
	return frame_in_mode(resolver, resolved, mode, address, role, frame);
}

struct error *resolve_leaf(struct resolver *resolver, struct resolved_sample *resolved)
{
	return frame_at(resolver, resolved, resolved->mode, resolved->sample->ip, ADDRESS_EXACT,
			&resolved->leaf);
}

static inline struct error *push_frame(struct resolver *resolver, const struct frame *frame,
				       struct runtime_addr address)
{
	TRY(vec_reserve(&resolver->stack, (size_t)frame->inlined_count + 1));

	struct stack_entry *next = resolver->stack.items + resolver->stack.count;

	for (uint32_t i = 0; i < frame->inlined_count; i++)
		*next++ = (struct stack_entry){ &frame->inlined[i], address };
	*next = (struct stack_entry){ frame, address };
	resolver->stack.count += frame->inlined_count + 1;
	resolver->frames_left--;
	return NULL;
}

/* Where the thread entered the kernel from is in no map only if execve() has since removed it. */
static struct error *recall_before_exec(struct resolver *resolver,
					const struct resolved_sample *resolved,
					struct runtime_addr address, const struct frame **frame)
{
	const struct map *map = maps_find(resolved->scene->before_exec, address);

	if (!map || resolved->mode != MODE_KERNEL)
		return NULL;

	struct location location = map_locate(map, MODE_USER, address);

	return frame_store_locate(resolver->store, &location, resolved->sample->time, ADDRESS_EXACT,
				  frame);
}

/* A walk along a stack, from the inside out. */
struct walk {
	struct resolver *resolver;
	struct resolved_sample *resolved;
	enum cpu_mode mode;
	enum address_role role;
	bool has_user_frames;
};

static void enter(struct walk *walk, enum cpu_mode mode)
{
	walk->mode = mode;
	walk->role = ADDRESS_EXACT;
}

static inline struct error *step(struct walk *walk, struct runtime_addr address)
{
	const struct frame *frame;

	if (unlikely(!walk->resolver->frames_left)) {
		walk->resolved->stack_end = STACK_MAX_DEPTH;
		return NULL;
	}
	TRY(frame_at(walk->resolver, walk->resolved, walk->mode, address, walk->role, &frame));
	if (unlikely(walk->mode == MODE_UNKNOWN))
		walk->mode = frame->function->mode;
	if (unlikely(walk->mode == MODE_USER && !walk->has_user_frames)) {
		walk->has_user_frames = true;
		if (!frame_object(frame))
			TRY(recall_before_exec(walk->resolver, walk->resolved, address, &frame));
	}
	walk->role = ADDRESS_RETURN;
	return push_frame(walk->resolver, frame, address);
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

		enum cpu_mode mode = mode_after(entry, walk->resolved->mode);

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
	const struct sample *sample = walk->resolved->sample;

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
	struct resolved_sample *resolved = walk->resolved;
	struct unwound_stack unwound;

	TRY(unwinder_run(walk->resolver->unwinder, resolved->scene, resolved->sample,
			 walk->resolver->frames_left, &unwound));
	for (size_t i = 0; i < unwound.count; i++) {
		enter(walk, MODE_USER);
		TRY(step(walk, unwound.addresses[i]));
	}
	resolved->stack_end = unwound.end;
	return NULL;
}

static struct error *walk_stack(struct walk *walk)
{
	const struct sample *sample = walk->resolved->sample;
	const struct perf_event_attr *attr = &walk->resolved->record->event->attr;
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
	if (has_copy && !walk->has_user_frames && walk->resolver->frames_left &&
	    !mode_is_guest(walk->resolved->mode))
		return walk_copied_stack(walk);
	return NULL;
}

static struct error *resolve_stack(struct resolver *resolver, struct resolved_sample *resolved)
{
	unsigned max_stack = resolver->store->options->max_stack;
	struct walk walk = { resolver, resolved, MODE_UNKNOWN, ADDRESS_EXACT };

	resolver->stack.count = 0;
	resolver->frames_left = max_stack ? MIN(max_stack, LIMIT_STACK_DEPTH) : LIMIT_STACK_DEPTH;
	TRY(walk_stack(&walk));
	/* The kernel walks no stack for a guest, but the sample still says where it was. */
	if (!resolver->stack.count)
		TRY(push_frame(resolver, resolved->leaf, resolved->sample->ip));
	resolved->stack = resolver->stack.items;
	resolved->depth = resolver->stack.count;
	return NULL;
}

static struct error *resolve_branches(struct resolver *resolver, struct resolved_sample *resolved)
{
	TRY(vec_resize(&resolver->branches, resolved->sample->branch_count));
	for (size_t i = 0; i < resolver->branches.count; i++) {
		struct resolved_branch *branch = &resolver->branches.items[i];

		branch->recorded = sample_branch(resolved->sample, i);
		TRY(frame_at(resolver, resolved, MODE_UNKNOWN, branch->recorded.from, ADDRESS_EXACT,
			     &branch->from));
		TRY(frame_at(resolver, resolved, MODE_UNKNOWN, branch->recorded.to, ADDRESS_EXACT,
			     &branch->to));
	}
	resolved->branches = resolver->branches.items;
	resolved->branch_count = resolver->branches.count;
	return NULL;
}

/* The kernel touches user memory too, so the sample's mode says only which side to look on. */
static struct error *resolve_data(struct resolver *resolver, struct resolved_sample *resolved)
{
	struct runtime_addr address = resolved->sample->addr;
	enum cpu_mode mode = resolved->mode;

	if (mode == MODE_KERNEL && maps_find(resolved->scene->spaces[MODE_USER].maps, address))
		mode = MODE_USER;
	return frame_at(resolver, resolved, mode, address, ADDRESS_DATA, &resolved->data);
}

struct error *resolve_rest(struct resolver *resolver, struct resolved_sample *resolved)
{
	const struct resolve_options *options = resolver->store->options;
	uint64_t fields = resolved->record->event->attr.sample_type;

	if (options->stacks && (fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)))
		TRY(resolve_stack(resolver, resolved));
	if (options->branches)
		TRY(resolve_branches(resolver, resolved));
	if (options->data_address && (fields & PERF_SAMPLE_ADDR))
		TRY(resolve_data(resolver, resolved));
	return NULL;
}
