#include "profile/flame.h"

enum {
	WAIT_KINDS = LABEL_OTHER_WAIT - LABEL_SLEEPING + 1
};

/* A box to which later paths may still add. */
struct open_box {
	struct flame_box box;
	uint64_t own_period;
	uint64_t waits[WAIT_KINDS];
};

struct flame_walker {
	struct flame_visitor *visitor;
	VEC(struct open_box) open; /* from the root to the end of the latest path */
	uint64_t opened_count;
};

static void walker_free(struct flame_walker *walker)
{
	vec_free(&walker->open);
}

static enum label_kind kind_of_box(const struct open_box *open)
{
	uint64_t waited = 0;
	size_t commonest = 0;

	for (size_t i = 0; i < WAIT_KINDS; i++) {
		waited += open->waits[i];
		commonest = open->waits[i] > open->waits[commonest] ? i : commonest;
	}
	return waited && open->box.kind < LABEL_SLEEPING &&
			       percent_of(waited, open->box.total.period) >= WAITING_SHARE
		       ? (enum label_kind)(LABEL_SLEEPING + commonest)
		       : open->box.kind;
}

static struct error *close_down_to(struct flame_walker *walker, size_t count)
{
	while (walker->open.count > count) {
		struct open_box *open = &walker->open.items[--walker->open.count];
		struct open_box *parent = open->box.depth ? open - 1 : NULL;

		if (label_kind_is_wait(open->box.kind))
			open->waits[open->box.kind - LABEL_SLEEPING] = open->box.total.period;
		open->box.kind = kind_of_box(open);
		if (open->box.total.samples || !parent)
			TRY(walker->visitor->visit(walker->visitor, &open->box));
		if (!parent)
			break;
		weight_add(&parent->box.total, open->box.total);
		parent->box.baseline += open->box.baseline;
		for (size_t i = 0; i < WAIT_KINDS; i++)
			parent->waits[i] += open->waits[i];
	}
	return NULL;
}

/* A box's children begin at its left edge, and its own samples show as the gap on their right. */
static struct error *open_above(struct flame_walker *walker, const struct stack_label *label)
{
	const struct open_box *parent = vec_last(&walker->open);
	struct flame_box box = {
		.number = ++walker->opened_count,
		.label = label,
		.left = parent->box.left + parent->box.total.period - parent->own_period,
		.depth = parent->box.depth + 1,
		.kind = label->kind,
	};

	return vec_push(&walker->open, (struct open_box){ box });
}

struct error *flame_walk(const struct stack_paths *paths, const struct sorted_paths *sorted,
			 bool is_diff, struct flame_visitor *visitor)
{
	AUTO(walker_free) struct flame_walker walker = { visitor };

	TRY(vec_push(&walker.open, (struct open_box){ .box.kind = LABEL_THREAD }));
	for (size_t i = 0; i < sorted->list.count; i++) {
		const struct worded_item *each = &sorted->list.items[i];
		const struct stack_path *path = each->item;
		struct weight weight = path_row(paths, path)->weight;

		sorted_paths_prefetch(paths, sorted, i);
		if (i && !each->word)
			TRY(close_down_to(&walker,
					  1 + paths_common_length(paths, each[-1].item, path)));
		while (walker.open.count <= path_length(path))
			TRY(open_above(&walker, path_label(paths, path, walker.open.count - 1)));

		struct open_box *end = vec_last(&walker.open);

		if (is_diff && path_track(paths, path)->recording == 0) {
			end->box.baseline += weight.period;
		} else {
			weight_add(&end->box.total, weight);
			end->own_period += weight.period;
		}
	}
	return close_down_to(&walker, 0);
}
