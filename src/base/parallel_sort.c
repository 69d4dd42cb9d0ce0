#include "base/parallel_sort.h"

enum {
	BUCKET_ITEMS = 2048, /* the least, on average */
	MOST_BUCKETS = 256,
	KEYS_PER_BUCKET = 8, /* that are read to choose the buckets' bounds */
	MANY = 4 * BUCKET_ITEMS,
};

/*
 * A sample sort: each share of the items is dealt into buckets of keys, and each bucket is then
 * sorted by itself, within the cache.
 */
struct bucket_sort {
	uint8_t *items, *dealt;
	size_t count, item_size, share_length;
	uint64_t
		bounds[MOST_BUCKETS * KEYS_PER_BUCKET]; /* where each bucket but the first begins */
	size_t bucket_count, bucket_ends[MOST_BUCKETS];
	uint8_t *buckets;		/* of each item */
	size_t (*places)[MOST_BUCKETS]; /* for each share: its counts, and then where they go */
};

static void bucket_sort_free(struct bucket_sort *sort)
{
	free(sort->dealt);
	free(sort->buckets);
	free(sort->places);
}

static uint64_t key_at(const struct bucket_sort *sort, size_t index)
{
	return load_u64(sort->items + index * sort->item_size, 0);
}

static struct error *choose_bounds(struct bucket_sort *sort)
{
	size_t count = sort->bucket_count * KEYS_PER_BUCKET;

	for (size_t i = 0; i < count; i++)
		sort->bounds[i] = key_at(sort, i * (sort->count / count));
	TRY(sort_by_key(sort->bounds, count, sizeof(*sort->bounds)));
	for (size_t i = 1; i < sort->bucket_count; i++)
		sort->bounds[i - 1] = sort->bounds[i * KEYS_PER_BUCKET];
	return NULL;
}

static struct error *classify(void *context, size_t first, size_t end)
{
	const struct bucket_sort *sort = context;
	size_t *counts = sort->places[first / sort->share_length];

	for (size_t i = first; i < end; i++) {
		size_t bucket = count_keys_up_to(sort->bounds, sort->bucket_count - 1,
						 sizeof(*sort->bounds), key_at(sort, i));

		sort->buckets[i] = (uint8_t)bucket;
		counts[bucket]++;
	}
	return NULL;
}

static void lay_out(struct bucket_sort *sort, size_t share_count)
{
	size_t total = 0;

	for (size_t bucket = 0; bucket < sort->bucket_count; bucket++) {
		for (size_t share = 0; share < share_count; share++) {
			size_t members = sort->places[share][bucket];

			sort->places[share][bucket] = total;
			total += members;
		}
		sort->bucket_ends[bucket] = total;
	}
}

static struct error *deal(void *context, size_t first, size_t end)
{
	const struct bucket_sort *sort = context;
	size_t *places = sort->places[first / sort->share_length], size = sort->item_size;

	for (size_t i = first; i < end; i++)
		memcpy(sort->dealt + places[sort->buckets[i]]++ * size, sort->items + i * size,
		       size);
	return NULL;
}

static struct error *sort_bucket(void *context, size_t bucket)
{
	const struct bucket_sort *sort = context;
	size_t first = bucket ? sort->bucket_ends[bucket - 1] : 0, size = sort->item_size;
	size_t count = sort->bucket_ends[bucket] - first;

	memcpy(sort->items + first * size, sort->dealt + first * size, count * size);
	sort_by_key_with(sort->items + first * size, count, size, sort->dealt + first * size);
	return NULL;
}

struct error *parallel_sort_by_key(struct pool *pool, void *items, size_t count, size_t item_size)
{
	if (count < MANY)
		return sort_by_key(items, count, item_size);

	size_t buckets = MIN(count / BUCKET_ITEMS, (size_t)MOST_BUCKETS);
	size_t shares = MIN(buckets, (size_t)pool_jobs(pool));
	AUTO(bucket_sort_free)
	struct bucket_sort sort = { items,
				    NULL,
				    count,
				    item_size,
				    (count + shares - 1) / shares,
				    .bucket_count = buckets };

