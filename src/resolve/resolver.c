#include "resolve/resolver.h"

struct error *resolver_init(struct resolver *resolver, struct frame_store *store, enum arch arch)
{
	resolver->store = store;
	return walker_init(&resolver->walker, store, arch);
}

void resolver_free(struct resolver *resolver)
{
	walker_free(&resolver->walker);
	vec_free(&resolver->stack);
	vec_free(&resolver->branches);
}

static ALWAYS_INLINE struct error *look_up(struct frame_store *store, struct stack_entry *entry)
{
	const struct frame *frame = frame_table_get(entry->table, entry->place);

	if (unlikely(!frame))
		return frame_store_get(store, entry->table, entry->place, &entry->frame);
	prefetch(frame);
	entry->frame = frame;
	return NULL;
}

struct error *resolver_find_leaf(struct resolver *resolver, struct resolved_sample *resolved)
{
	struct walker *walker = &resolver->walker;

	TRY(walker_add(walker, resolved, resolved->mode, resolved->sample->ip, ADDRESS_EXACT));

	struct stack_entry *entry = &walker->entries.items[--walker->entries.count];

	TRY(look_up(resolver->store, entry));
	resolved->leaf = entry->frame;
	return NULL;
}

static bool has_field(const struct resolved_sample *resolved, uint64_t fields)
{
	return resolved->record->event->attr.sample_type & fields;
}

static bool wants_stack(const struct resolver *resolver, const struct resolved_sample *resolved)
{
	return resolver->store->options->stacks &&
	       has_field(resolved, PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

static bool wants_data(const struct resolver *resolver, const struct resolved_sample *resolved)
{
	return resolver->store->options->data_address && has_field(resolved, PERF_SAMPLE_ADDR);
}

/* The kernel touches user memory too, so the sample's mode says only which side to look on. */
static struct error *ask_for_data(struct walker *walker, const struct resolved_sample *resolved)
{
	struct runtime_addr address = resolved->sample->addr;
	enum cpu_mode mode = resolved->mode;

	if (mode == MODE_KERNEL && maps_find(resolved->scene->spaces[MODE_USER].maps, address))
		mode = MODE_USER;
	return walker_add(walker, resolved, mode, address, ADDRESS_DATA);
}

static struct error *ask_for_branches(struct walker *walker, const struct resolved_sample *resolved)
{
	for (size_t i = 0; i < resolved->sample->branch_count; i++) {
		struct sample_branch branch = sample_branch(resolved->sample, i);

		TRY(walker_add(walker, resolved, MODE_UNKNOWN, branch.from, ADDRESS_EXACT));
		TRY(walker_add(walker, resolved, MODE_UNKNOWN, branch.to, ADDRESS_EXACT));
	}
	return NULL;
}

static bool is_ip_of(const struct stack_entry *entry, const struct resolved_sample *resolved)
{
	return entry->address.value == resolved->sample->ip.value &&
	       entry->table->mode == resolved->mode;
}

/* A sample's entries are its stack, its ip unless that began the stack, its data, its branches. */
struct error *resolver_ask(struct resolver *resolver, struct pending_sample *pending)
{
	struct resolved_sample *resolved = &pending->resolved;
	struct walker *walker = &resolver->walker;

	pending->first_entry = walker->entries.count;
	if (wants_stack(resolver, resolved))
		TRY(walker_add_stack(walker, resolved));
	pending->stack_entries = walker->entries.count - pending->first_entry;
	pending->stack_begins_at_ip =
		pending->stack_entries &&
		is_ip_of(&walker->entries.items[pending->first_entry], resolved);
	if (!pending->stack_begins_at_ip)
		TRY(walker_add(walker, resolved, resolved->mode, pending->sample.ip,
			       ADDRESS_EXACT));
	if (wants_data(resolver, resolved))
		TRY(ask_for_data(walker, resolved));
	return resolver->store->options->branches ? ask_for_branches(walker, resolved) : NULL;
}

struct error *resolver_look_up(struct resolver *resolver)
{
	struct stack_entry *entry = resolver->walker.entries.items;

	for (size_t left = resolver->walker.entries.count; left; left--)
		TRY(look_up(resolver->store, entry++));
	return NULL;
}

static struct error *add_inlined_frames(struct resolver *resolver, struct resolved_sample *resolved)
{
	resolver->stack.count = 0;
	for (const struct stack_entry *each = resolved->stack;
	     each < resolved->stack + resolved->depth; each++) {
		const struct frame *frame = each->frame;

		TRY(vec_reserve(&resolver->stack, (size_t)frame->inlined_count + 1));

		struct stack_entry *next = resolver->stack.items + resolver->stack.count;

		for (uint32_t i = 0; i < frame->inlined_count; i++)
			*next++ = (struct stack_entry){ { &frame->inlined[i] },
							each->address,
							each->place };
		*next = *each;
		resolver->stack.count += frame->inlined_count + 1;
	}
	resolved->stack = resolver->stack.items;
	resolved->depth = resolver->stack.count;
	return NULL;
}

static struct error *answer_branches(struct resolver *resolver, const struct stack_entry *ends,
				     struct resolved_sample *resolved)
{
	TRY(vec_resize(&resolver->branches, resolved->sample->branch_count));
	for (size_t i = 0; i < resolver->branches.count; i++)
		resolver->branches.items[i] =
			(struct resolved_branch){ sample_branch(resolved->sample, i),
						  ends[2 * i].frame, ends[2 * i + 1].frame };
	resolved->branches = resolver->branches.items;
	resolved->branch_count = resolver->branches.count;
	return NULL;
}

struct error *resolver_answer(struct resolver *resolver, struct pending_sample *pending)
{
	struct resolved_sample *resolved = &pending->resolved;
	const struct stack_entry *first = &resolver->walker.entries.items[pending->first_entry];
	const struct stack_entry *next = first + pending->stack_entries;

	resolved->ip = pending->stack_begins_at_ip ? first : next++;
	resolved->leaf = resolved->ip->frame;
	if (wants_stack(resolver, resolved)) {
		resolved->stack = first;
		/* The kernel walks no stack for a guest, and then the ip stands for it. */
		resolved->depth = MAX(pending->stack_entries, (size_t)1);
		if (resolver->store->options->inlines)
			TRY(add_inlined_frames(resolver, resolved));
	}
	if (wants_data(resolver, resolved))
		resolved->data = next++;
	return resolver->store->options->branches ? answer_branches(resolver, next, resolved)
						  : NULL;
}
