#include "profile/path_order.h"

enum {
	SORTED_PATHS_AHEAD = 8
};

/* A word packs the ranks of some labels, and 0 after the end. A position counts steps from 1. */
struct path_ordering {
	struct word_reader reader;
	const struct stack_paths *paths;
	bool parts_tracks;   /* by the word at position 0 */
	VEC(uint32_t) ranks; /* by label, from 1 */
	unsigned rank_bits, steps_per_word;
};

static void ordering_free(struct path_ordering *ordering)
{
	vec_free(&ordering->ranks);
}

static int compare_labels(const void *a, const void *b)
{
	return label_compare(*(const struct stack_label *const *)a,
			     *(const struct stack_label *const *)b);
}

static struct error *rank_labels(struct path_ordering *ordering)
{
	AUTO(vec_free) VEC(const struct stack_label *) sorted = { 0 };

	vec_for_each(label, &ordering->paths->labels.list)
		TRY(vec_push(&sorted, *label));
	vec_sort(&sorted, compare_labels);
	TRY(vec_resize(&ordering->ranks, sorted.count));
	for (uint32_t i = 0; i < sorted.count; i++)
		ordering->ranks.items[sorted.items[i]->index] = i + 1;
	ordering->rank_bits = 64 - (unsigned)__builtin_clzll(sorted.count | 1);
	ordering->steps_per_word = 64 / ordering->rank_bits;
	return NULL;
}

static uint64_t word_at(const struct path_ordering *ordering, const struct stack_path *path,
			size_t first)
{
	size_t length = path_length(path);
	uint64_t word = 0;

	for (size_t step = first; step < first + ordering->steps_per_word; step++) {
		word <<= ordering->rank_bits;
		if (step < length)
			word |= ordering->ranks.items[path_step(ordering->paths, path, step)];
	}
	return word;
}

static void read_words(const struct word_reader *reader, uint64_t position,
		       struct worded_item *items, size_t count)
{
	const struct path_ordering *ordering = container_of(reader, struct path_ordering, reader);

	for (size_t i = 0; i < count; i++) {
		const struct stack_path *path = items[i].item;

		if (i + 2 * SORTED_PATHS_AHEAD < count) {
			const struct stack_path *near = items[i + SORTED_PATHS_AHEAD].item;

			prefetch(items[i + 2 * SORTED_PATHS_AHEAD].item);
			prefetch(near->frame_ids + near->depth - MIN(near->depth, position));
		}
		if (position)
			items[i].word = word_at(ordering, path, position - 1);
		else
			items[i].word = ordering->parts_tracks
						? path_track(ordering->paths, path)->index
						: 0;
	}
}

static bool advance(const struct word_reader *reader, uint64_t *position, uint64_t word)
{
	const struct path_ordering *ordering = container_of(reader, struct path_ordering, reader);
	bool has_ended = *position && !(word << (64 - ordering->rank_bits));

	*position += *position ? ordering->steps_per_word : 1;
	return !has_ended;
}

struct error *paths_sort(const struct stack_paths *paths, const struct merged_event *event,
			 struct sorted_paths *sorted)
{
	AUTO(ordering_free)
	struct path_ordering ordering = { { read_words, advance }, paths, .parts_tracks = !event };

	TRY(rank_labels(&ordering));
	TRY(vec_reserve(&sorted->list, paths->by_row.count));
	vec_for_each(path, &paths->by_row)
		if (!event || path_track(paths, path)->event == event)
			sorted->list.items[sorted->list.count++].item = path;
	return parallel_sort_by_words(paths->pool, &ordering.reader, sorted->list.items,
				      sorted->list.count);
}

size_t sorted_paths_add_up(const struct stack_paths *paths, const struct sorted_paths *sorted,
			   size_t first, struct weight *weight)
{
	size_t end = first;

	*weight = (struct weight){ 0 };
	do {
		sorted_paths_prefetch(paths, sorted, end);
		weight_add(weight, path_row(paths, sorted->list.items[end].item)->weight);
	} while (++end < sorted->list.count && sorted->list.items[end].word);
	return end;
}

void sorted_paths_prefetch(const struct stack_paths *paths, const struct sorted_paths *sorted,
			   size_t index)
{
	if (index + 2 * SORTED_PATHS_AHEAD >= sorted->list.count)
		return;

	const struct stack_path *far = sorted->list.items[index + 2 * SORTED_PATHS_AHEAD].item;
	const struct stack_path *near = sorted->list.items[index + SORTED_PATHS_AHEAD].item;

	prefetch(far);
	prefetch(path_row(paths, far));
	prefetch(near->frame_ids);
	prefetch(near->frame_ids + near->depth - 1);
}
