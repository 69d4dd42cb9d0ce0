#include "cli/tui/outline.h"

static uint64_t entry_id(const struct histogram *histogram, const struct histogram_entry *entry)
{
	const struct key_list *order = &histogram->options.order;
	uint64_t id = 0;

	for (size_t i = 0; i < order->count; i++) {
		if (key_is_metric(order->items[i]))
			continue;

		const struct key_value *value =
			entry_value(entry, histogram_slot(histogram, order->items[i]));

		id = hash_add(id, hash_string(value->text));
		if (value->function)
			id = hash_add(id, value->function->symbol.offset.value);
	}
	return id;
}

static uint64_t node_id(const struct table_outline *outline, uint64_t parent,
			const struct call_node *node)
{
	const struct frame *frame = call_node_frame(outline->histogram, node, 0);
	bool by_function = outline->options->graph.key == GRAPH_BY_FUNCTION;

	return hash_add(hash_add(parent, hash_string(frame->function->name)),
			(by_function ? frame->function->symbol.offset : frame->place.offset).value);
}

static bool is_unfolded(const struct table_outline *outline, uint64_t id)
{
	return outline->unfolds_all != (table_get(&outline->flipped_ids, id) != NULL);
}

static struct error *set_unfolded(struct table_outline *outline, uint64_t id, bool unfold)
{
	if (is_unfolded(outline, id) == unfold)
		return NULL;
	if (unfold != outline->unfolds_all)
		return table_add(&outline->flipped_ids, id, outline);
	table_remove(&outline->flipped_ids, id, outline);
	return NULL;
}

static struct error *tree_of(struct table_outline *outline, const struct histogram_entry *entry,
			     const struct call_node **tree)
{
	struct call_node *root = table_get(&outline->trees, entry->number);

	if (!root) {
		root = TRY_ALLOC(arena_new(&outline->arena, struct call_node));
		TRY(call_tree_build(outline->histogram, outline->table, entry,
				    &outline->options->graph, &outline->arena, root));
		TRY(table_add(&outline->trees, entry->number, root));
	}
	*tree = root;
	return NULL;
}

static struct error *add_children(struct table_outline *outline, struct outline_line parent,
				  const struct call_node *node);

/* The frames of a run stand in one column, under the first. */
static struct error *add_node(struct table_outline *outline, struct outline_line line)
{
	const struct call_node *node = line.node;

	TRY(vec_push(&outline->lines, line));
	if (!line.is_unfolded)
		return NULL;
	for (size_t i = 1; i < node->frame_count; i++) {
		TRY(vec_push(&outline->lines,
			     (struct outline_line){
				     .entry = line.entry,
				     .node = node,
				     .frame = call_node_frame(outline->histogram, node, i),
				     .id = hash_add(line.id, i),
				     .depth = line.depth + 1 }));
	}
	return add_children(outline, line, node);
}

static struct error *add_children(struct table_outline *outline, struct outline_line parent,
				  const struct call_node *node)
{
	const struct graph_options *graph = &outline->options->graph;
	uint64_t whole = graph->mode != GRAPH_FRACTAL ? outline->table->events.items[0].total.period
			 : parent.node		      ? node->total.period - node->self.period
						      : parent.entry->counts[0].total_period;

	for (size_t i = 0; i < graph_shown_count(graph, node->child_count); i++) {
		const struct call_node *child = &node->children[i];
		uint64_t id = node_id(outline, parent.id, child);
		bool can_unfold = child->frame_count > 1 || child->child_count;

		TRY(add_node(outline,
			     (struct outline_line){
				     .entry = parent.entry,
				     .node = child,
				     .frame = call_node_frame(outline->histogram, child, 0),
				     .id = id,
				     .whole = whole,
				     .depth = parent.depth + 1,
				     .can_unfold = can_unfold,
				     .is_unfolded = can_unfold && is_unfolded(outline, id) }));
	}
	return NULL;
}

static struct error *add_entry(struct table_outline *outline, const struct histogram_entry *entry)
{
	struct outline_line line = {
		.entry = entry,
		.frame = entry->first.frame,
		.id = entry_id(outline->histogram, entry),
		.can_unfold = entry_has_tree(outline->table, entry, &outline->options->graph),
	};
	const struct call_node *root;

	line.is_unfolded = line.can_unfold && is_unfolded(outline, line.id);
	TRY(vec_push(&outline->lines, line));
	if (!line.is_unfolded)
		return NULL;
	TRY(tree_of(outline, entry, &root));
	return add_children(outline, line, root);
}

static struct error *make_lines(struct table_outline *outline)
{
	size_t room = outline->options->max_entries ?: SIZE_MAX;

	outline->lines.count = 0;
	vec_for_each(entry, &outline->table->entries) {
		if (room && report_shows(outline->options, outline->table, *entry)) {
			TRY(add_entry(outline, *entry));
			room--;
		}
	}
	return NULL;
}

struct error *outline_show(struct table_outline *outline, const struct histogram *histogram,
			   const struct event_table *table)
{
	outline->histogram = histogram;
	outline->table = table;
	table_free(&outline->trees);
	arena_free(&outline->arena);
	return make_lines(outline);
}

struct error *outline_toggle(struct table_outline *outline, size_t index)
{
	const struct outline_line *line = &outline->lines.items[index];
	const struct call_node *root;

	TRY(set_unfolded(outline, line->id, !line->is_unfolded));
	/* A lone trunk offers no choice, so it opens with its entry. */
	if (!line->node && !line->is_unfolded) {
		TRY(tree_of(outline, line->entry, &root));
		if (root->child_count == 1)
			TRY(set_unfolded(outline, node_id(outline, line->id, root->children),
					 true));
	}
	return make_lines(outline);
}

static struct error *set_tree_unfolded(struct table_outline *outline, uint64_t id,
				       const struct call_node *node, bool unfold)
{
	for (const struct call_node *child = node->children;
	     child && child < node->children + node->child_count; child++)
		TRY(set_tree_unfolded(outline, node_id(outline, id, child), child, unfold));
	return set_unfolded(outline, id, unfold);
}

struct error *outline_unfold_below(struct table_outline *outline, size_t index, bool unfold)
{
	const struct outline_line *line = &outline->lines.items[index];
	const struct call_node *node = line->node;

	if (!line->can_unfold)
		return NULL;
	if (!node)
		TRY(tree_of(outline, line->entry, &node));
	TRY(set_tree_unfolded(outline, line->id, node, unfold));
	return make_lines(outline);
}

struct error *outline_unfold_all(struct table_outline *outline, bool unfold)
{
	table_free(&outline->flipped_ids);
	outline->unfolds_all = unfold;
	return make_lines(outline);
}

size_t outline_find(const struct table_outline *outline, uint64_t id)
{
	for (size_t i = 0; i < outline->lines.count; i++) {
		if (outline->lines.items[i].id == id)
			return i;
	}
	return SIZE_MAX;
}

size_t outline_parent(const struct table_outline *outline, size_t line)
{
	unsigned depth = outline->lines.items[line].depth;

	while (depth && outline->lines.items[line].depth >= depth)
		line--;
	return line;
}

void outline_free(struct table_outline *outline)
{
	vec_free(&outline->lines);
	table_free(&outline->trees);
	table_free(&outline->flipped_ids);
	arena_free(&outline->arena);
}
