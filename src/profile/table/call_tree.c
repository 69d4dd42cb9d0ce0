/*
 * The tree is built from the top, as in a radix sort: the chains of a node are grouped by their
 * next frame, light groups are dropped, and each heavy one becomes a child.
 */
#include "profile/table/call_tree.h"

#include <math.h>

#include "base/lock.h"
#include "base/sort.h"

enum {
	CHAIN_PREFETCH_STEP = 8,
	LARGE_TREE_CHAINS = 1 << 18,
};

/* What is left of one chain. */
struct chain_rest {
	const uint32_t *next; /* the id of a frame */
	struct weight weight;
	uint32_t left;
	uint32_t group; /* while its node is split */
};

struct chain_group {
	const struct frame *frame;
	struct weight weight;
	size_t count, start;
};

struct tree_builder {
	const struct graph_options *options;
	const struct frame *const *frames; /* by id */
	const struct builds *builds;
	struct arena *arena;
	uint64_t least_period;
	ptrdiff_t direction; /* from a frame to the next */
	VEC(struct chain_rest) chains, moved;
};

struct chain_groups {
	VEC(struct chain_group) list;
	struct table by_frame; /* to an index, plus one */
};

static void tree_builder_free(struct tree_builder *builder)
{
	vec_free(&builder->chains);
	vec_free(&builder->moved);
}

static void groups_free(struct chain_groups *groups)
{
	vec_free(&groups->list);
	table_free(&groups->by_frame);
}

static inline bool same_step(const struct tree_builder *builder, const struct frame *a,
			     const struct frame *b)
{
	enum graph_key key = builder->options->key;

	if (a == b)
		return true;
	if (builds_stand_in(builder->builds, a->function) !=
	    builds_stand_in(builder->builds, b->function))
		return false;
	if (key == GRAPH_BY_ADDRESS)
		return a->place.offset.value == b->place.offset.value;
	if (key == GRAPH_BY_LINE && a->file && b->file)
		return a->line == b->line && streq(a->file, b->file);
	return key == GRAPH_BY_FUNCTION || a->file == b->file;
}

static uint64_t hash_step(const struct tree_builder *builder, const struct frame *frame)
{
	enum graph_key key = builder->options->key;
	uint64_t detail = key == GRAPH_BY_ADDRESS ? frame->place.offset.value
			  : key == GRAPH_BY_LINE  ? frame->line
						  : 0;

	return hash_add(hash_pointer(0, builds_stand_in(builder->builds, frame->function)), detail);
}

static struct error *join_group(const struct tree_builder *builder, struct chain_groups *groups,
				struct chain_rest *chain)
{
	const struct frame *frame = builder->frames[*chain->next];
	uint64_t hash = hash_step(builder, frame);
	void *number;

	table_for_each_match(number, &groups->by_frame, hash) {
		size_t index = (uintptr_t)number - 1;

		if (index < groups->list.count &&
		    same_step(builder, groups->list.items[index].frame, frame)) {
			chain->group = (uint32_t)index;
			weight_add(&groups->list.items[index].weight, chain->weight);
			groups->list.items[index].count++;
			return NULL;
		}
	}
	chain->group = (uint32_t)groups->list.count;
	TRY(vec_push(&groups->list, (struct chain_group){ frame, chain->weight, 1 }));
	return table_add(&groups->by_frame, hash, (void *)(uintptr_t)groups->list.count);
}

/* Later objects and higher addresses first, which is how perf breaks ties. */
static int compare_places(const void *left, const void *right)
{
	const struct frame *a = ((const struct chain_group *)left)->frame;
	const struct frame *b = ((const struct chain_group *)right)->frame;
	size_t a_object = frame_object(a) ? frame_object(a)->index + 1 : 0;
	size_t b_object = frame_object(b) ? frame_object(b)->index + 1 : 0;

	return COMPARE(b_object, a_object)
		       ?: COMPARE(b->place.offset.value, a->place.offset.value)
		       ?: strcmp(b->function->name, a->function->name)
		       ?: COMPARE(((const struct chain_group *)left)->start,
				  ((const struct chain_group *)right)->start);
}

