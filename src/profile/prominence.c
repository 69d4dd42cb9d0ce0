#include "profile/prominence.h"

enum {
	CALLER_DISCOUNT = 8 /* a sample in a function counts for this many in its callees */
};

struct score {
	double prominence;
	const struct stack_node *last_stack; /* so that recursion counts once */
};

static void score_stack(struct score *scores, const struct stack_node *stack, double percent)
{
	bool is_self = true;

	for (const struct stack_node *node = stack; node->parent; node = node->parent) {
		struct score *score = &scores[node->label->index];

		if (score->last_stack != stack)
			score->prominence += is_self ? percent : percent / CALLER_DISCOUNT;
		score->last_stack = stack;
		is_self &= node->label->kind == LABEL_INLINED;
	}
}

static int compare_prominence(const void *left, const void *right)
{
	const struct prominent_label *a = left, *b = right;

	return COMPARE(b->prominence, a->prominence) ?: COMPARE(a->label->index, b->label->index);
}

struct error *rank_by_prominence(const struct stack_tree *tree, struct prominent_labels *ranked)
{
	AUTO(vec_free) VEC(double) percents = { 0 };	 /* by node */
	AUTO(vec_free) VEC(struct score) scores = { 0 }; /* by label */

	TRY(vec_resize(&percents, tree->nodes.count));
	TRY(vec_resize(&scores, tree->labels.list.count));
	vec_for_each(count, &tree->counts)
		percents.items[(*count)->node->index] +=
			percent_of((*count)->weight.period, (*count)->track->event->total.period);
	for (size_t i = 0; i < percents.count; i++)
		if (percents.items[i] > 0)
			score_stack(scores.items, tree->nodes.items[i], percents.items[i]);
	vec_for_each(each, &tree->labels.list) {
		const struct label *label = *each;
		const struct score *score = &scores.items[label->index];

		if (score->last_stack && label->function && label->function->symbol.size)
			TRY(vec_push(&ranked->list,
				     (struct prominent_label){ label, score->prominence }));
	}
	vec_sort(&ranked->list, compare_prominence);
	return NULL;
}
