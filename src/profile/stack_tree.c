#include "profile/stack_tree.h"

#include "profile/path_order.h"

enum {
	PATHS_PER_STEP = 8192,
	PATHS_AHEAD = 8,
};

static struct error *add_node(struct stack_tree *tree, struct stack_node node,
			      struct stack_node **added)
{
	if (tree->nodes.count == UINT32_MAX)
		return error_new(ERROR_LIMIT, "too many distinct stacks");
	node.index = (uint32_t)tree->nodes.count;
	*added = TRY_ALLOC(arena_copy(&tree->arena, &node, sizeof(node)));
	return vec_push(&tree->nodes, *added);
}

static struct error *plant(struct stack_tree *tree, struct stack_paths *paths)
{
	struct stack_node *root;

	stack_tree_free(tree);
	*tree = (struct stack_tree){ paths };
	TRY(vec_resize(&tree->count_by_row, paths->by_row.count));
	return add_node(tree, (struct stack_node){ 0 }, &root);
}

void stack_tree_free(struct stack_tree *tree)
{
	vec_free(&tree->nodes);
	vec_free(&tree->counts);
	vec_free(&tree->count_by_row);
	table_free(&tree->node_table);
	table_free(&tree->count_table);
	arena_free(&tree->arena);
}

/* Goes to the child that has this label, and adds it if need be. */
static struct error *descend(struct stack_tree *tree, uint32_t label, struct stack_node **node)
{
	struct stack_node *parent = *node;
	struct stack_node wanted = { parent, tree->paths->labels.list.items[label],
				     .depth = parent->depth + 1 };
	uint64_t key = hash_pair(parent->index, label);

	if (!parent->first_child) {
		TRY(add_node(tree, wanted, node));
		parent->first_child = *node;
		return NULL;
	}
	*node = parent->first_child->label == wanted.label ? parent->first_child
							   : table_get(&tree->node_table, key);
	if (*node)
		return NULL;
	TRY(add_node(tree, wanted, node));
	return table_add(&tree->node_table, key, *node);
}

static struct error *add_path(struct stack_tree *tree, const struct stack_path *path,
			      struct stack_node **node)
{
	*node = tree->nodes.items[0];
	for (size_t step = 0, length = path_length(path); step < length; step++)
		TRY(descend(tree, path_step(tree->paths, path, step), node));
	return NULL;
}

static struct error *count_row(struct stack_tree *tree, const struct stack_path *path,
			       const struct stack_node *node)
{
	const struct sample_track *track = path_track(tree->paths, path);
	uint64_t key = hash_pair((uint32_t)track->index, node->index);
	uintptr_t number = (uintptr_t)table_get(&tree->count_table, key); /* from 1 */

	if (!number) {
		TRY(vec_push(&tree->counts, (struct stack_count){ track, node }));
		number = tree->counts.count;
		TRY(table_add(&tree->count_table, key, (void *)number));
	}
	tree->count_by_row.items[path_row_number(tree->paths, path)] = (uint32_t)number - 1;
	return NULL;
}

static bool exceeds(const struct stack_tree *tree, size_t limit)
{
	return tree->counts.count && tree->counts.count + tree->nodes.count > limit;
}

/* The latest path of a stack. Many threads run the same stacks, and need not walk them again. */
struct walked_path {
	const struct stack_path *path;
	struct stack_node *node;
};

static bool is_walked(const struct walked_path *walked, const struct stack_path *path)
{
	return walked->path && walked->path->tip == path->tip &&
	       !memcmp(walked->path->outer, path->outer, sizeof(path->outer));
}

/* Stops as soon as the tree is too large. */
static struct error *add_all(struct stack_tree *tree, size_t limit)
{
	const struct stack_paths *paths = tree->paths;
	size_t stacks = stack_set_id_limit(&paths->merged->profile->store.stacks);
	AUTO_FREE struct walked_path *by_stack = TRY_ALLOC(calloc(stacks + 1, sizeof(*by_stack)));

	vec_for_each(path, &paths->by_row) {
		struct walked_path *walked = &by_stack[path_row(paths, path)->stack->id];

		if (vec_last(&paths->by_row) - path >= PATHS_AHEAD)
			prefetch(path_row(paths, path + PATHS_AHEAD)->stack);
		if (!is_walked(walked, path))
			TRY(add_path(tree, path, &walked->node));
		walked->path = path;
		TRY(count_row(tree, path, walked->node));
		if (exceeds(tree, limit))
			break;
	}
	return NULL;
}

const struct stack_label *path_self(const struct stack_paths *paths, const struct stack_path *path)
{
	size_t outermost = path_track(paths, path)->label != NO_LABEL;
	size_t step = path_outer_count(path) + path->depth - 1;

	while (step > outermost && path_label(paths, path, step)->kind == LABEL_INLINED)
		step--;
	return path_label(paths, path, step);
}

static struct error *add_without_callers(struct stack_tree *tree, const struct stack_path *path,
					 const struct stack_label *rare, struct stack_node **node)
{
	const uint32_t labels[] = { path_track(tree->paths, path)->label, rare->index,
				    path_self(tree->paths, path)->index, path->tip };

	*node = tree->nodes.items[0];
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (labels[i] != NO_LABEL)
			TRY(descend(tree, labels[i], node));
	return NULL;
}