static int compare_weights(const void *left, const void *right)
{
	const struct chain_group *a = left, *b = right;

	return COMPARE(b->weight.period, a->weight.period) ?: compare_places(a, b);
}

/* Moves the chains of each heavy group together, and forgets the other groups. */
static void gather_heavy_groups(struct tree_builder *builder, struct chain_groups *groups,
				uint64_t least_period, struct chain_rest *chains, size_t count)
{
	size_t end = 0, kept = 0;

	vec_for_each(group, &groups->list) {
		end += group->weight.period >= least_period ? group->count : 0;
		group->start = end;
	}
	for (struct chain_rest *chain = chains + count; chain-- > chains;) {
		struct chain_group *group = chain->left ? &groups->list.items[chain->group] : NULL;

		if (group && group->weight.period >= least_period)
			builder->moved.items[--group->start] = *chain;
	}
	memcpy(chains, builder->moved.items, end * sizeof(*chains));
	vec_for_each(group, &groups->list) {
		if (group->weight.period >= least_period)
			groups->list.items[kept++] = *group;
	}
	groups->list.count = kept;
}

/* Takes the frames that all the chains begin with off them, and gives them to the node. */
static void take_common_run(const struct tree_builder *builder, struct call_node *node,
			    struct chain_rest *chains, size_t count)
{
	ptrdiff_t direction = builder->direction, length = chains->left;

	for (const struct chain_rest *chain = chains + 1; chain < chains + count && length > 1;
	     chain++) {
		ptrdiff_t same = 1, most = MIN(length, (ptrdiff_t)chain->left);

		while (same < most &&
		       same_step(builder, builder->frames[chains->next[same * direction]],
				 builder->frames[chain->next[same * direction]]))
			same++;
		length = same;
	}
	node->frame_count = (size_t)length;
	node->first_id = chains->next;
	for (struct chain_rest *chain = chains; chain < chains + count; chain++) {
		chain->left -= (uint32_t)length;
		if (chain->left)
			chain->next += length * direction;
	}
}

static uint64_t least_child_period(const struct tree_builder *builder, const struct call_node *node)
{
	if (builder->options->mode != GRAPH_FRACTAL)
		return builder->least_period;

	double least = ceil((double)(node->total.period - node->self.period) *
			    (builder->options->threshold / 100));

	return least < 0x1p64 ? (uint64_t)least : UINT64_MAX;
}

static struct error *split(struct tree_builder *builder, struct call_node *node,
			   struct chain_rest *chains, size_t count)
{
	const struct graph_options *options = builder->options;
	bool is_flat = options->mode == GRAPH_FLAT || options->mode == GRAPH_FOLDED;
	AUTO(groups_free) struct chain_groups groups = { 0 };

	for (struct chain_rest *chain = chains; chain < chains + count; chain++) {
		if (chains + count - chain > 2 * CHAIN_PREFETCH_STEP) {
			prefetch(chain[2 * CHAIN_PREFETCH_STEP].next);
			prefetch(builder->frames[*chain[CHAIN_PREFETCH_STEP].next]);
		}
		if (chain->left)
			TRY(join_group(builder, &groups, chain));
		else
			weight_add(&node->self, chain->weight);
	}
	table_free(&groups.by_frame);
	gather_heavy_groups(builder, &groups, least_child_period(builder, node), chains, count);
	if (!groups.list.count)
		return NULL;
	vec_sort(&groups.list, is_flat ? compare_places : compare_weights);
	node->children = TRY_ALLOC(arena_array(builder->arena, groups.list.count, sizeof(*node)));
	vec_for_each(group, &groups.list) {
		struct call_node *child = &node->children[node->child_count++];

		*child = (struct call_node){ .parent = node, .total = group->weight };
		take_common_run(builder, child, chains + group->start, group->count);
		TRY(split(builder, child, chains + group->start, group->count));
	}
	return NULL;
}

