#include "resolve/walker.h"

#include "base/cursor.h"
#include "base/limits.h"
#include "recording/format.h"

enum {
	/* Addresses that differ only in these low bits share a slot among the recent maps. */
	NEIGHBOURHOOD_BITS = 18,
};

/*
 * A map key is all that decides an address's map and frame set, in one word. From the top it holds
 * the id of an address space, a CPU mode, NEEDS_CARE and an address role. It is never 0.
 */
enum {
	/* Set only in a recent map's key, so that locate_quickly() misses versions and strays. */
	NEEDS_CARE = 1 << 2,
	MODE_SHIFT = 3,
	SPACE_SHIFT = 6,
};

struct error *walker_init(struct walker *walker, struct frame_store *store, enum arch arch)
{
	/* A stack filter sees whole stacks, and the resolver then cuts them. */
	unsigned max_stack = store->filter ? 0 : store->options->max_stack;

	walker->store = store;
	if (store->options->stacks || store->filter)
		walker->max_stack =
			max_stack ? MIN(max_stack, LIMIT_STACK_DEPTH) : LIMIT_STACK_DEPTH;
	/* PowerPC's chains hold stale registers among the callers, so junk there ends nothing. */
	if (walker->max_stack && store->options->broken_chains != BROKEN_CHAINS_IGNORED &&
	    arch != ARCH_POWERPC64 && arch != ARCH_POWERPC)
		TRY(chain_checker_create(&walker->checker));
	return unwinder_create(arch, &walker->unwinder);
}

void walker_free(struct walker *walker)
{
	if (walker->unwinder)
		unwinder_destroy(walker->unwinder);
	chain_checker_destroy(walker->checker);
}

static ALWAYS_INLINE uint64_t map_key_of(const struct thread_context *context, enum cpu_mode mode,
					 enum address_role role)
{
	return context->spaces[mode].id << SPACE_SHIFT | mode << MODE_SHIFT | role;
}

static ALWAYS_INLINE struct recent_map *recent_map_for(struct walker *walker, uint64_t key,
						       struct runtime_addr address)
{
	size_t slot = hash_spread((key << 16) + (address.value >> NEIGHBOURHOOD_BITS));

	return &walker->recent_maps[slot % RECENT_MAPS];
}

static struct error *remember_map(struct walker *walker, const struct thread_context *context,
				  enum cpu_mode mode, enum address_role role,
				  struct runtime_addr address, struct recent_map *recent)
{
	struct mapped_address location;
	struct map map;

	recent->key = 0;
	recent->is_stray = false;
	if (mode != MODE_UNKNOWN) {
		TRY(space_map_at(&context->spaces[mode], address, &map));
		TRY(frame_store_set(walker->store, map.object, mode, role, &recent->set));
		recent->mapping = map.mapping;
		recent->is_stray = walker->checker && mode == MODE_USER && role == ADDRESS_RETURN &&
				   !map.is_code;
		recent->key = map_key_of(context, mode, role) |
			      (recent->set->has_versions || recent->is_stray ? NEEDS_CARE : 0);
		return NULL;
	}
	/* An address with no mode is tried in every space, so the answer is not cached. */
	TRY(thread_context_locate(context, mode, address, &location));
	recent->mapping = (struct mapping){ address, location.offset };
	return frame_store_set(walker->store, location.object, location.mode, role, &recent->set);
}

struct error *walker_locate(struct walker *walker, const struct resolved_sample *resolved,
			    enum cpu_mode mode, enum address_role role, struct runtime_addr address,
			    struct stack_entry *entry)
{
	uint64_t key = map_key_of(resolved->context, mode, role);
	struct recent_map *recent = recent_map_for(walker, key, address);

	if ((recent->key & ~(uint64_t)NEEDS_CARE) != key ||
	    !mapping_has_address(&recent->mapping, address))
		TRY(remember_map(walker, resolved->context, mode, role, address, recent));
	entry->set = recent->set;
	entry->address = address;
	return frame_set_place(recent->set, runtime_to_offset(&recent->mapping, address),
			       resolved->sample->time, &entry->place);
}

/* The fast path of walker_locate(), which runs for every frame of every sample. */
static ALWAYS_INLINE bool locate_quickly(struct walker *walker, uint64_t key,
					 struct runtime_addr address, struct stack_entry *entry)
{
	const struct recent_map *recent = recent_map_for(walker, key, address);