/* The rows of one track and path. */
struct ranked_stack {
	uint64_t rank; /* lower for a larger share of the event, so the heaviest sort first */
	uint32_t first,
		count; /* among the sorted paths; `count` is 0 if the row is not the first */
};

struct stack_ranking {
	const struct stack_paths *paths;
	struct sorted_paths sorted;
	VEC(struct ranked_stack) stacks; /* by row, until they are sorted */
	VEC(bool) is_kept;		 /* by row */
};

static void ranking_free(struct stack_ranking *ranking)
{
	vec_free(&ranking->sorted);
	vec_free(&ranking->stacks);
	vec_free(&ranking->is_kept);
}

static struct error *rank_stacks(void *context, size_t first, size_t end)
{
	const struct stack_ranking *ranking = context;

	for (size_t i = first; i < end; i++) {
		const struct worded_item *each = &ranking->sorted.list.items[i];
		struct ranked_stack *ranked =
			&ranking->stacks.items[path_row_number(ranking->paths, each->item)];
		struct weight weight;

		if (each->word) {
			ranked->rank = UINT64_MAX;
			continue;
		}

		size_t count =
			sorted_paths_add_up(ranking->paths, &ranking->sorted, i, &weight) - i;
		double percent = percent_of(
			weight.period, path_track(ranking->paths, each->item)->event->total.period);

		*ranked = (struct ranked_stack){ (uint64_t)((100 - MIN(percent, 100)) * 0x1p56),
						 (uint32_t)i, (uint32_t)count };
	}
	return NULL;
}

static const struct stack_path *path_of(const struct stack_ranking *ranking,
					const struct ranked_stack *stack, size_t member)
{
	return ranking->sorted.list.items[stack->first + member].item;
}

/* Sets `is_kept` for the rows that it adds. */
static struct error *add_heaviest(struct stack_tree *tree, struct stack_ranking *ranking,
				  size_t limit)
{
	vec_for_each(stack, &ranking->stacks) {
		struct stack_node *node;

		if (!stack->count)
			break;
		TRY(add_path(tree, path_of(ranking, stack, 0), &node));
		/* This stack's count is not among them yet, and the root is no box. */
		if (tree->counts.count + tree->nodes.count > limit)
			break;
		for (size_t i = 0; i < stack->count; i++) {
			const struct stack_path *path = path_of(ranking, stack, i);

			ranking->is_kept.items[path_row_number(tree->paths, path)] = true;
			TRY(count_row(tree, path, node));
		}
	}
	return NULL;
}

static bool has_callers(const struct stack_paths *paths, const struct stack_path *path)
{
	return path_length(path) > 1 + (size_t)(path_track(paths, path)->label != NO_LABEL);
}

static struct error *add_trimmed(struct stack_tree *tree, size_t limit)
{
	struct stack_paths *paths = tree->paths;
	AUTO(ranking_free) struct stack_ranking ranking = { paths };
	AUTO(vec_free) VEC(bool) is_first = { 0 }; /* by row: of those with its track and path */
	const struct stack_label *rare = NULL;
	size_t rows = paths->by_row.count;

	TRY(paths_sort(paths, NULL, &ranking.sorted));
	TRY(vec_resize(&ranking.stacks, rows));
	TRY(vec_resize(&ranking.is_kept, rows));
	TRY(pool_for_ranges(paths->pool, rows, PATHS_PER_STEP, rank_stacks, &ranking));
	TRY(vec_resize(&is_first, rows));
	for (size_t row = 0; row < rows; row++)
		is_first.items[row] = ranking.stacks.items[row].count > 0;
	TRY(parallel_sort_by_key(paths->pool, ranking.stacks.items, rows,
				 sizeof(struct ranked_stack)));
	TRY(add_heaviest(tree, &ranking, limit));
	for (size_t row = 0; row < rows; row++) {
		const struct stack_path *path = &paths->by_row.items[row];
		struct stack_node *node;

		if (ranking.is_kept.items[row])
			continue;
		if (row + PATHS_AHEAD < rows)
			prefetch(path[PATHS_AHEAD].frame_ids);
		if (!has_callers(paths, path)) {
			TRY(add_path(tree, path, &node));
		} else {
			if (!rare)
				TRY(label_for_name(&paths->labels, "[rare stacks]", LABEL_RARE,
						   &rare));
			tree->trimmed_stacks += is_first.items[row];
			tree->trimmed_samples += path_row(paths, path)->weight.samples;
			TRY(add_without_callers(tree, path, rare, &node));
		}
		TRY(count_row(tree, path, node));
	}
	return NULL;
}

struct error *stack_tree_make(struct stack_paths *paths, size_t limit, struct stack_tree *tree)
{
	TRY(plant(tree, paths));
	TRY(add_all(tree, limit));
	if (exceeds(tree, limit)) {
		TRY(plant(tree, paths));
		TRY(add_trimmed(tree, limit));
	}
	table_free(&tree->node_table);
	table_free(&tree->count_table);
	return NULL;
}
