#include "profile/profile_copier.h"

#include "profile/name_match.h"

enum {
	STACKS_AHEAD = 8 /* of the row being copied, which are fetched into the cache */
};

struct profile_copier {
	struct profile *copy;
	struct frame_copier frames;
	struct table known_events, known_stand_ins;
	struct table row_numbers; /* from a context and a stack to the row that adds them up */
	struct arena arena;

	/* These map the current profile's contexts, stacks, threads and lifetimes to copies. */
	VEC(const struct row_context *) context_copies;
	VEC(const struct row_stack *) stack_copies;
	struct table thread_copies, lifetime_copies;
	VEC(struct stack_entry) entries; /* of the stack being copied */
};

struct error *profile_copier_create(struct profile_copier **copier, const struct profile **copy)
{
	*copier = TRY_ALLOC(calloc(1, sizeof(**copier)));
	*copy = (*copier)->copy = TRY_ALLOC(calloc(1, sizeof(**copy)));
	return NULL;
}

void profile_copier_destroy(struct profile_copier *copier)
{
	if (!copier)
		return;
	profile_destroy(copier->copy);
	frame_copier_free(&copier->frames);
	table_free(&copier->known_events);
	table_free(&copier->known_stand_ins);
	table_free(&copier->row_numbers);
	arena_free(&copier->arena);
	vec_free(&copier->context_copies);
	vec_free(&copier->stack_copies);
	table_free(&copier->thread_copies);
	table_free(&copier->lifetime_copies);
	vec_free(&copier->entries);
	free(copier);
}

/*
 * An event's copy has the name and index of its match, but keeps its own attributes, such as its
 * limit on stack depth.
 */
static struct error *copy_event(struct profile_copier *copier, const struct event *event,
				const struct merged_event *match, const struct event **copy)
{
	struct event wanted = match->first;
	uint64_t hash = hash_add(hash_bytes(&event->attr, sizeof(event->attr)), wanted.index);

	table_for_each_match(*copy, &copier->known_events, hash)
		if ((*copy)->index == wanted.index &&
		    memcmp(&(*copy)->attr, &event->attr, sizeof(event->attr)) == 0)
			return NULL;
	wanted.attr = event->attr;
	*copy = TRY_ALLOC(arena_copy(&copier->arena, &wanted, sizeof(wanted)));
	return table_add(&copier->known_events, hash, *copy);
}

static struct error *copy_lifetime(struct profile_copier *copier, const struct lifetime *life,
				   const struct lifetime **copy)
{
	if ((*copy = table_get(&copier->lifetime_copies, (uintptr_t)life)))
		return NULL;

	struct lifetime *added = TRY_ALLOC(arena_copy(&copier->arena, life, sizeof(*life)));

	*copy = added;
	TRY(frame_copier_string(&copier->frames, life->comm, &added->comm));
	return table_add(&copier->lifetime_copies, (uintptr_t)life, added);
}

static struct error *add_thread(struct profile_copier *copier, const struct thread_name *thread,
				const struct thread_name *stand_in, const struct thread_name **copy)
{
	struct thread_name *added = TRY_ALLOC(arena_copy(&copier->arena, thread, sizeof(*thread)));

	*copy = added;
	added->comm_stand_in = stand_in ?: added;
	TRY(frame_copier_string(&copier->frames, thread->comm, &added->comm));
	TRY(copy_lifetime(copier, thread->life, &added->life));
	TRY(copy_lifetime(copier, thread->process, &added->process));
	return copy_lifetime(copier, thread->program, &added->program);
}

/* Copies the stand-in for all threads of a comm, which all recordings share. */
static struct error *copy_comm_stand_in(struct profile_copier *copier,
					const struct thread_name *stand_in,
					const struct thread_name **copy)
{
	uint64_t hash = hash_string(stand_in->comm);

	table_for_each_match(*copy, &copier->known_stand_ins, hash)
		if (streq((*copy)->comm, stand_in->comm))
			return NULL;
	TRY(add_thread(copier, stand_in, NULL, copy));
	return table_add(&copier->known_stand_ins, hash, *copy);
}

static struct error *copy_thread(struct profile_copier *copier, const struct thread_name *thread,
				 const struct thread_name **copy)
{
	if ((*copy = table_get(&copier->thread_copies, (uintptr_t)thread)))
		return NULL;
	TRY(copy_comm_stand_in(copier, thread->comm_stand_in, copy));
	if (thread != thread->comm_stand_in)
		TRY(add_thread(copier, thread, *copy, copy));
	return table_add(&copier->thread_copies, (uintptr_t)thread, *copy);
}

static struct error *copy_context(struct profile_copier *copier, const struct row_context *context,
				  struct merged_event *const *events,
				  const struct row_context **copy)
{
	/* `code_time` is dropped: only annotation needs it, and that needs the session too. */
	struct row_context wanted = { .labels = context->labels,
				      .cpu = context->cpu,
				      .state = context->state,
				      .is_left_out = context->is_left_out };

	TRY(copy_event(copier, context->event, events[context->event->index], &wanted.event));
	TRY(copy_thread(copier, context->thread, &wanted.thread));
	return row_store_copy_context(&copier->copy->store, &wanted, copy);
}

