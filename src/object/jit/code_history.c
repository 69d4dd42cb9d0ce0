#include "object/jit/code_history.h"

#include "base/sort.h"

/* The leaves under one piece of code, numbered as nodes. */
struct leaves {
	size_t first, end;
};

struct error *code_history_add(struct code_history *history, struct jit_code code)
{
	code.size = MIN(code.size, UINT64_MAX - code.start.value);
	if (history->codes.count >= UINT32_MAX)
		return error_no_memory();
	return code.size ? vec_push(&history->codes, code) : NULL;
}

static struct error *gather_bounds(struct code_history *history)
{
	size_t kept = 0;

	TRY(vec_reserve(&history->bounds, 2 * history->codes.count));

	uint64_t *bounds = history->bounds.items;

	vec_for_each(code, &history->codes) {
		bounds[history->bounds.count++] = code->start.value;
		bounds[history->bounds.count++] = code->start.value + code->size;
	}
	TRY(sort_by_key(bounds, history->bounds.count, sizeof(*bounds)));
	vec_for_each(bound, &history->bounds) {
		if (!kept || *bound != bounds[kept - 1])
			bounds[kept++] = *bound;
	}
	history->bounds.count = kept;
	return NULL;
}

/* Node 1 is the root, and node N's children are 2N and 2N + 1. 0 if it is below all code. */
static size_t leaf_of(const struct code_history *history, uint64_t address)
{
	size_t count = history->bounds.count;
	size_t reached = count_keys_up_to(history->bounds.items, count, sizeof(address), address);

	return reached ? count + reached - 1 : 0;
}

static struct leaves leaves_under(const struct code_history *history, const struct jit_code *code)
{
	size_t first = leaf_of(history, code->start.value);
	uint64_t end = code->start.value + code->size;
	bool is_undivided = history->bounds.items[first - history->bounds.count + 1] == end;

	return (struct leaves){ first, is_undivided ? first + 1 : leaf_of(history, end) };
}

/* Until `entries` is allocated, this only counts. */
static void list_in_node(struct code_history *history, size_t node, size_t code)
{
	size_t place = history->node_ends.items[node]++;

	if (history->entries.count)
		history->entries.items[place] = (uint32_t)code;
}

static void list_in_tree(struct code_history *history, struct leaves range, size_t code)
{
	for (unsigned level = 1; range.first < range.end;
	     range.first /= 2, range.end /= 2, level++) {
		if (range.first % 2)
			list_in_node(history, range.first++, code);
		if (range.end % 2)
			list_in_node(history, --range.end, code);
		history->height = MAX(history->height, level);
	}
}

struct error *code_history_finish(struct code_history *history)
{
	AUTO(vec_free) VEC(struct leaves) ranges = { 0 };
	size_t total = 0;

	TRY(sort_by_key(history->codes.items, history->codes.count, sizeof(struct jit_code)));
	TRY(gather_bounds(history));
	TRY(vec_resize(&history->node_ends, 2 * history->bounds.count));
	TRY(vec_resize(&ranges, history->codes.count));
	for (size_t i = 0; i < ranges.count; i++) {
		ranges.items[i] = leaves_under(history, &history->codes.items[i]);
		list_in_tree(history, ranges.items[i], i);
	}
	/* Each node's count becomes its start, and listing the codes again moves that to its end.
	 */
	vec_for_each(end, &history->node_ends) {
		size_t count = *end;

		*end = total;
		total += count;
	}
	TRY(vec_resize(&history->entries, total));
	for (size_t i = 0; i < ranges.count; i++)
		list_in_tree(history, ranges.items[i], i);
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
