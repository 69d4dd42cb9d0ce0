#include "profile/stack_trim.h"

#include "base/sort.h"

struct ranked_count {
	uint64_t rank; /* lower for a larger share of the event, so the heaviest sort first */
	struct stack_count *count;
};

static uint64_t rank_of(const struct stack_count *count)
{
	double percent = percent_of(count->weight.period, count->track->event->total.period);

	return (uint64_t)((100 - MIN(percent, 100)) * 0x1p56);
}

/* Marks the nodes of a stack as used, and returns how many were not yet. */
static size_t claim_nodes(bool *is_used, const struct stack_node *node)
{
	size_t claimed = 0;

	for (; node->parent && !is_used[node->index]; node = node->parent, claimed++)
		is_used[node->index] = true;
	return claimed;
}

static struct error *drop_callers(struct stack_tree *tree, struct stack_count *count)
{
	const struct stack_label *rare, *tip = count->node->label;
	const struct stack_node *sampled = stack_count_self(count);

	TRY(label_for_name(&tree->labels, "[rare stacks]", LABEL_RARE, &rare));
	TRY(stack_tree_child(tree, count->track->base, rare, &count->node));
	TRY(stack_tree_child(tree, count->node, sampled->label, &count->node));
	return label_kind_is_wait(tip->kind)
		       ? stack_tree_child(tree, count->node, tip, &count->node)
		       : NULL;
}

/* Adds up the counts that have one track and node. */
static struct error *merge_counts(struct stack_tree *tree)
{
	AUTO(table_free) struct table merged = { 0 };
	AUTO(vec_free) VEC(uint32_t) numbers = { 0 };
	struct stack_count *counts = tree->counts.items;

	TRY(vec_resize(&numbers, tree->counts.count));
	TRY(table_reserve(&merged, tree->counts.count));
	tree->counts.count = 0;
	for (size_t i = 0; i < numbers.count; i++) {
		uint64_t key = hash_pair((uint32_t)counts[i].track->index, counts[i].node->index);
		struct stack_count *sum = table_get(&merged, key);

		if (sum) {
			weight_add(&sum->weight, counts[i].weight);
		} else {
			sum = &counts[tree->counts.count++];
			*sum = counts[i];
			TRY(table_add(&merged, key, sum));
		}
		numbers.items[i] = (uint32_t)(sum - counts);
	}
	vec_for_each(number, &tree->count_by_row)
		*number = numbers.items[*number];
	return NULL;
}

static bool fits(const struct stack_tree *tree, size_t limit)
{
	return !tree->counts.count || tree->counts.count + tree->nodes.count <= limit;
}

struct error *stack_tree_trim(struct stack_tree *tree, size_t limit, struct trimmed_stacks *trimmed)
{
	*trimmed = (struct trimmed_stacks){ 0 };
	TRY(vec_resize(&tree->count_by_row, tree->counts.count));
	for (uint32_t row = 0; row < tree->counts.count; row++)
		tree->count_by_row.items[row] = row;
	TRY(merge_counts(tree));
	if (fits(tree, limit))
		return NULL;

	size_t total = tree->counts.count, used = 0;
	AUTO_FREE struct ranked_count *ranked = TRY_ALLOC(calloc(total, sizeof(*ranked)));
	AUTO_FREE bool *is_used = TRY_ALLOC(calloc(tree->nodes.count, sizeof(*is_used)));

	for (size_t i = 0; i < total; i++)
		ranked[i] = (struct ranked_count){ rank_of(&tree->counts.items[i]),
						   &tree->counts.items[i] };
	TRY(sort_by_key(ranked, total, sizeof(*ranked)));
	for (size_t i = 0; i < total; i++) {
		struct stack_count *count = ranked[i].count;
		bool has_callers = count->node->parent != count->track->base;

		if (used <= limit)
			used += 1 + claim_nodes(is_used, count->node);
		if (used > limit && has_callers) {
			trimmed->stacks++;
			trimmed->samples += count->weight.samples;
			TRY(drop_callers(tree, count));
		}
	}
	return merge_counts(tree);
}