uint64_t graph_least_period(const struct event_table *table, const struct graph_options *options)
{
	double least = (double)table->events.items[0].total.period * (options->threshold / 100);

	return least < 0x1p64 ? (uint64_t)least : UINT64_MAX;
}

static struct error *gather_chains(struct tree_builder *builder, const struct histogram *histogram,
				   const struct histogram_entry *entry, struct weight *total)
{
	const struct profile_row *rows = histogram->profile->rows.items;
	size_t count = entry->occurrences.count;
	AUTO_FREE struct chain_occurrence *occurrences =
		TRY_ALLOC(occurrences_unpack(&entry->occurrences));

	TRY(vec_reserve(&builder->chains, count));
	TRY(vec_reserve(&builder->moved, count));
	for (size_t i = 0; i < count; i++) {
		const struct profile_row *row = &rows[occurrences[i].row];
		uint32_t skipped = occurrences[i].skipped;

		if (i + 2 * CHAIN_PREFETCH_STEP < count) {
			prefetch(&rows[occurrences[i + 2 * CHAIN_PREFETCH_STEP].row]);
			prefetch(&rows[occurrences[i + CHAIN_PREFETCH_STEP].row].stack->depth);
		}
		builder->chains.items[builder->chains.count++] =
			(struct chain_rest){ chain_frame_id(row->stack, skipped,
							    builder->direction < 0),
					     row->weight, row->stack->depth - skipped };
		weight_add(total, row->weight);
	}
	return NULL;
}

static struct error *build(const struct histogram *histogram, const struct event_table *table,
			   const struct histogram_entry *entry, const struct graph_options *options,
			   struct arena *arena, struct call_node *root)
{
	AUTO(tree_builder_free)
	struct tree_builder builder = {
		.options = options,
		.frames = histogram->profile->frames.list.items,
		.builds = &histogram->profile->builds,
		.arena = arena,
		.least_period =
			options->mode == GRAPH_FRACTAL ? 0 : graph_least_period(table, options),
		.direction = histogram->options.callers_first ? -1 : 1,
	};

	TRY(gather_chains(&builder, histogram, entry, &root->total));
	return split(&builder, root, builder.chains.items, builder.chains.count);
}

struct error *call_tree_build(const struct histogram *histogram, const struct event_table *table,
			      const struct histogram_entry *entry,
			      const struct graph_options *options, struct arena *arena,
			      struct call_node *root)
{
	*root = (struct call_node){ 0 };
	if (!entry_has_tree(table, entry, options))
		return NULL;
	if (entry->occurrences.count < LARGE_TREE_CHAINS)
		return build(histogram, table, entry, options, arena, root);

	/* Large trees take turns, or each further thread would add their scratch space. */
	LOCK(histogram->large_tree_lock);
	return build(histogram, table, entry, options, arena, root);
}

bool entry_has_tree(const struct event_table *table, const struct histogram_entry *entry,
		    const struct graph_options *options)
{
	return entry->occurrences.count &&
	       (options->mode == GRAPH_FRACTAL ||
		entry->counts[0].total_period >= graph_least_period(table, options));
}

struct ranked_node {
	uint64_t lightness;
	const struct call_node *node;
};

struct ranked_nodes {
	VEC(struct ranked_node) list;
};

static struct error *collect_ends(const struct call_node *node, uint64_t least_period,
				  struct ranked_nodes *ends)
{
	for (size_t i = 0; i < node->child_count; i++)
		TRY(collect_ends(&node->children[i], least_period, ends));
	if (node->self.period && node->self.period >= least_period)
		TRY(vec_push(&ends->list, (struct ranked_node){ ~node->self.period, node }));
	return NULL;
}

struct error *call_tree_ends(const struct call_node *root, uint64_t least_period,
			     struct call_nodes *ends)
{
	AUTO(vec_free) struct ranked_nodes ranked = { 0 };

	TRY(collect_ends(root, least_period, &ranked));
	TRY(sort_by_key(ranked.list.items, ranked.list.count, vec_item_size(&ranked.list)));
	vec_for_each(end, &ranked.list)
		TRY(vec_push(&ends->list, end->node));
	return NULL;
}
