#include "recording/read/order.h"

#include "base/sort.h"

#define FETCH_DISTANCE (2 * KIB)
#define MERGE_FETCH_DISTANCE KIB

static inline bool comes_before(const struct sorted_run *a, const struct sorted_run *b)
{
	return unlikely(a->head.time == b->head.time) ? a->sequence < b->sequence
						      : a->head.time < b->head.time;
}

static inline void exchange(struct sorted_run **a, struct sorted_run **b)
{
	struct sorted_run *kept = *a;

	*a = *b;
	*b = kept;
}

static void sift_up(struct sorted_run **heap, size_t at)
{
	for (; at && comes_before(heap[at], heap[(at - 1) / 2]); at = (at - 1) / 2)
		exchange(&heap[at], &heap[(at - 1) / 2]);
}

static inline void sift_down(struct sorted_run **heap, size_t count)
{
	for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && comes_before(heap[child + 1], heap[child]);
		if (!comes_before(heap[child], heap[at]))
			break;
		exchange(&heap[at], &heap[child]);
	}
}

static void free_run(struct sorted_run *run)
{
	if (run)
		record_block_release(run->block);
	free(run);
}

static struct error *end_run(struct time_order *order)
{
	if (!order->growing.block)
		return NULL;

	AUTO_FREE struct sorted_run *run = TRY_ALLOC(malloc(sizeof(*run)));

	*run = order->growing;
	order->newest = order->heap.count ? MAX(order->newest, run->last_time) : run->last_time;
	TRY(vec_push(&order->heap, TAKE(run)));
	sift_up(order->heap.items, order->heap.count - 1);
	order->growing = (struct sorted_run){ 0 };
	return NULL;
}

static struct error *start_run(struct time_order *order, const struct raw_record *raw,
			       const struct record *record)
{
	/* All that was released has been taken, and a straggler must wait for the next release. */
	order->released_until = 0;
	TRY(end_run(order));
	order->growing = (struct sorted_run){
		.head = *record,
		.sequence = order->sequence++,
		.end = raw->data,
		.block = record_block_retain(raw->block),
		.was_compressed = raw->was_compressed,
	};
	order->growing.head.offset = raw->offset;
	order->growing.head.is_stable = record_block_is_stable(raw->block);
	return NULL;
}

/* Extends the run by the matching samples that begin `rest`, and returns their size. */
static size_t extend_run(struct time_order *order, struct sample_pattern pattern, struct bytes rest)
{
	struct sorted_run *run = &order->growing;
	uint64_t last_time = run->last_time, time;
	size_t size = rest.size;
	struct record_header header;
	const struct event *event;

	while ((time = sample_pattern_time(pattern, &order->met, rest, &header, &event)) &&
	       time >= last_time) {
		prefetch(rest.data + FETCH_DISTANCE);
		prefetch(rest.data + FETCH_DISTANCE + CACHE_LINE);
		loss_log_note_time(&order->losses,
				   pattern.cpu_place ? load_u32(rest.data + pattern.cpu_place, 0)
						     : NO_CPU,
				   time);
		rest = (struct bytes){ rest.data + header.size, rest.size - header.size };
		last_time = time;
	}
	run->last_time = last_time;
	run->end += size - rest.size;
	return size - rest.size;
}

struct error *time_order_add(struct time_order *order, struct record_stream *stream,
			     const struct raw_record *raw, const struct record *record)
{
	struct sorted_run *run = &order->growing;

	if (raw->data != run->end || raw->block != run->block || record->time < run->last_time)
		TRY(start_run(order, raw, record));
	run->end += record->size;
	run->last_time = record->time;
	if (record->time < order->forced_until)
		order->misplaced_records++;
	else
		record_stream_skip(stream, raw,
				   extend_run(order,
					      sample_pattern_of(stream->info, &order->met, record),
					      record_stream_peek(stream, raw)));
	return NULL;
}

struct error *time_order_end_round(struct time_order *order)
{
	TRY(end_run(order));
	if (order->heap.count) {
		order->released_until = order->newest_of_last_round;
		order->newest_of_last_round = order->newest;
	}
	return NULL;
}

struct error *time_order_release_all(struct time_order *order)
{
	order->released_until = UINT64_MAX;
	return end_run(order);
}

struct error *time_order_release_half(struct time_order *order)
{
	AUTO(vec_free) VEC(uint64_t) ends = { 0 };

	TRY(end_run(order));
	vec_for_each(run, &order->heap)
		TRY(vec_push(&ends, (*run)->last_time));
	TRY(sort_by_key(ends.items, ends.count, sizeof(uint64_t)));
	order->released_until = ends.count ? ends.items[ends.count / 2] : 0;
	order->forced_until = MAX(order->forced_until, order->released_until);
	return NULL;
}

/* The run was checked when it was added, but a mapped file can change under us. */
static bool identify_head(struct sorted_run *run, const struct recording_info *info,
			  struct met_ids *met, struct bytes rest)
{
	struct record head;

	if (rest.size < RECORD_HEADER_SIZE || record_at(rest.data).size > rest.size ||
	    !record_identify(info, rest.data, &head) || head.size < RECORD_HEADER_SIZE ||
	    head.size > rest.size || !head.time)
		return false;
	head.offset = run->head.offset;
	head.is_stable = run->head.is_stable;
	run->head = head;
	run->pattern = sample_pattern_of(info, met, &head);
	return true;
}

/* Returns false at the end of the run. */
static inline bool advance(struct sorted_run *run, const struct recording_info *info,
			   struct met_ids *met)
{
	struct record *head = &run->head;
	struct bytes rest = { head->data + head->size,
			      (size_t)(run->end - head->data) - head->size };
	struct record_header header;

	head->offset += run->was_compressed ? 0 : head->size;
	prefetch(rest.data + MERGE_FETCH_DISTANCE);
	prefetch(rest.data + MERGE_FETCH_DISTANCE + CACHE_LINE);
	head->time = sample_pattern_time(run->pattern, met, rest, &header, &head->event);
	if (unlikely(!head->time))
		return identify_head(run, info, met, rest);
	head->data = rest.data;
	head->misc = header.misc;
	head->size = header.size;
	return true;
}

size_t time_order_take(struct time_order *order, const struct recording_info *info,
		       struct record *records, size_t most)
{
	struct sorted_run **heap = order->heap.items;
	size_t runs = order->heap.count, count = 0;
	uint64_t until = order->released_until;

	if (order->spent || !runs)
		return 0;
	while (count < most && heap[0]->head.time <= until) {
		record_copy(&records[count++], &heap[0]->head);
		if (unlikely(!advance(heap[0], info, &order->met))) {
			order->spent = heap[0];
			heap[0] = heap[--order->heap.count];
			sift_down(heap, order->heap.count);
			break;
		}
		sift_down(heap, runs);
	}
	return count;
}

void time_order_forget_taken(struct time_order *order)
{
	if (order->spent)
		free_run(TAKE(order->spent));
}

void time_order_free(struct time_order *order)
{
	vec_for_each(run, &order->heap)
		free_run(*run);
	record_block_release(order->growing.block);
	free_run(order->spent);
	vec_free(&order->heap);
	loss_log_free(&order->losses);
	*order = (struct time_order){ 0 };
}
