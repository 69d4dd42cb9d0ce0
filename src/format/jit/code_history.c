#include "format/jit/code_history.h"

#include "base/sort.h"

/* The start or the end of a piece of code. An index's Nth code has the edges 2N and 2N + 1. */
struct code_edge {
	uint64_t address;
	uint64_t number;
};

struct error *code_history_add(struct code_history *history, struct jit_code code)
{
	code.size = MIN(code.size, UINT64_MAX - code.start.value);
	if (history->codes.count + 1 >= MAX_CODES)
		return error_no_memory();
	return code.size ? vec_push(&history->codes, code) : NULL;
}

static size_t size_of(struct code_range range)
{
	return range.end - range.first;
}

/* Lists the distinct edge addresses in `bounds`, and maps each edge to its bound. */
static struct error *gather_bounds(struct code_index *index, const struct jit_code *codes,
				   uint32_t *bound_of_edge)
{
	AUTO(vec_free) VEC(struct code_edge) edges = { 0 };

	TRY(vec_resize(&edges, 2 * size_of(index->codes)));
	for (size_t i = 0; i < edges.count; i++) {
		const struct jit_code *code = &codes[index->codes.first + i / 2];

		edges.items[i] =
			(struct code_edge){ code->start.value + (i % 2 ? code->size : 0), i };
	}
	TRY(sort_by_key(edges.items, edges.count, sizeof(struct code_edge)));
	vec_for_each(edge, &edges) {
		if (!index->bounds.count || edge->address != *vec_last(&index->bounds))
			TRY(vec_push(&index->bounds, edge->address));
		bound_of_edge[edge->number] = (uint32_t)(index->bounds.count - 1);
	}
	return NULL;
}

/* Returns an address's leaf, or 0 below all code. The root is 1; N has children 2N and 2N + 1. */
static size_t leaf_of(const struct code_index *index, uint64_t address)
{
	size_t count = index->bounds.count;
	size_t reached = count_keys_up_to(index->bounds.items, count, sizeof(address), address);

	return reached ? count + reached - 1 : 0;
}

/* Lists a code in a node. Until `entries` is allocated, it only counts the node's entries. */
static void list_in_node(struct code_index *index, size_t node, size_t code)
{
	size_t place = index->node_ends.items[node]++;

	if (index->entries.count)
		index->entries.items[place] = (uint32_t)(index->codes.first + code);
}

static void list_in_tree(struct code_index *index, const uint32_t *bound_of_edge)
{
	for (size_t code = 0; code < size_of(index->codes); code++) {
		size_t first = index->bounds.count + bound_of_edge[2 * code];
		size_t end = index->bounds.count + bound_of_edge[2 * code + 1];

		for (unsigned level = 1; first < end; first /= 2, end /= 2, level++) {
			if (first % 2)
				list_in_node(index, first++, code);
			if (end % 2)
				list_in_node(index, --end, code);
			index->height = MAX(index->height, level);
		}
	}
}

static struct error *index_build(struct code_index *index, const struct jit_code *codes)
{
	AUTO(vec_free) VEC(uint32_t) bound_of_edge = { 0 };
	size_t total = 0;

	TRY(vec_resize(&bound_of_edge, 2 * size_of(index->codes)));
	TRY(gather_bounds(index, codes, bound_of_edge.items));
	TRY(vec_resize(&index->node_ends, 2 * index->bounds.count));
	list_in_tree(index, bound_of_edge.items);
	/* Turn each node's count into its start. The second pass advances that to its end. */
	vec_for_each(end, &index->node_ends) {
		size_t count = *end;

		*end = total;
		total += count;
	}
	TRY(vec_resize(&index->entries, total));
	list_in_tree(index, bound_of_edge.items);
	return NULL;
}

static void index_free(struct code_index *index)
{
	vec_free(&index->bounds);
	vec_free(&index->node_ends);
	vec_free(&index->entries);
}

/* Sorts new code by time, and makes both ends of the windows rise, since both are searched. */
static struct error *order_in_time(struct jit_code *codes, struct code_range added)
{
	TRY(sort_by_key(codes + added.first, size_of(added), sizeof(*codes)));
	for (size_t i = MAX(added.first, 1); i < added.end; i++) {
		codes[i].came.by = MAX(codes[i].came.by, codes[i - 1].came.by);
		codes[i].came.since = MAX(codes[i].came.since, codes[i - 1].came.since);
	}
	return NULL;
}