	TRY(choose_bounds(&sort));
	/* Where nearly all keys are equal, they are often sorted already. */
	if (sort.bounds[0] == sort.bounds[buckets - 2])
		return sort_by_key(items, count, item_size);
	sort.dealt = TRY_ALLOC(reallocarray(NULL, count, item_size));
	sort.buckets = TRY_ALLOC(malloc(count));
	sort.places = TRY_ALLOC(calloc(shares, sizeof(*sort.places)));
	TRY(pool_for_ranges(pool, count, sort.share_length, classify, &sort));
	lay_out(&sort, shares);
	TRY(pool_for_ranges(pool, count, sort.share_length, deal, &sort));
	return pool_for(pool, buckets, sort_bucket, &sort);
}

/* Items that agree in all their words before `position`. */
struct tied_items {
	struct worded_item *items;
	size_t count;
	uint64_t position;
};

struct word_sort {
	struct pool *pool;
	const struct word_reader *reader;
	VEC(struct tied_items) large; /* each needs the whole pool */
	VEC(struct tied_items)
	small; /* each is some runs of one word, for one thread to go on with */
	struct tied_items current;
};

static void word_sort_free(struct word_sort *sort)
{
	vec_free(&sort->large);
	vec_free(&sort->small);
}

/* Takes the items that have the first one's word off the front. */
static struct tied_items take_run(struct tied_items *sorted)
{
	struct tied_items run = { sorted->items, 1, sorted->position };

	while (run.count < sorted->count && run.items[run.count].word == run.items->word)
		run.count++;
	sorted->items += run.count;
	sorted->count -= run.count;
	return run;
}

/* Moves a run to its next word. If that leaves nothing to sort, it marks the ties instead. */
static bool goes_on(const struct word_reader *reader, struct tied_items *run)
{
	if (run->count > 1 && reader->advance(reader, &run->position, run->items->word))
		return true;
	for (size_t i = 0; i < run->count; i++)
		run->items[i].word = i > 0;
	return false;
}

static struct error *sort_runs(const struct word_reader *reader, struct tied_items sorted)
{
	while (sorted.count) {
		struct tied_items run = take_run(&sorted);

		if (!goes_on(reader, &run))
			continue;
		reader->read(reader, run.position, run.items, run.count);
		TRY(sort_by_key(run.items, run.count, sizeof(*run.items)));
		/* Looping for the last run keeps a long common prefix from recursing. */
		if (sorted.count)
			TRY(sort_runs(reader, run));
		else
			sorted = run;
	}
	return NULL;
}

static struct error *sort_small(void *context, size_t index)
{
	const struct word_sort *sort = context;

	return sort_runs(sort->reader, sort->small.items[index]);
}

static struct error *read_words(void *context, size_t first, size_t end)
{
	const struct word_sort *sort = context;

	sort->reader->read(sort->reader, sort->current.position, sort->current.items + first,
			   end - first);
	return NULL;
}

static struct error *sort_large(struct word_sort *sort, struct tied_items tied)
{
	bool extends_small = false;

	sort->current = tied;
	TRY(pool_for_ranges(sort->pool, tied.count, BUCKET_ITEMS, read_words, sort));
	TRY(parallel_sort_by_key(sort->pool, tied.items, tied.count, sizeof(*tied.items)));
	while (tied.count) {
		struct tied_items run = take_run(&tied);

		if (run.count >= MANY && goes_on(sort->reader, &run))
			TRY(vec_push(&sort->large, run));
		else if (run.count < MANY && extends_small)
			vec_last(&sort->small)->count += run.count;
		else if (run.count < MANY)
			TRY(vec_push(&sort->small, run));
		extends_small = run.count < MANY && vec_last(&sort->small)->count < BUCKET_ITEMS;
	}
	return NULL;
}

struct error *parallel_sort_by_words(struct pool *pool, const struct word_reader *reader,
				     struct worded_item *items, size_t count)
{
	AUTO(word_sort_free) struct word_sort sort = { pool, reader };

	TRY(sort_large(&sort, (struct tied_items){ items, count }));
	while (sort.large.count)
		TRY(sort_large(&sort, sort.large.items[--sort.large.count]));
	return pool_for(pool, sort.small.count, sort_small, &sort);
}