static struct error *copy_stack(struct profile_copier *copier, const struct profile *profile,
				const struct row_stack *stack, const struct row_stack **copy)
{
	struct frame_copier *frames = &copier->frames;
	struct row_stack head = *stack;

	TRY(vec_resize(&copier->entries, stack->depth));
	for (size_t i = stack->depth; i-- > 0;)
		TRY(frame_copier_frame(frames, stack_frame(profile, stack, i),
				       &copier->entries.items[i].frame));
	TRY(frame_copier_frame(frames, stack->leaf, &head.leaf));
	TRY(frame_copier_frame(frames, stack->branch_target, &head.branch_target));
	return stack_set_intern(&copier->copy->store.stacks, &copier->copy->store.arena, &head,
				copier->entries.items, copy);
}

/* Adds to a row, or appends one, and yields its number. Only rows of no one thread are shared. */
static struct error *add_to_row(struct profile_copier *copier, struct profile_row row,
				const uint64_t *measures, size_t *number)
{
	struct profile *copy = copier->copy;
	bool is_shared = row.context->thread == row.context->thread->comm_stand_in;
	uint64_t key = hash_pair(row.context->id, row.stack->id);
	size_t *known = is_shared ? table_get(&copier->row_numbers, key) : NULL;

	*number = known ? *known : copy->rows.count;
	if (known) {
		weight_add(&copy->rows.items[*number].weight, row.weight);
		if (measures)
			measures_add(&copy->measures.items[*number * copy->measure_count], measures,
				     copy->measure_count);
		return NULL;
	}
	TRY(profile_add_row(copy, row, measures));
	if (!is_shared)
		return NULL;
	known = TRY_ALLOC(arena_copy(&copier->arena, number, sizeof(*number)));
	return table_add(&copier->row_numbers, key, known);
}

static struct error *add_up_row(struct profile_copier *copier, struct profile_row row,
				const uint64_t *measures, const struct distribution *periods)
{
	struct profile *copy = copier->copy;
	size_t number;

	TRY(add_to_row(copier, row, measures, &number));
	if (!periods)
		return NULL;
	TRY(vec_resize(&copy->periods, copy->rows.count));
	return distribution_merge(&copy->periods.items[number], &copy->store.arena, periods);
}

static struct error *begin_profile(struct profile_copier *copier, const struct profile *profile)
{
	copier->context_copies.count = copier->stack_copies.count = 0;
	table_free(&copier->thread_copies);
	table_free(&copier->lifetime_copies);
	TRY(vec_resize(&copier->context_copies, profile->store.contexts.count));
	TRY(vec_resize(&copier->stack_copies, stack_set_id_limit(&profile->store.stacks)));
	return frame_copier_begin(&copier->frames, profile);
}

/* Only rows that stand for several threads are added up, and they have no times. */
static struct error *copy_times(struct profile *copy, const struct profile *profile)
{
	size_t first_row = copy->rows.count - profile->rows.count;

	TRY(vec_resize(&copy->times, 1));
	vec_for_each(samples, &profile->times) {
		vec_for_each(sample, &samples->list) {
			TRY(vec_push(&copy->times.items->list, *sample));
			vec_last(&copy->times.items->list)->row += first_row;
		}
	}
	return NULL;
}

struct error *profile_copier_add(struct profile_copier *copier, const struct profile *profile,
				 struct merged_event *const *events)
{
	struct profile *copy = copier->copy;

	TRY(begin_profile(copier, profile));
	/* A pool that the sessions share outlives them. */
	copy->pool = session_options(profile->session)->pool;
	copy->measure_count = profile->measure_count;
	copy->lost_samples += profile->lost_samples;
	vec_for_each(row, &profile->rows) {
		const struct row_context **context =
			&copier->context_copies.items[row->context->id];
		const struct row_stack **stack = &copier->stack_copies.items[row->stack->id];

		if (vec_last(&profile->rows) - row >= STACKS_AHEAD) {
			prefetch(row[STACKS_AHEAD].stack);
			prefetch((const char *)row[STACKS_AHEAD].stack + CACHE_LINE);
		}
		if (!*context)
			TRY(copy_context(copier, row->context, events, context));
		if (!*stack)
			TRY(copy_stack(copier, profile, row->stack, stack));
		TRY(add_up_row(copier, (struct profile_row){ row->weight, *context, *stack },
			       profile_row_measures(profile, row),
			       profile_row_periods(profile, row)));
	}
	return copy_times(copy, profile);
}

const struct function *profile_copier_function(const struct profile_copier *copier,
					       const struct function *function)
{
	return copier->frames.function_copies.items[function->id];
}

struct error *profile_copier_finish(struct profile_copier *copier, struct event_set *events)
{
	struct profile *copy = copier->copy;

	vec_for_each(event, &events->list) {
		(*event)->first.name = (*event)->name;
		TRY(vec_push(&copy->events, &(*event)->first));
		TRY(vec_push(&copy->totals, (*event)->total));
	}
	stack_set_seal(&copy->store.stacks);
	copy->frames = copier->frames.frames;
	copier->frames.frames = (struct frame_list){ 0 };
	copy->function_count = copier->frames.functions.count;
	TRY(vec_resize(&copy->builds.functions, copy->function_count));
	return match_functions_by_name(copier->frames.functions.items, copy->function_count,
				       &copy->builds);
}
