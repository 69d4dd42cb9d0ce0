#include "object/jit/code_history.h"

#include "base/sort.h"

/* A start or an end. Code N has the edges 2N and 2N + 1. */
struct edge {
	uint64_t address;
	uint64_t number;
};

struct error *code_history_add(struct code_history *history, struct jit_code code)
{
	code.size = MIN(code.size, UINT64_MAX - code.start.value);
	if (history->codes.count >= UINT32_MAX / 2)
		return error_no_memory();
	return code.size ? vec_push(&history->codes, code) : NULL;
}

/* Also finds, for each edge, which bound it is. */
static struct error *gather_bounds(struct code_history *history, uint32_t *bound_of_edge)
{
	AUTO(vec_free) VEC(struct edge) edges = { 0 };

	TRY(vec_resize(&edges, 2 * history->codes.count));
	for (size_t i = 0; i < edges.count; i++) {
		const struct jit_code *code = &history->codes.items[i / 2];

		edges.items[i] = (struct edge){ code->start.value + (i % 2 ? code->size : 0), i };
	}
	TRY(sort_by_key(edges.items, edges.count, sizeof(struct edge)));
	vec_for_each(edge, &edges) {
		if (!history->bounds.count || edge->address != *vec_last(&history->bounds))
			TRY(vec_push(&history->bounds, edge->address));
		bound_of_edge[edge->number] = (uint32_t)(history->bounds.count - 1);
	}
	return NULL;
}

/* Node 1 is the root, and node N's children are 2N and 2N + 1. 0 if it is below all code. */
static size_t leaf_of(const struct code_history *history, uint64_t address)
{
	size_t count = history->bounds.count;
	size_t reached = count_keys_up_to(history->bounds.items, count, sizeof(address), address);

	return reached ? count + reached - 1 : 0;
}

/* Until `entries` is allocated, this only counts. */
static void list_in_node(struct code_history *history, size_t node, size_t code)
{
	size_t place = history->node_ends.items[node]++;

	if (history->entries.count)
		history->entries.items[place] = (uint32_t)code;
}

static void list_in_tree(struct code_history *history, const uint32_t *bound_of_edge)
{
	for (size_t code = 0; code < history->codes.count; code++) {
		size_t first = history->bounds.count + bound_of_edge[2 * code];
		size_t end = history->bounds.count + bound_of_edge[2 * code + 1];

		for (unsigned level = 1; first < end; first /= 2, end /= 2, level++) {
			if (first % 2)
				list_in_node(history, first++, code);
			if (end % 2)
				list_in_node(history, --end, code);
			history->height = MAX(history->height, level);
		}
	}
}

struct error *code_history_finish(struct code_history *history)
{
	AUTO(vec_free) VEC(uint32_t) bound_of_edge = { 0 };
	size_t total = 0;

	TRY(sort_by_key(history->codes.items, history->codes.count, sizeof(struct jit_code)));
	TRY(vec_resize(&bound_of_edge, 2 * history->codes.count));
	TRY(gather_bounds(history, bound_of_edge.items));
	TRY(vec_resize(&history->node_ends, 2 * history->bounds.count));
	list_in_tree(history, bound_of_edge.items);
	/* Each count becomes a start, which listing the codes again moves to the end. */
	vec_for_each(end, &history->node_ends) {
		size_t count = *end;

		*end = total;
		total += count;
	}
	TRY(vec_resize(&history->entries, total));
	list_in_tree(history, bound_of_edge.items);
	return NULL;
}

/* One more than the node's last entry below `limit`, or 0. */
static size_t latest_in_node(const struct code_history *history, size_t node, size_t limit)
{
	const uint32_t *entries = history->entries.items;
	size_t first = history->node_ends.items[node - 1];
	size_t low = first, high = history->node_ends.items[node];

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (entries[middle] < limit)
			low = middle + 1;
		else
			high = middle;
	}
	return low > first ? (size_t)entries[low - 1] + 1 : 0;
}

/* Looks among the first `limit` codes. */
static const struct jit_code *latest_over(const struct code_history *history,
					  struct runtime_addr address, size_t limit)
{
	size_t node = leaf_of(history, address.value), latest = 0;

	for (unsigned level = 0; node && level < history->height; node /= 2, level++) {
		size_t in_node = latest_in_node(history, node, limit);

		latest = MAX(latest, in_node);
	}
	return latest ? &history->codes.items[latest - 1] : NULL;
}

const struct jit_code *code_history_find(const struct code_history *history,
					 struct runtime_addr address, uint64_t time)
{
	size_t limit = history->codes.count;

	if (limit && time < vec_last(&history->codes)->time)
		limit = count_keys_up_to(history->codes.items, limit, sizeof(struct jit_code),
					 time);
	return latest_over(history, address, limit);
}

const struct jit_code *code_history_find_only(const struct code_history *history,
					      struct runtime_addr address)
{
	const struct jit_code *last = latest_over(history, address, history->codes.count);

	if (last && latest_over(history, address, (size_t)(last - history->codes.items)))
		return NULL;
	return last;
}

void code_history_free(struct code_history *history)
{
	vec_free(&history->codes);
	vec_free(&history->bounds);
	vec_free(&history->node_ends);
	vec_free(&history->entries);
}
