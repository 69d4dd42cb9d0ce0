#include "resolve/walker.h"

#include "base/cursor.h"
#include "base/limits.h"
#include "recording/format.h"

enum {
	/* Addresses this near each other share a place among the recent maps. */
	NEIGHBOURHOOD_BITS = 18
};

struct error *walker_init(struct walker *walker, struct frame_store *store, enum arch arch)
{
	unsigned max_stack = store->options->max_stack;

	walker->store = store;
	walker->max_stack = max_stack ? MIN(max_stack, LIMIT_STACK_DEPTH) : LIMIT_STACK_DEPTH;
	return unwinder_create(arch, &walker->unwinder);
}

void walker_free(struct walker *walker)
{
	if (walker->unwinder)
		unwinder_destroy(walker->unwinder);
	vec_free(&walker->entries);
}

static ALWAYS_INLINE uint64_t context_of(const struct scene *scene, enum cpu_mode mode,
					 enum address_role role)
{
	return scene->spaces[mode].id << 5 | mode << 2 | role;
}

static struct error *remember_map(struct walker *walker, const struct scene *scene,
				  enum cpu_mode mode, enum address_role role,
				  struct runtime_addr address, struct recent_map *recent)
{
	struct location location;
	struct map map;

	recent->context = 0;
	if (mode != MODE_UNKNOWN) {
		TRY(space_map_at(&scene->spaces[mode], address, &map));
		TRY(frame_store_table(walker->store, map.object, mode, role, &recent->table));
		recent->mapping = map.mapping;
		recent->context = context_of(scene, mode, role);
		return NULL;
	}
	/* With no mode every space has a say, so the answer is not kept. */
	TRY(scene_locate(scene, mode, address, &location));
	recent->mapping = (struct mapping){ address, location.offset };
	return frame_store_table(walker->store, location.object, location.mode, role,
				 &recent->table);
}

/* The work of every frame of every sample. */
static ALWAYS_INLINE struct error *locate(struct walker *walker,
					  const struct resolved_sample *resolved,
					  enum cpu_mode mode, enum address_role role,
					  struct runtime_addr address, struct stack_entry *entry)
{
	uint64_t context = context_of(resolved->scene, mode, role);
	size_t slot = hash_spread((context << 20) + (address.value >> NEIGHBOURHOOD_BITS));
	struct recent_map *recent = &walker->recent_maps[slot % RECENT_MAPS];

	if (unlikely(recent->context != context || !mapping_has_address(&recent->mapping, address)))
		TRY(remember_map(walker, resolved->scene, mode, role, address, recent));

	struct frame_table *table = recent->table;

	entry->table = table;
	entry->address = address;
	TRY(frame_table_place(table, runtime_to_offset(&recent->mapping, address),
			      resolved->sample->time, &entry->place));
	shared_table_prefetch(&table->frames, frame_table_key(table, entry->place));
	return NULL;
}

struct error *walker_add(struct walker *walker, const struct resolved_sample *resolved,
			 enum cpu_mode mode, struct runtime_addr address, enum address_role role)
{
	TRY(vec_reserve(&walker->entries, 1));
	return locate(walker, resolved, mode, role, address,
		      &walker->entries.items[walker->entries.count++]);
}

/* A walk along a stack, from the inside out. */
struct walk {
	struct walker *walker;
	struct resolved_sample *resolved;
	struct stack_entry *next, *limit;
	struct stack_entry *first_of_user; /* NULL until the walk comes to user space */
	enum cpu_mode mode;
	enum address_role role;
};

static ALWAYS_INLINE void enter(struct walk *walk, enum cpu_mode mode)
{
	walk->mode = mode;
	walk->role = ADDRESS_EXACT;
	if (mode == MODE_USER && !walk->first_of_user)
		walk->first_of_user = walk->next;
}

static ALWAYS_INLINE struct error *step(struct walk *walk, struct runtime_addr address)
{
	if (unlikely(walk->next == walk->limit)) {
		walk->resolved->stack_end = STACK_MAX_DEPTH;
		return NULL;
	}
	TRY(locate(walk->walker, walk->resolved, walk->mode, walk->role, address, walk->next));
	if (unlikely(walk->mode == MODE_UNKNOWN))
		enter(walk, walk->next->table->mode);
	walk->role = ADDRESS_RETURN;
	walk->next++;
	return NULL;
}

static ALWAYS_INLINE bool has_user_frames(const struct walk *walk)
{
	return walk->first_of_user && walk->first_of_user < walk->next &&
	       walk->first_of_user->table->mode == MODE_USER;
}

/* MODE_UNKNOWN if it is no marker that we know. */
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

static ALWAYS_INLINE struct error *walk_chain(struct walk *walk, const void *chain, size_t length,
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
static ALWAYS_INLINE struct error *walk_branch_stack(struct walk *walk)
{
	const struct sample *sample = walk->resolved->sample;

	for (size_t i = 0; i <= sample->branch_count; i++) {
		enter(walk, MODE_USER);
		TRY(step(walk,
			 i ? sample_branch(sample, i - 1).from : sample_branch(sample, 0).to));
	}
	return NULL;
}

static ALWAYS_INLINE struct error *walk_copied_stack(struct walk *walk)
{
	struct resolved_sample *resolved = walk->resolved;
	struct unwound_stack unwound;

	TRY(unwinder_run(walk->walker->unwinder, resolved->scene, resolved->sample,
			 (size_t)(walk->limit - walk->next), &unwound));
	for (size_t i = 0; i < unwound.count; i++) {
		enter(walk, MODE_USER);
		TRY(step(walk, unwound.addresses[i]));
	}
	resolved->stack_end = unwound.end;
	return NULL;
}

static ALWAYS_INLINE struct error *walk_stack(struct walk *walk)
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
	if (has_copy && !has_user_frames(walk) && walk->next < walk->limit &&
	    !mode_is_guest(walk->resolved->mode))
		return walk_copied_stack(walk);
	return NULL;
}

/* Where the thread entered the kernel from is in no map only if execve() has since removed it. */
static struct error *recall_before_exec(struct walker *walker,
					const struct resolved_sample *resolved,
					struct stack_entry *entry)
{
	const struct map *map = maps_find(resolved->scene->before_exec, entry->address);

	if (!map || resolved->mode != MODE_KERNEL)
		return NULL;
	TRY(frame_store_table(walker->store, map->object, MODE_USER, ADDRESS_EXACT, &entry->table));
	return frame_table_place(entry->table, runtime_to_offset(&map->mapping, entry->address),
				 resolved->sample->time, &entry->place);
}

struct error *walker_add_stack(struct walker *walker, struct resolved_sample *resolved)
{
	TRY(vec_reserve(&walker->entries, walker->max_stack));

	struct stack_entry *first = walker->entries.items + walker->entries.count;
	struct walk walk = { walker, resolved, first, first + walker->max_stack };

	TRY(walk_stack(&walk));
	walker->entries.count += (size_t)(walk.next - first);
	if (has_user_frames(&walk) && unlikely(!walk.first_of_user->table->object))
		return recall_before_exec(walker, resolved, walk.first_of_user);
	return NULL;
}