	if (unlikely(recent->key != key || !mapping_has_address(&recent->mapping, address)))
		return false;

	struct frame_set *set = recent->set;
	struct place place = { runtime_to_offset(&recent->mapping, address) };

	frame_set_prefetch(set, place);
	entry->set = set;
	entry->address = address;
	entry->place = place;
	return true;
}

/* A walk along a stack, from the inside out. */
struct stack_walk {
	struct walker *walker;
	struct resolved_sample *resolved;
	struct stack_entry *next, *limit;
	struct stack_entry *first_of_user; /* NULL until the walk comes to user space */
	struct stack_entry *first_stray;   /* NULL until a user caller is no code */
	enum cpu_mode mode;
	uint64_t key; /* of the next address */
};

static ALWAYS_INLINE void enter(struct stack_walk *walk, enum cpu_mode mode)
{
	walk->mode = mode;
	walk->key = map_key_of(walk->resolved->context, mode, ADDRESS_EXACT);
	if (mode == MODE_USER && !walk->first_of_user)
		walk->first_of_user = walk->next;
}

static ALWAYS_INLINE bool has_user_frames(const struct stack_walk *walk)
{
	return walk->first_of_user && walk->first_of_user < walk->next &&
	       walk->first_of_user->set->mode == MODE_USER;
}

static bool trims_junk(const struct walker *walker)
{
	return walker->store->options->broken_chains == BROKEN_CHAINS_TRIMMED;
}

static bool was_walked_by_frame_pointers(const struct resolved_sample *resolved)
{
	const struct perf_event_attr *attr = &resolved->record->event->attr;

	return !(attr->sample_type & PERF_SAMPLE_STACK_USER) &&
	       !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) &&
	       !mode_is_guest(resolved->mode);
}

/* Notes that the next entry is no code. If only junk can follow, the walk ends with that entry. */
static ALWAYS_INLINE struct error *meet_stray(struct stack_walk *walk)
{
	bool is_hopeless = false;

	walk->first_stray = walk->next;
	if (trims_junk(walk->walker) && has_user_frames(walk) && walk->first_of_user->set->object &&
	    was_walked_by_frame_pointers(walk->resolved))
		TRY(chain_checker_is_hopeless(walk->walker->checker, walk->next - 1, &is_hopeless));
	if (is_hopeless)
		walk->limit = walk->next + 1;
	return NULL;
}

static ALWAYS_INLINE struct error *step(struct stack_walk *walk, struct runtime_addr address)
{
	if (unlikely(walk->next == walk->limit)) {
		walk->resolved->stack_end = STACK_MAX_DEPTH;
		return NULL;
	}
	if (!locate_quickly(walk->walker, walk->key, address, walk->next)) {
		TRY(walker_locate(walk->walker, walk->resolved, walk->mode,
				  walk->key & ADDRESS_RETURN, address, walk->next));
		if (!walk->first_stray &&
		    recent_map_for(walk->walker, walk->key, address)->is_stray)
			TRY(meet_stray(walk));
		if (walk->mode == MODE_UNKNOWN)
			enter(walk, walk->next->set->mode);
	}
	/* In each mode, all addresses after the first are those of callers. */
	walk->key |= ADDRESS_RETURN;
	walk->next++;
	return NULL;
}

/* The mode that a call chain's marker switches to, or MODE_UNKNOWN if the marker is unknown. */
static inline enum cpu_mode mode_after(uint64_t marker, enum cpu_mode sample_mode)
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

static ALWAYS_INLINE struct error *walk_chain(struct stack_walk *walk, const void *chain,
					      size_t length, bool skips_user)
{
	for (size_t i = 0; i < length; i++) {
		uint64_t entry = load_u64(chain, i);

		if (likely(entry < PERF_CONTEXT_MAX)) {
			TRY(step(walk, RUNTIME_ADDR(entry)));
			continue;
		}

		enum cpu_mode mode = mode_after(entry, walk->resolved->mode);

		/* Nothing lies beyond user space, so this is junk that looks like a marker. */
		if (!walk->first_stray && has_user_frames(walk) && mode != MODE_USER &&
		    entry != CONTEXT_USER_DEFERRED)
			walk->first_stray = walk->next;
		/* What follows a deferral is a cookie, and what follows garbage is garbage. */
		if (mode == MODE_UNKNOWN || entry == CONTEXT_USER_DEFERRED ||
		    (mode == MODE_USER && skips_user))
			break;
		enter(walk, mode);
	}
	return NULL;
}