struct error *code_history_index(struct code_history *history)
{
	AUTO(index_free) struct code_index index = { code_history_all(history) };

	if (history->indexes.count)
		index.codes.first = vec_last(&history->indexes)->codes.end;
	if (code_range_is_empty(index.codes))
		return NULL;
	TRY(order_in_time(history->codes.items, index.codes));
	while (history->indexes.count &&
	       size_of(vec_last(&history->indexes)->codes) <= 2 * size_of(index.codes)) {
		index.codes.first = vec_last(&history->indexes)->codes.first;
		index_free(&history->indexes.items[--history->indexes.count]);
	}
	TRY(index_build(&index, history->codes.items));
	TRY(vec_push(&history->indexes, index));
	index = (struct code_index){ 0 };
	return NULL;
}

/* Returns the position of the first entry from `low` to `high` that is not below `code`. */
static size_t seek_entry(const uint32_t *entries, size_t low, size_t high, size_t code)
{
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (entries[middle] < code)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Widens `found` to take in the index's codes in `wanted` that lie over the address. */
static void search_index(const struct code_index *index, struct runtime_addr address,
			 struct code_range wanted, struct code_range *found)
{
	const uint32_t *entries = index->entries.items;
	size_t node = leaf_of(index, address.value);

	for (unsigned level = 0; node && level < index->height; node /= 2, level++) {
		size_t high = index->node_ends.items[node];
		size_t low =
			seek_entry(entries, index->node_ends.items[node - 1], high, wanted.first);

		high = seek_entry(entries, low, high, wanted.end);
		if (low < high) {
			found->first = MIN(found->first, entries[low]);
			found->end = MAX(found->end, (size_t)entries[high - 1] + 1);
		}
	}
}

struct code_range code_history_over(const struct code_history *history, struct runtime_addr address,
				    struct code_range range)
{
	struct code_range found = { SIZE_MAX, 0 };

	if (code_range_is_empty(range))
		return found;
	vec_for_each(index, &history->indexes)
		if (index->codes.first < range.end && range.first < index->codes.end)
			search_index(index, address, range, &found);
	return found;
}

/* Counts the codes whose time at `offset` in struct jit_code is at or before `time`. */
static size_t count_up_to(const struct code_history *history, size_t offset, uint64_t time)
{
	size_t count = history->codes.count, stride = sizeof(struct jit_code);
	const uint8_t *times = (const uint8_t *)history->codes.items + offset;

	if (time < load_u64(times, 0))
		return 0;
	if (time >= load_u64(times + (count - 1) * stride, 0))
		return count;
	return count_keys_up_to(times, count, stride, time);
}

static size_t count_sure(const struct code_history *history, uint64_t time)
{
	return count_up_to(history, offsetof(struct jit_code, came.by), time);
}

struct code_range code_history_at(const struct code_history *history, struct runtime_addr address,
				  struct time_window when, bool *is_occupied)
{
	*is_occupied = false;
	if (!history->codes.count)
		return code_history_all(history);

	size_t sure = count_sure(history, when.since);
	size_t possible = count_up_to(history, offsetof(struct jit_code, came.since), when.by);
	struct code_range before =
		code_history_over(history, address, (struct code_range){ 0, sure });
	struct code_range since =
		code_history_over(history, address, (struct code_range){ sure, possible });

	*is_occupied = !code_range_is_empty(before);
	return *is_occupied ? (struct code_range){ before.end - 1, MAX(before.end, since.end) }
			    : since;
}

struct code_range code_history_first_over(const struct code_history *history,
					  struct runtime_addr address)
{
	struct code_range range = code_history_over(history, address, code_history_all(history));

	if (code_range_is_empty(range))
		return range;
	range.end = count_sure(history, history->codes.items[range.first].came.by);
	return code_history_over(history, address, range);
}

void code_history_free(struct code_history *history)
{
	vec_for_each(index, &history->indexes)
		index_free(index);
	vec_free(&history->indexes);
	vec_free(&history->codes);
}
