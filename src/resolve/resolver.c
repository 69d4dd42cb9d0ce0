#include "resolve/resolver.h"

#include "recording/format.h"

enum {
	/* A window is small, so that what is prefetched for it stays in the L1 cache. */
	WINDOW_ENTRIES = 256,
	MOST_BRANCHES = RECORD_MAX_SIZE / (BRANCH_WORDS * sizeof(uint64_t)),
};

struct error *resolver_init(struct resolver *resolver, struct frame_store *store, enum arch arch)
{
	resolver->store = store;
	resolver->options = *store->options;
	resolver->filter = store->filter;
	TRY(walker_init(&resolver->walker, store, arch));

	/* A sample's entries are its stack, its ip, its data address and its branches' ends. */
	size_t most_of_a_sample = resolver->walker.max_stack + 2 +
				  (resolver->options.branches ? 2 * MOST_BRANCHES : 0);

	resolver->entries = TRY_ALLOC(
		reallocarray(NULL, WINDOW_ENTRIES + most_of_a_sample, sizeof(*resolver->entries)));
	resolver->full = resolver->entries + WINDOW_ENTRIES;
	return NULL;
}

void resolver_free(struct resolver *resolver)
{
	walker_free(&resolver->walker);
	free(resolver->entries);
	vec_free(&resolver->with_inlined);
}

struct error *resolver_skip_code(struct resolver *resolver, struct resolved_sample *resolved)
{
	if (!resolver->absent.frame)
		TRY(frame_store_absent(resolver->store, &resolver->absent.frame));
	resolved->ip = resolved->stack = &resolver->absent;
	resolved->leaf = resolver->absent.frame;
	resolved->data = NULL;
	resolved->depth = resolved->branch_count = 0;
	resolved->stack_end = STACK_RECORDED;
	return NULL;
}

struct error *resolver_find_leaf(struct resolver *resolver, struct resolved_sample *resolved)
{
	struct stack_entry entry;

	if (resolver_skips_code(resolver, resolved))
		return resolver_skip_code(resolver, resolved);
	TRY(walker_locate(&resolver->walker, resolved, resolved->mode, ADDRESS_EXACT,
			  resolved->sample->ip, &entry));
	return frame_store_get(resolver->store, entry.set, entry.place, &resolved->leaf);
}

/* The kernel touches user memory too, so the sample's mode says only which side to look on. */
static struct error *ask_for_data(struct resolver *resolver, struct resolved_sample *resolved)
{
	struct runtime_addr address = resolved->sample->addr;
	enum cpu_mode mode = resolved->mode;

	if (mode == MODE_KERNEL && maps_find(resolved->context->spaces[MODE_USER].maps, address))
		mode = MODE_USER;
	resolved->data = resolver->next;
	return walker_locate(&resolver->walker, resolved, mode, ADDRESS_DATA, address,
			     resolver->next++);
}

static struct error *ask_for_branches(struct resolver *resolver, struct resolved_sample *resolved)
{
	resolved->branch_ends = resolver->next;
	resolved->branch_count = resolved->sample->branch_count;
	for (size_t i = 0; i < resolved->branch_count; i++) {
		struct sample_branch branch = sample_branch(resolved->sample, i);

		TRY(walker_locate(&resolver->walker, resolved, MODE_UNKNOWN, ADDRESS_EXACT,
				  branch.from, resolver->next++));
		TRY(walker_locate(&resolver->walker, resolved, MODE_UNKNOWN, ADDRESS_EXACT,
				  branch.to, resolver->next++));
	}
	return NULL;
}

struct error *resolver_ask_for_more(struct resolver *resolver, struct resolved_sample *resolved)
{
	resolved->data = NULL;
	if (resolver->options.data_address &&
	    (resolved->record->event->attr.sample_type & PERF_SAMPLE_ADDR))
		TRY(ask_for_data(resolver, resolved));
	return resolver->options.branches ? ask_for_branches(resolver, resolved) : NULL;
}

static struct error *look_up_entries(struct resolver *resolver)
{
	for (struct stack_entry *entry = resolver->entries, *end = resolver->next; entry < end;
	     entry++) {
		const struct frame *frame = frame_set_get(entry->set, entry->place);

		if (unlikely(!frame)) {
			TRY(frame_store_get(resolver->store, entry->set, entry->place,
					    &entry->frame));
		} else {
			prefetch(frame);
			entry->frame = frame;
		}
	}
	return NULL;
}

static struct stack_entry *copy_with_inlined(struct stack_entry *to,
					     const struct resolved_sample *resolved)
{
	for (const struct stack_entry *each = resolved->stack;
	     each < resolved->stack + resolved->depth; each++) {
		for (uint32_t i = 0; i < each->frame->inlined_count; i++) {
			*to = *each;
			to++->frame = &each->frame->inlined[i];
		}
		*to++ = *each;
	}
	return to;
}

static struct error *add_inlined_frames(struct resolver *resolver, struct resolved_sample *samples,
					size_t count)
{
	size_t inlined = 0;

	for (const struct stack_entry *entry = resolver->entries; entry < resolver->next; entry++)
		inlined += entry->frame->inlined_count;
	if (!inlined)
		return NULL;
	TRY(vec_reserve(&resolver->with_inlined,
			inlined + (size_t)(resolver->next - resolver->entries)));

	struct stack_entry *next = resolver->with_inlined.items;

	for (struct resolved_sample *each = samples; each < samples + count; each++) {
		struct stack_entry *first = next;

		if (!each->depth)
			continue;
		next = copy_with_inlined(first, each);
		each->stack = first;
		each->depth = (size_t)(next - first);
	}
	return NULL;
}

/* Applies the stack filter, and then leaves only as much of the stack as the view asked for. */
static void filter_stack(struct resolver *resolver, struct resolved_sample *sample)
{
	const struct resolve_options *options = &resolver->options;

	resolver->matches |= stack_filter_apply(resolver->filter, sample);
	if (!options->stacks || sample->is_left_out) {
		sample->depth = 0;
	} else if (options->max_stack && sample->depth > options->max_stack) {
		sample->depth = options->max_stack;
		sample->stack_end = STACK_MAX_DEPTH;
	}
}

struct error *resolver_answer(struct resolver *resolver, struct resolved_sample *samples,
			      size_t count)
{
	TRY(look_up_entries(resolver));
	for (size_t i = 0; i < count; i++)
		samples[i].leaf = samples[i].ip->frame;
	for (size_t i = 0; unlikely(resolver->filter) && i < count; i++)
		filter_stack(resolver, &samples[i]);
	return resolver->options.inlines ? add_inlined_frames(resolver, samples, count) : NULL;
}
