#include "profile/prominence.h"

enum {
	CALLER_DISCOUNT = 8 /* a function's own sample counts as much as this many in its callees */
};

/* The percentages of an event that were spent in a node itself and in its callees. */
struct node_shares {
	double self, callees;
};

/*
 * Adds up each label's prominence, going backwards since children come after their parents. A
 * recursive function counts once for each of its boxes.
 */
static void add_up(const struct stack_tree *tree, struct node_shares *by_node, double *by_label)
{
	vec_for_each(count, &tree->counts) {
		double percent =
			percent_of(count->weight.period, count->track->event->total.period);

		by_node[count->node->index].self += percent;
	}
	for (size_t i = tree->nodes.count; --i;) {
		const struct stack_node *node = tree->nodes.items[i];
		struct node_shares *own = &by_node[i], *parent = &by_node[node->parent->index];

		by_label[node->label->index] += own->self + own->callees / CALLER_DISCOUNT;
		if (node->label->kind == LABEL_INLINED || label_kind_is_wait(node->label->kind))
			parent->self += own->self;
		else
			parent->callees += own->self;
		parent->callees += own->callees;
	}
}

static int compare_prominence(const void *left, const void *right)
{
	const struct prominent_label *a = left, *b = right;

	return COMPARE(b->prominence, a->prominence) ?: COMPARE(a->label->index, b->label->index);
}

struct error *rank_by_prominence(const struct stack_tree *tree, struct prominent_labels *ranked)
{
	AUTO(vec_free) VEC(struct node_shares) by_node = { 0 };
	AUTO(vec_free) VEC(double) by_label = { 0 };

	TRY(vec_resize(&by_node, tree->nodes.count));
	TRY(vec_resize(&by_label, tree->labels.list.count));
	add_up(tree, by_node.items, by_label.items);
	vec_for_each(each, &tree->labels.list) {
		const struct function *function = (*each)->function;
		struct prominent_label label = { *each, by_label.items[(*each)->index] };

		if (label.prominence > 0 && function && function->symbol.size)
			TRY(vec_push(&ranked->list, label));
	}
	vec_sort(&ranked->list, compare_prominence);
	return NULL;
}