/*
 * An LBR call stack holds the calls that have not returned. As in perf, the last call's target
 * comes first.
 */
static struct error *walk_branch_stack(struct stack_walk *walk)
{
	const struct sample *sample = walk->resolved->sample;

	for (size_t i = 0; i <= sample->branch_count; i++) {
		enter(walk, MODE_USER);
		TRY(step(walk,
			 i ? sample_branch(sample, i - 1).from : sample_branch(sample, 0).to));
	}
	return NULL;
}

static struct error *walk_copied_stack(struct stack_walk *walk)
{
	struct resolved_sample *resolved = walk->resolved;
	struct unwound_stack unwound;

	TRY(unwinder_run(walk->walker->unwinder, resolved->context, resolved->sample,
			 (size_t)(walk->limit - walk->next), &unwound));
	for (size_t i = 0; i < unwound.count; i++) {
		enter(walk, MODE_USER);
		TRY(step(walk, unwound.addresses[i]));
	}
	resolved->stack_end = unwound.end;
	return NULL;
}

static bool has_branch_stack(const struct resolved_sample *resolved)
{
	return unlikely(resolved->sample->branch_count) &&
	       (resolved->record->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

/*
 * Inserts the caller that arm64 keeps in its link register after the first user frame. At the limit
 * of depth, the outermost frame gives way.
 */
static struct error *add_skipped_caller(struct stack_walk *walk)
{
	struct resolved_sample *resolved = walk->resolved;
	struct stack_entry *place = walk->first_of_user + 1;
	struct runtime_addr caller;

	TRY(unwinder_skipped_caller(walk->walker->unwinder, resolved->context, resolved->sample,
				    walk->first_of_user->address, &caller));
	if (!caller.value)
		return NULL;
	if (walk->next == walk->limit)
		resolved->stack_end = STACK_MAX_DEPTH;
	else
		walk->next++;
	if (walk->first_stray)
		walk->first_stray++;
	if (place == walk->next)
		return NULL;
	memmove(place + 1, place, (size_t)(walk->next - 1 - place) * sizeof(*place));
	return walker_locate(walk->walker, resolved, MODE_USER, ADDRESS_RETURN, caller, place);
}

/* Adds the user frames that are not in the call chain. */
static struct error *walk_beyond_chain(struct stack_walk *walk)
{
	const struct resolved_sample *resolved = walk->resolved;
	const struct sample *sample = resolved->sample;
	bool has_copy = (sample->user_registers.abi || sample->unwound.length) &&
			(resolved->record->event->attr.sample_type & PERF_SAMPLE_STACK_USER);

	if (sample->deferred_chain_length) {
		enter(walk, MODE_USER);
		TRY(walk_chain(walk, sample->deferred_chain, sample->deferred_chain_length, false));
	}
	if (has_branch_stack(resolved))
		return walk_branch_stack(walk);
	/* A guest's sample carries the registers of the host thread that runs it. */
	if (mode_is_guest(resolved->mode))
		return NULL;
	if (has_user_frames(walk))
		return add_skipped_caller(walk);
	return has_copy && walk->next < walk->limit ? walk_copied_stack(walk) : NULL;
}

/*
 * The user address from which a thread entered the kernel is in no map only if execve() has since
 * removed that map.
 */
static struct error *recall_before_exec(struct walker *walker,
					const struct resolved_sample *resolved,
					struct stack_entry *entry)
{
	const struct map *map = maps_find(resolved->context->before_exec, entry->address);

	if (!map || resolved->mode != MODE_KERNEL)
		return NULL;
	TRY(frame_store_set(walker->store, map->object, MODE_USER, ADDRESS_EXACT, &entry->set));
	return frame_set_place(entry->set, runtime_to_offset(&map->mapping, entry->address),
			       resolved->sample->time, &entry->place);
}

/* The program that first calls execve() is the recorder, whose maps are not recorded. */
static ALWAYS_INLINE bool is_stale_from_exec(const struct stack_walk *walk)
{
	const struct resolved_sample *resolved = walk->resolved;

	return resolved->mode == MODE_KERNEL && resolved->context->saw_program_start &&
	       walk->first_of_user + 1 == walk->next && !walk->first_of_user->set->object;
}

static bool hit_depth_limit(const struct resolved_sample *resolved)
{
	const struct sample *sample = resolved->sample;
	size_t limit = resolved->record->event->attr.sample_max_stack ?: PERF_MAX_STACK_DEPTH;

	/* The length includes markers, which the kernel does not count. */
	return resolved->stack_end == STACK_MAX_DEPTH ||
	       sample->chain_length + sample->deferred_chain_length > limit;
}

static ALWAYS_INLINE struct error *check_chain(const struct stack_walk *walk,
					       struct stack_entry **next)
{
	struct resolved_sample *resolved = walk->resolved;
	struct stack_entry *first = walk->first_of_user;
	struct user_chain chain = {
		.entries = first,
		.count = (size_t)(walk->next - first),
		.first_stray = walk->first_stray ? (size_t)(walk->first_stray - first) : SIZE_MAX,
		.hit_depth_limit = hit_depth_limit(resolved),
	};
	struct chain_verdict verdict;

	TRY(chain_checker_run(walk->walker->checker, resolved, &chain, &verdict));
	if (verdict.is_broken) {
		resolved->stack_end = STACK_NO_FRAME_POINTER;
		resolved->culprit = verdict.culprit;
	} else if (verdict.real_count < chain.count || verdict.real_count == chain.first_stray) {
		resolved->stack_end = STACK_RECORDED; /* a depth limit cut off only junk */
	}
	if (trims_junk(walk->walker))
		*next = first + verdict.real_count;
	return NULL;
}

static ALWAYS_INLINE struct error *
add_stack(struct walker *walker, struct resolved_sample *resolved, struct stack_entry **next)
{
	const struct sample *sample = resolved->sample;
	struct stack_walk walk = { walker, resolved, *next, *next + walker->max_stack };

	enter(&walk, MODE_UNKNOWN);
	TRY(walk_chain(&walk, sample->chain, sample->chain_length, has_branch_stack(resolved)));
	if (unlikely(sample->deferred_chain_length | sample->branch_count |
		     sample->user_registers.abi | sample->unwound.length)) {
		/* Pass a copy, so that `walk` itself can live in registers. */
		struct stack_walk rest = walk;

		TRY(walk_beyond_chain(&rest));
		walk = rest;
	}
	*next = walk.next;
	if (!has_user_frames(&walk))
		return NULL;
	/* Where even the running code has no map, a caller without one proves nothing. */
	if (unlikely(!walk.first_of_user->set->object)) {
		TRY(recall_before_exec(walker, resolved, walk.first_of_user));
		if (resolved->stack_end == STACK_NO_FILE &&
		    (walk.first_of_user->set->object || is_stale_from_exec(&walk)))
			resolved->stack_end = STACK_IN_EXEC;
		if (is_stale_from_exec(&walk) && trims_junk(walker))
			*next = walk.first_of_user;
		return NULL;
	}
	return walker->checker && was_walked_by_frame_pointers(resolved) ? check_chain(&walk, next)
									 : NULL;
}

static ALWAYS_INLINE struct error *add_ip(struct walker *walker, struct resolved_sample *resolved,
					  struct stack_entry **next)
{
	uint64_t key = map_key_of(resolved->context, resolved->mode, ADDRESS_EXACT);
	struct runtime_addr ip = resolved->sample->ip;
	struct stack_entry *entry = (*next)++;

	resolved->ip = entry;
	if (locate_quickly(walker, key, ip, entry))
		return NULL;
	return walker_locate(walker, resolved, resolved->mode, ADDRESS_EXACT, ip, entry);
}

static NEVER_INLINE struct error *
add_stack_and_ip(struct walker *walker, struct resolved_sample *resolved, struct stack_entry **next)
{
	const struct stack_entry *first = *next;

	TRY(add_stack(walker, resolved, next));

	size_t depth = (size_t)(*next - first);

	resolved->ip = first;
	/* The kernel walks no stack for a guest, and then the ip stands for it. */
	resolved->depth = MAX(depth, (size_t)1);
	if (likely(depth && first->address.value == resolved->sample->ip.value &&
		   first->set->mode == resolved->mode))
		return NULL;
	return add_ip(walker, resolved, next);
}

struct error *walker_add_sample(struct walker *walker, struct resolved_sample *resolved,
				struct stack_entry **next)
{
	const uint64_t with_stack = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;

	resolved->stack_end = STACK_RECORDED;
	resolved->stack = *next;
	resolved->depth = 0;
	if (walker->max_stack && (resolved->record->event->attr.sample_type & with_stack))
		return add_stack_and_ip(walker, resolved, next);
	return add_ip(walker, resolved, next);
}
