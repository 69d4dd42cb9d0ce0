#include "capture/live.h"

#include "base/sort.h"
#include "capture/synthesize.h"

/* Nanoseconds in which a record that already has its time may not yet be in its ring. */
#define SETTLING_TIME 5000000

struct queued {
	uint64_t time;
	uint64_t offset; /* in `records` */
};

struct live {
	struct record_source source;
	struct capture *capture;
	struct text records, spare;
	VEC(struct queued) queue; /* in time order */
	size_t next, ready;	  /* of the queue: those before `ready` may be yielded */
};

static struct error *next_record(struct record_source *source, struct record *record)
{
	struct live *live = container_of(source, struct live, source);

	*record = (struct record){ 0 };
	if (live->next < live->ready) {
		size_t offset = live->queue.items[live->next++].offset;

		capture_next_record(live->capture, &live->records, &offset, record);
	}
	return NULL;
}

/* Forgets the records that were yielded. */
static struct error *compact(struct live *live)
{
	struct text kept = live->spare;
	struct record record;

	kept.size = 0;
	for (size_t i = live->next; i < live->queue.count; i++) {
		size_t offset = live->queue.items[i].offset;

		if (capture_next_record(live->capture, &live->records, &offset, &record))
			text_put(&kept, record.data, record.size);
	}
	live->spare = live->records;
	live->records = kept;
	live->queue.count = live->next = live->ready = 0;
	return text_error(&kept);
}

/* Adds what `read` appends, and releases what is no later than `horizon`. */
static struct error *
refill(struct live *live, struct error *(*read)(struct capture *, struct text *), uint64_t horizon)
{
	struct record record;

	TRY(compact(live));
	TRY(read(live->capture, &live->records));
	for (size_t offset = 0;
	     capture_next_record(live->capture, &live->records, &offset, &record);)
		TRY(vec_push(&live->queue, (struct queued){ record.time, record.offset }));
	TRY(sort_by_key(live->queue.items, live->queue.count, sizeof(struct queued)));
	live->ready = count_keys_up_to(live->queue.items, live->queue.count, sizeof(struct queued),
				       horizon);
	return NULL;
}

struct error *live_open(const struct capture_options *options, struct live **result)
{
	AUTO(live_closep) struct live *live = TRY_ALLOC(calloc(1, sizeof(*live)));

	TRY(capture_open(options, &live->capture));
	live->source = (struct record_source){ next_record, capture_info(live->capture) };
	TRY(refill(live, capture_start, 0));
	*result = TAKE(live);
	return NULL;
}

void live_close(struct live *live)
{
	if (live->capture)
		capture_close(live->capture);
	text_free(&live->records);
	text_free(&live->spare);
	vec_free(&live->queue);
	free(live);
}

struct record_source *live_source(struct live *live)
{
	return &live->source;
}

struct error *live_wait(struct live *live, int fd, int timeout_ms, struct wakeup *wakeup)
{
	TRY(capture_wait(live->capture, fd, timeout_ms, wakeup));
	return refill(live, capture_read, clock_now(capture_clock(live->capture)) - SETTLING_TIME);
}

struct error *live_stop(struct live *live)
{
	return refill(live, capture_stop, UINT64_MAX);
}
