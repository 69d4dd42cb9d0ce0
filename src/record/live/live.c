#include "record/live/live.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/pool.h"
#include "capture/event_clock.h"
#include "capture/synthesize.h"
#include "record/jit/follower.h"
#include "record/live/backlog.h"
#include "record/live/map_identity.h"
#include "record/live/moved_memory.h"
#include "recording/losses.h"

enum {
	STAND_IN_WAIT_MS = 100
};

struct live {
	struct record_handler handler;
	struct capture *capture;
	struct jit_follower *jit;
	struct backlog backlog;
	struct loss_log losses;

	/*
	 * Between calls, while the caller reads the source and loads symbols, this task drains the
	 * rings. It then has the capture, the follower, the adding side of the backlog and `error`.
	 */
	struct task stand_in;
	struct pool *pool;
	int recall_fd; /* an eventfd that ends the task */
	struct error *error;
};

/* Adds a build-id to a map. By its inode alone, an overwritten program would keep its old names. */
static struct error *identify_code(const struct live *live, struct record *record,
				   struct text *bytes)
{
	AUTO(file_close) struct file file = { 0 };
	AUTO(text_free) struct text path = { 0 };
	struct event_clock clock = capture_clock(live->capture);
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

	if (unlikely(record->type != RECORD_SAMPLE))
		TRY(jit_follower_note(live->jit, &identified));
	return backlog_add(&live->backlog, &identified);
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

static struct error *drain(struct live *live,
			   struct error *(*read)(struct capture *, struct record_handler *))
{
	TRY(read(live->capture, &live->handler));
	return enqueue_jit_logs(live);
}

static struct error *wait_for_records(struct live *live, int fd, int timeout_ms,
				      struct capture_wakeup *wakeup)
{
	return capture_wait(live->capture, fd, jit_follower_pause_ms(live->jit, timeout_ms),
			    wakeup);
}

/* Once the backlog is full the rings are left to overflow, so that the kernel counts the loss. */
static struct error *drain_until_recalled(struct live *live)
{
	struct capture_wakeup wakeup = { 0 };

	while (!wakeup.fd_is_ready && !wakeup.target_ended && !backlog_is_full(&live->backlog)) {
		TRY(wait_for_records(live, live->recall_fd, STAND_IN_WAIT_MS, &wakeup));
		TRY(drain(live, capture_read));
	}
	return NULL;
}

static void stand_in(struct task *task, unsigned worker UNUSED)
{
	struct live *live = container_of(task, struct live, stand_in);

	live->error = drain_until_recalled(live);
}

static struct error *recall_stand_in(struct live *live)
{
	eventfd_write(live->recall_fd, 1);
	pool_cancel(live->pool, &live->stand_in);
	eventfd_read(live->recall_fd, &(eventfd_t){ 0 });
	return TAKE(live->error);
}

struct error *live_open(const struct capture_options *options, struct live **result)
{
	AUTO(live_closep) struct live *live = TRY_ALLOC(calloc(1, sizeof(*live)));

	live->recall_fd = eventfd(0, EFD_CLOEXEC);
	if (live->recall_fd < 0)
		return error_system(errno, "cannot wait for samples");
	live->handler.take = enqueue;
	live->stand_in.run = stand_in;
	TRY(pool_create(2, &live->pool));
	TRY(capture_open(options, &live->capture));
	backlog_init(&live->backlog, capture_info(live->capture));
	live->backlog.source.losses = &live->losses;
	TRY(jit_follower_create(capture_clock(live->capture), true, options->notifier, &live->jit));
	TRY(drain(live, capture_start));
	TRY(backlog_release(&live->backlog, 0));
	pool_submit(live->pool, &live->stand_in);
	*result = TAKE(live);
	return NULL;
}

void live_close(struct live *live)
{
	if (live->pool)
		error_free(recall_stand_in(live));
	pool_destroy(live->pool);
	if (live->recall_fd >= 0)
		close(live->recall_fd);
	if (live->capture)
		capture_close(live->capture);
	jit_follower_destroy(live->jit);
	backlog_free(&live->backlog);
	loss_log_free(&live->losses);
	free(live);
}

struct record_source *live_source(struct live *live)
{
	return &live->backlog.source;
}

struct error *live_wait(struct live *live, int fd, int timeout_ms, struct capture_wakeup *wakeup)
{
	TRY(recall_stand_in(live));
	TRY(wait_for_records(live, fd, backlog_is_due(&live->backlog) ? 0 : timeout_ms, wakeup));

	uint64_t horizon = event_clock_now(capture_clock(live->capture)) - SETTLING_TIME;

	TRY(drain(live, capture_read));
	TRY(backlog_release(&live->backlog, horizon));
	pool_submit(live->pool, &live->stand_in);
	return NULL;
}

struct error *live_stop(struct live *live)
{
	TRY(recall_stand_in(live));
	TRY(drain(live, capture_stop));
	return backlog_release(&live->backlog, UINT64_MAX);
}
