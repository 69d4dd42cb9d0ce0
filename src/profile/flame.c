#include "profile/flame.h"

struct flame_node {
	struct flame_box box;
	struct flame_node *first_child, *next_sibling;
};

static void add_up(const struct stack_tree *tree, const struct merged_event *event, bool is_diff,
		   struct flame_node *nodes)
{
	vec_for_each(count, &tree->counts) {
		struct flame_box *box = &nodes[count->node->index].box;

		if (count->track->event != event)
			continue;
		if (is_diff && count->track->recording == 0)
			box->baseline += count->weight.period;
		else
			weight_add(&box->self, count->weight);
	}
	for (size_t i = tree->nodes.count; i-- > 0;) {
		struct flame_box *box = &nodes[i].box;

		box->node = tree->nodes.items[i];
		box->kind = box->node->label ? box->node->label->kind : LABEL_THREAD;
		weight_add(&box->total, box->self);
		if (box->node->parent) {
			struct flame_box *parent = &nodes[box->node->parent->index].box;

			weight_add(&parent->total, box->total);
			parent->baseline += box->baseline;
		}
	}
}

struct wait_periods {
	uint64_t by_kind[LABEL_OTHER_WAIT - LABEL_SLEEPING + 1];
};

static enum label_kind kind_of_box(const struct flame_box *box, const struct wait_periods *waits)
{
	uint64_t waited = 0;
	size_t commonest = 0;

	for (size_t i = 0; i < ARRAY_SIZE(waits->by_kind); i++) {
		waited += waits->by_kind[i];
		commonest = waits->by_kind[i] > waits->by_kind[commonest] ? i : commonest;
	}
	return box->kind < LABEL_SLEEPING && percent_of(waited, box->total.period) >= WAITING_SHARE
		       ? (enum label_kind)(LABEL_SLEEPING + commonest)
		       : box->kind;
}

static struct error *colour_waits(const struct stack_tree *tree, struct flame_node *nodes)
{
	AUTO_FREE struct wait_periods *waits = TRY_ALLOC(calloc(tree->nodes.count, sizeof(*waits)));

	for (size_t i = tree->nodes.count; --i;) {
		struct flame_box *box = &nodes[i].box;

		if (label_kind_is_wait(box->kind))
			waits[i].by_kind[box->kind - LABEL_SLEEPING] = box->total.period;
		for (size_t kind = 0; kind < ARRAY_SIZE(waits->by_kind); kind++)
			waits[box->node->parent->index].by_kind[kind] += waits[i].by_kind[kind];
		box->kind = kind_of_box(box, &waits[i]);
	}
	return NULL;
}

static int compare_labels(const void *a, const void *b)
{
	return label_compare(*(const struct stack_label *const *)a,
			     *(const struct stack_label *const *)b);
}

/*
 * Links each sampled node to its parent, with siblings in order of name. Only the few labels are
 * sorted, not the many nodes: nodes are bucketed by label, and the buckets linked in turn.
 */
static struct error *link_by_name(const struct stack_tree *tree, struct flame_node *nodes)
{
	size_t count = tree->labels.list.count;

	if (!count)
		return NULL;

	AUTO_FREE struct flame_node **buckets = TRY_ALLOC(calloc(count, sizeof(*buckets)));
	AUTO_FREE const struct stack_label **sorted = TRY_ALLOC(calloc(count, sizeof(*sorted)));

	memcpy(sorted, tree->labels.list.items, count * sizeof(*sorted));
	qsort(sorted, count, sizeof(*sorted), compare_labels);
	for (struct flame_node *node = nodes + 1; node < nodes + tree->nodes.count; node++) {
		struct flame_node **bucket = &buckets[node->box.node->label->index];

		if (node->box.total.samples) {
			node->next_sibling = *bucket;
			*bucket = node;
		}
	}
	while (count--) {
		for (struct flame_node *node = buckets[sorted[count]->index], *next; node;
		     node = next) {
			struct flame_node *parent = &nodes[node->box.node->parent->index];

			next = node->next_sibling;
			node->next_sibling = parent->first_child;
			parent->first_child = node;
		}
	}
	return NULL;
}

static struct flame_node *next_depth_first(struct flame_node *nodes, struct flame_node *node)
{
	if (node->first_child) {
		node->first_child->box.left = node->box.left;
		return node->first_child;
	}
	while (!node->next_sibling) {
		if (!node->box.node->parent)
			return NULL;
		node = &nodes[node->box.node->parent->index];
	}
	node->next_sibling->box.left = node->box.left + node->box.total.period;
	return node->next_sibling;
}

struct error *flame_lay_out(const struct stack_tree *tree, const struct merged_event *event,
			    bool is_diff, struct flame *flame)
{
	AUTO_FREE struct flame_node *nodes = TRY_ALLOC(calloc(tree->nodes.count, sizeof(*nodes)));

	add_up(tree, event, is_diff, nodes);
	if (event_is_of_spans(&event->first))
		TRY(colour_waits(tree, nodes));
	TRY(link_by_name(tree, nodes));
	for (struct flame_node *node = nodes; node; node = next_depth_first(nodes, node))
		TRY(vec_push(&flame->boxes, node->box));
	return NULL;
}

void flame_free(struct flame *flame)
{
	vec_free(&flame->boxes);
}
