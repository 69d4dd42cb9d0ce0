#include "record/live/live.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/sort.h"
#include "capture/synthesize.h"
#include "record/jit/follower.h"
#include "record/live/map_identity.h"
#include "record/live/moved_memory.h"
#include "recording/sample.h"

/* Nanoseconds in which a record that already has its time may not yet be in its ring. */
#define SETTLING_TIME (5 * NS_PER_MS)

struct queued_record {
	uint64_t time;
	uint64_t offset, size; /* in `records` */
};

struct live {
	struct record_source source;
	struct record_handler handler;
	struct capture *capture;
	struct jit_follower *jit;
	struct text records, spare;
	VEC(struct queued_record) queue; /* in time order */
	size_t next, ready;		 /* of the queue: those before `ready` may be yielded */
};

static struct error *next_record(struct record_source *source, struct record *record)
{
	struct live *live = container_of(source, struct live, source);

	*record = (struct record){ 0 };
	if (live->next < live->ready) {
		const char *data = live->records.data + live->queue.items[live->next++].offset;

		record_identify(source->info, (const uint8_t *)data, record);
	}
	return NULL;
}

/* Adds a build-id to a map. By its inode alone, an overwritten program would keep its old names. */
static struct error *identify_code(const struct live *live, struct record *record,
				   struct text *bytes)
{
	AUTO(file_close) struct file file = { 0 };
	AUTO(text_free) struct text path = { 0 };
	clockid_t clock = capture_clock(live->capture);
	struct mmap_record mmap;

	if (cpu_mode_of(record->misc) != MODE_USER || !record_decode_mmap(record, &mmap) ||
	    !(mmap.protection & PROT_EXEC))
		return NULL;
	if (map_is_of_file(&mmap))
		TRY(map_identify(&mmap, clock, record->time, &file, &path));
	else
		TRY(map_restore_moved_file(&mmap, clock, record->time, &path));
	return mmap2_rewrite(record, &mmap, bytes);
}

static struct error *enqueue(struct record_handler *handler, const struct record *record)
{
	struct live *live = container_of(handler, struct live, handler);
	AUTO(text_free) struct text bytes = { 0 };
	struct record identified = *record;

	if (record->type == RECORD_MMAP2)
		TRY(identify_code(live, &identified, &bytes));

	struct queued_record queued = { record->time, live->records.size, identified.size };

	text_put(&live->records, identified.data, identified.size);
	TRY(text_error(&live->records));
	if (unlikely(record->type != RECORD_SAMPLE))
		TRY(jit_follower_note(live->jit, &identified));
	return vec_push(&live->queue, queued);
}

/* JIT records have no time, and so they sort before the samples that they name. */
static struct error *enqueue_jit_logs(struct live *live)
{
	struct bytes logs;

	TRY(jit_follower_poll(live->jit, false, &logs));
	for (size_t done = 0; done < logs.size;) {
		struct record record = record_at(logs.data + done);

		TRY(enqueue(&live->handler, &record));
		done += record.size;
	}
	return NULL;
}

static struct error *forget_yielded(struct live *live)
{
	struct text kept = live->spare;
	size_t count = 0;

	kept.size = 0;
	for (size_t i = live->next; i < live->queue.count; i++) {
		struct queued_record queued = live->queue.items[i];

		live->queue.items[count++] =
			(struct queued_record){ queued.time, kept.size, queued.size };
		text_put(&kept, live->records.data + queued.offset, queued.size);
	}
	live->spare = live->records;
	live->records = kept;
	live->queue.count = kept.failed ? 0 : count;
	live->next = live->ready = 0;
	return text_error(&kept);
}

/* Adds what `read` hands out, and releases what is no later than `horizon`. */
static struct error *refill(struct live *live,
			    struct error *(*read)(struct capture *, struct record_handler *),
			    uint64_t horizon)
{
	TRY(forget_yielded(live));
	TRY(read(live->capture, &live->handler));
	TRY(enqueue_jit_logs(live));
	TRY(sort_by_key(live->queue.items, live->queue.count, sizeof(struct queued_record)));
	live->ready = count_keys_up_to(live->queue.items, live->queue.count,
				       sizeof(struct queued_record), horizon);
	return NULL;
}

struct error *live_open(const struct capture_options *options, struct live **result)
{
	AUTO(live_closep) struct live *live = TRY_ALLOC(calloc(1, sizeof(*live)));

	TRY(capture_open(options, &live->capture));
	live->source = (struct record_source){ next_record, capture_info(live->capture) };
	live->handler.take = enqueue;
	TRY(jit_follower_create(capture_clock(live->capture), true, options->notifier, &live->jit));
	TRY(refill(live, capture_start, 0));
	*result = TAKE(live);
	return NULL;
}

void live_close(struct live *live)
{
	if (live->capture)
		capture_close(live->capture);
	jit_follower_destroy(live->jit);
	text_free(&live->records);
	text_free(&live->spare);
	vec_free(&live->queue);
	free(live);
}

struct record_source *live_source(struct live *live)
{
	return &live->source;
}

struct error *live_wait(struct live *live, int fd, int timeout_ms, struct capture_wakeup *wakeup)
{
	TRY(capture_wait(live->capture, fd, jit_follower_pause_ms(live->jit, timeout_ms), wakeup));
	return refill(live, capture_read, clock_now(capture_clock(live->capture)) - SETTLING_TIME);
}

struct error *live_stop(struct live *live)
{
	return refill(live, capture_stop, UINT64_MAX);
}
