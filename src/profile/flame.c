#include "profile/flame.h"

struct branch {
	struct flame_box box;
	struct branch *first_child, *next_sibling;
};

static void add_up(const struct stack_tree *tree, const struct merged_event *event, bool is_diff,
		   struct branch *branches)
{
	vec_for_each(count, &tree->counts) {
		struct flame_box *box = &branches[count->node->index].box;

		if (count->track->event != event)
			continue;
		if (is_diff && count->track->recording == 0)
			box->baseline += count->weight.period;
		else
			weight_add(&box->self, count->weight);
	}
	for (size_t i = tree->nodes.count; i-- > 0;) {
		struct flame_box *box = &branches[i].box;

		box->node = tree->nodes.items[i];
		weight_add(&box->total, box->self);
		if (box->node->parent) {
			struct flame_box *parent = &branches[box->node->parent->index].box;

			weight_add(&parent->total, box->total);
			parent->baseline += box->baseline;
		}
	}
}

static int compare_labels(const void *a, const void *b)
{
	return label_compare(*(const struct label *const *)a, *(const struct label *const *)b);
}

/* Sorts the few labels and not the many nodes: nodes are bucketed by label, then linked in turn. */
static struct error *link_by_name(const struct stack_tree *tree, struct branch *branches)
{
	size_t count = tree->labels.list.count;

	if (!count)
		return NULL;

	AUTO_FREE struct branch **buckets = TRY_ALLOC(calloc(count, sizeof(*buckets)));
	AUTO_FREE const struct label **sorted = TRY_ALLOC(calloc(count, sizeof(*sorted)));

	memcpy(sorted, tree->labels.list.items, count * sizeof(*sorted));
	qsort(sorted, count, sizeof(*sorted), compare_labels);
	for (struct branch *branch = branches + 1; branch < branches + tree->nodes.count;
	     branch++) {
		struct branch **bucket = &buckets[branch->box.node->label->index];

		if (branch->box.total.samples) {
			branch->next_sibling = *bucket;
			*bucket = branch;
		}
	}
	while (count--) {
		for (struct branch *branch = buckets[sorted[count]->index], *next; branch;
		     branch = next) {
			struct branch *parent = &branches[branch->box.node->parent->index];

			next = branch->next_sibling;
			branch->next_sibling = parent->first_child;
			parent->first_child = branch;
		}
	}
	return NULL;
}

static struct branch *next_depth_first(struct branch *branches, struct branch *branch)
{
	if (branch->first_child) {
		branch->first_child->box.left = branch->box.left;
		return branch->first_child;
	}
	while (!branch->next_sibling) {
		if (!branch->box.node->parent)
			return NULL;
		branch = &branches[branch->box.node->parent->index];
	}
	branch->next_sibling->box.left = branch->box.left + branch->box.total.period;
	return branch->next_sibling;
}

struct error *flame_lay_out(const struct stack_tree *tree, const struct merged_event *event,
			    bool is_diff, struct flame *flame)
{
	AUTO_FREE struct branch *branches = TRY_ALLOC(calloc(tree->nodes.count, sizeof(*branches)));

	add_up(tree, event, is_diff, branches);
	TRY(link_by_name(tree, branches));
	for (struct branch *branch = branches; branch; branch = next_depth_first(branches, branch))
		TRY(vec_push(&flame->boxes, branch->box));
	return NULL;
}

void flame_free(struct flame *flame)
{
	vec_free(&flame->boxes);
}
