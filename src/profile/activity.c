#include "profile/activity.h"

#include "base/parallel_sort.h"

/* Its doublings are whole milliseconds. */
#define FINEST_WIDTH 125000
/* Times and lengths are held to this, 73 years, so that their sums cannot overflow. */
#define LONGEST_TIME (INT64_C(1) << 61)

/* Fewer cells than this take too little memory to be worth a sort. */
#define FEWEST_TO_MERGE ((size_t)1 << 20)
#define CELLS_PER_SHARE 8192

uint64_t activity_slice_width(const struct activity *activity)
{
	return (uint64_t)FINEST_WIDTH << activity->doublings;
}

static int64_t bounded(int64_t time)
{
	return MAX(MIN(time, LONGEST_TIME), -LONGEST_TIME);
}

static int64_t slice_at(const struct activity *activity, int64_t time)
{
	return (time / FINEST_WIDTH - (time % FINEST_WIDTH < 0)) >> activity->doublings;
}

void activity_coarsen(struct activity *activity)
{
	vec_for_each(cell, &activity->cells) {
		if (cell->slice == NO_SLICE)
			continue;
		if (cell->slice & 1)
			cell->period -= (uint64_t)cell->opened * activity_slice_width(activity);
		cell->slice >>= 1;
	}
	activity->first >>= 1;
	activity->last >>= 1;
	activity->doublings++;
}

/* Extends the activity to these slices, which may make all slices wider. */
static void extend(struct activity *activity, int64_t first, int64_t last)
{
	activity->first = activity->has_times ? MIN(activity->first, first) : first;
	activity->last = activity->has_times ? MAX(activity->last, last) : last;
	activity->has_times = true;
	while (activity_slice_count(activity) > MOST_SLICES || activity->first <= NO_SLICE ||
	       activity->last > INT32_MAX)
		activity_coarsen(activity);
}

static struct error *push(struct activity *activity, struct activity_cell cell)
{
	if (unlikely(activity->cells.count >= MAX(2 * activity->merged_count, FEWEST_TO_MERGE)))
		TRY(activity_merge(activity, NULL));
	return vec_push(&activity->cells, cell);
}

struct error *activity_add_untimed(struct activity *activity, struct activity_cell cell)
{
	cell.slice = NO_SLICE;
	cell.samples = 1;
	return push(activity, cell);
}

struct error *activity_add_at(struct activity *activity, struct activity_cell cell, int64_t time)
{
	int64_t slice = slice_at(activity, bounded(time));

	if (unlikely(!activity->has_times || slice < activity->first || slice > activity->last)) {
		extend(activity, slice, slice);
		slice = slice_at(activity, bounded(time));
	}
	cell.slice = (int32_t)slice;
	cell.samples = 1;
	return push(activity, cell);
}

struct error *activity_add_span(struct activity *activity, struct activity_cell cell, int64_t begin)
{
	uint64_t length = cell.period;
	int64_t time = bounded(begin);
	int64_t last_time = time + (int64_t)MIN(length - (length > 0), (uint64_t)LONGEST_TIME);

	extend(activity, slice_at(activity, time), slice_at(activity, last_time));

	int64_t width = (int64_t)activity_slice_width(activity);
	int64_t first = slice_at(activity, time), last = slice_at(activity, last_time);

	if (first == last)
		return activity_add_at(activity, cell, time);
	TRY(push(activity, (struct activity_cell){ cell.subject, cell.place, (int32_t)first,
						   (uint64_t)(first * width - time), .samples = 1,
						   .opened = 1 }));
	return push(activity, (struct activity_cell){ cell.subject, cell.place, (int32_t)last,
						      length - (uint64_t)(last * width - time),
						      .opened = -1 });
}

static void coarsen_to(struct activity *activity, const struct activity *other)
{
	while (activity->doublings < other->doublings)
		activity_coarsen(activity);
}

struct error *activity_absorb(struct activity *activity, struct activity *other)
{
	if (!activity->cells.count) {
		activity_free(activity);
		*activity = *other;
		*other = (struct activity){ 0 };
		return NULL;
	}
	coarsen_to(activity, other);
	coarsen_to(other, activity);
	if (other->has_times)
		extend(activity, other->first, other->last);
	coarsen_to(other, activity);
	TRY(vec_reserve(&activity->cells, other->cells.count));
	vec_for_each(cell, &other->cells)
		activity->cells.items[activity->cells.count++] = *cell;
	activity_free(other);
	return NULL;
}

/* Sorts the cells of one subject, whose member serves as the sort key meanwhile. */
static struct error *sort_by_place_and_slice(struct activity_cell *cells, size_t count)
{
	uint64_t subject = cells->subject;

	for (struct activity_cell *cell = cells; cell < cells + count; cell++)
		cell->subject = (uint64_t)cell->place << 32 | ((uint32_t)cell->slice ^ 1U << 31);

	struct error *error = sort_by_key(cells, count, sizeof(*cells));

	for (struct activity_cell *cell = cells; cell < cells + count; cell++)
		cell->subject = subject;
	return error;
}

static void add_up_repeats(struct activity *activity)
{
	size_t kept = 0;

	vec_for_each(cell, &activity->cells) {
		struct activity_cell *sum = kept ? &activity->cells.items[kept - 1] : NULL;

		if (!sum || sum->subject != cell->subject || sum->place != cell->place ||
		    sum->slice != cell->slice) {
			activity->cells.items[kept++] = *cell;
			continue;
		}
		sum->period += cell->period;
		sum->samples += cell->samples;
		sum->opened += cell->opened;
	}
	activity->merged_count = activity->cells.count = kept;
}

/* Shares of cells that are sorted by subject. No subject is in two. */
struct cell_shares {
	struct activity_cell *cells;
	VEC(size_t) ends;
};

static void shares_free(struct cell_shares *shares)
{
	vec_free(&shares->ends);
}

static size_t end_of_subject(const struct activity_cell *cells, size_t index, size_t count)
{
	while (++index < count && cells[index].subject == cells[index - 1].subject)
		;
	return index;
}

static struct error *sort_share(void *context, size_t share)
{
	const struct cell_shares *shares = context;
	size_t count = shares->ends.items[share];

	for (size_t first = share ? shares->ends.items[share - 1] : 0, end; first < count;
	     first = end) {
		end = end_of_subject(shares->cells, first, count);
		TRY(sort_by_place_and_slice(shares->cells + first, end - first));
	}
	return NULL;
}

struct error *activity_merge(struct activity *activity, struct pool *pool)
{
	AUTO(shares_free) struct cell_shares shares = { activity->cells.items };
	size_t count = activity->cells.count;

	TRY(parallel_sort_by_key(pool, shares.cells, count, sizeof(*shares.cells)));
	for (size_t end = 0; end < count;) {
		end = end_of_subject(shares.cells, MIN(end + CELLS_PER_SHARE, count - 1), count);
		TRY(vec_push(&shares.ends, end));
	}
	TRY(pool_for(pool, shares.ends.count, sort_share, &shares));
	add_up_repeats(activity);
	return NULL;
}
