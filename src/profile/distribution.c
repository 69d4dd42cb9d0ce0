#include "profile/distribution.h"

#include <math.h>

enum {
	BUCKET_BITS = 7 /* an octave has 128 buckets */
};

static unsigned bit_count(uint64_t value)
{
	return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* An index is like a floating-point number: an exponent, and then the leading bits. */
static uint16_t index_of(uint64_t value)
{
	unsigned shift = MAX(bit_count(value), BUCKET_BITS + 1) - (BUCKET_BITS + 1);

	return (uint16_t)((shift << BUCKET_BITS) + (value >> shift));
}

static uint64_t mean_of(const struct value_bucket *bucket)
{
	return bucket->sum / bucket->count;
}

static struct error *make_room(struct distribution *distribution, struct arena *arena)
{
	size_t count = distribution->bucket_count;

	if (count & (count - 1))
		return NULL;

	struct value_bucket *buckets =
		TRY_ALLOC(arena_array(arena, MAX(2 * count, 1), sizeof(*buckets)));

	if (count)
		memcpy(buckets, distribution->buckets, count * sizeof(*buckets));
	distribution->buckets = buckets;
	return NULL;
}

static struct error *add_bucket(struct distribution *distribution, struct arena *arena,
				struct value_bucket more)
{
	size_t place = 0;

	/* Without a branch, since values come in no order. */
	for (size_t left = distribution->bucket_count, half; left; left = half) {
		half = left / 2;
		place += (left - half) * (distribution->buckets[place + half].index < more.index);
	}
	if (place < distribution->bucket_count &&
	    distribution->buckets[place].index == more.index) {
		struct value_bucket *bucket = &distribution->buckets[place];

		bucket->count += more.count;
		bucket->sum += more.sum;
		return NULL;
	}
	TRY(make_room(distribution, arena));
	memmove(distribution->buckets + place + 1, distribution->buckets + place,
		(distribution->bucket_count++ - place) * sizeof(more));
	distribution->buckets[place] = more;
	return NULL;
}

static ALWAYS_INLINE struct error *merge(struct distribution **result, struct arena *arena,
					 const struct distribution *more)
{
	struct distribution *sum = *result;

	if (unlikely(!sum)) {
		sum = *result = TRY_ALLOC(arena_new(arena, struct distribution));
		sum->min = sum->time_of_max = UINT64_MAX;
	}
	if (more->max > sum->max ||
	    (more->max == sum->max && more->time_of_max < sum->time_of_max)) {
		sum->max = more->max;
		sum->time_of_max = more->time_of_max;
	}
	sum->min = MIN(sum->min, more->min);
	sum->count += more->count;
	sum->sum_of_squares += more->sum_of_squares;
	for (size_t i = 0; i < more->bucket_count; i++)
		TRY(add_bucket(sum, arena, more->buckets[i]));
	return NULL;
}

struct error *distribution_add(struct distribution **distribution, struct arena *arena,
			       enum distribution_detail detail, uint64_t value, uint64_t time)
{
	struct value_bucket bucket = { index_of(value), 1, value };
	struct distribution one = { 1,
				    value,
				    value,
				    time,
				    (double)value * (double)value,
				    &bucket,
				    detail == DISTRIBUTION_BUCKETS };

	return merge(distribution, arena, &one);
}

struct error *distribution_merge(struct distribution **sum, struct arena *arena,
				 const struct distribution *more)
{
	return more ? merge(sum, arena, more) : NULL;
}

uint64_t distribution_percentile(const struct distribution *distribution, unsigned percent)
{
	if (!distribution)
		return 0;

	uint64_t rank = (distribution->count * percent + 99) / 100, seen = 0;

	for (size_t i = 0; rank < distribution->count && i < distribution->bucket_count; i++) {
		seen += distribution->buckets[i].count;
		if (seen >= rank)
			return rank == 1 ? distribution->min : mean_of(&distribution->buckets[i]);
	}
	return distribution->max;
}

double distribution_relative_error(const struct distribution *distribution, uint64_t sum)
{
	if (!distribution || distribution->count < 2 || !sum)
		return 0;

	double count = (double)distribution->count, mean = (double)sum / count;
	double variance = fmax(distribution->sum_of_squares - count * mean * mean, 0) / (count - 1);

	return 100 * sqrt(variance / count) / mean;
}

void distribution_count_octaves(const struct distribution *distribution,
				uint64_t counts[static OCTAVE_COUNT])
{
	memset(counts, 0, OCTAVE_COUNT * sizeof(*counts));
	for (size_t i = 0; distribution && i < distribution->bucket_count; i++)
		counts[bit_count(mean_of(&distribution->buckets[i]))] +=
			distribution->buckets[i].count;
}
