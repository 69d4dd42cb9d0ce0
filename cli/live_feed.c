#include "cli/live_feed.h"

#include "base/clock.h"
#include "profile/rewrite.h"

enum {
	LONGEST_WAIT_MS = 100,
};

/* Rough sizes in bytes, and how far a session may grow past twice that of its first interval. */
#define THREAD_NAME_SIZE 256
#define FRAME_SIZE 256
#define OBJECT_SIZE (64 * KIB)
#define GROWTH_ALLOWED (32 * MIB)

static struct error *next_counted(struct record_source *source, struct record *record)
{
	struct live_feed *feed = container_of(source, struct live_feed, source);
	struct record_source *live = live_source(feed->live);

	TRY(live->next(live, record));
	feed->thread_names +=
		record->data && (record->type == RECORD_FORK || record->type == RECORD_COMM);
	return NULL;
}

static uint64_t session_size(const struct live_feed *feed)
{
	return feed->thread_names * THREAD_NAME_SIZE +
	       session_frame_count(feed->session) * FRAME_SIZE +
	       session_catalog(feed->session)->objects.count * OBJECT_SIZE;
}

static struct error *open_live(struct live_feed *feed)
{
	TRY(live_open(&feed->capture, &feed->live));
	feed->source = (struct record_source){ next_counted, live_source(feed->live)->info };
	return NULL;
}

/* The first profile holds next to nothing, but takes in the threads and maps that exist. */
static struct error *start_session(struct live_feed *feed)
{
	struct session_options options =
		common_session_options(&feed->plan->common, feed->plan->resolve);

	TRY(session_create(&feed->source, &options, &feed->session));
	feed->started_ms = clock_now_ms(CLOCK_MONOTONIC);
	feed->due_ms = feed->started_ms + MIN(feed->interval_ms, 1000);
	return table_plan_collect(feed->plan, feed->session, NULL, &feed->newest);
}

static void drop_taken(struct live_feed *feed)
{
	if (feed->taken != feed->newest)
		profile_destroyp(&feed->taken);
	feed->taken = NULL;
}

void live_feed_close(struct live_feed *feed)
{
	drop_taken(feed);
	if (feed->newest)
		profile_destroy(TAKE(feed->newest));
	if (feed->session)
		session_destroy(TAKE(feed->session));
	if (feed->live)
		live_close(TAKE(feed->live));
	feed->thread_names = feed->size_limit = feed->lost_before = 0;
}

static void take_stock(struct live_feed *feed, const struct profile *interval)
{
	uint64_t now = clock_now_ms(CLOCK_MONOTONIC), samples = 0, in_kernel = 0;
	uint64_t lost = session_totals(feed->session).lost_records;

	vec_for_each(row, &interval->rows) {
		samples += (*row)->weight.samples;
		in_kernel +=
			mode_is_kernel((*row)->leaf->function->mode) ? (*row)->weight.samples : 0;
	}
	feed->samples_per_second = samples * 1000 / MAX(now - feed->started_ms, 1);
	feed->kernel_percent = percent_of(in_kernel, samples);
	feed->lost = lost - feed->lost_before;
	feed->lost_before = lost;
	feed->started_ms = now;
	feed->due_ms = now + feed->interval_ms;
	if (!feed->size_limit)
		feed->size_limit = 2 * session_size(feed) + GROWTH_ALLOWED;
}

static struct error *end_interval(struct live_feed *feed)
{
	AUTO(profile_destroyp) struct profile *profile = NULL;

	TRY(table_plan_collect(feed->plan, feed->session, NULL, &profile));
	take_stock(feed, profile);
	if (!feed->feed.forgets)
		TRY(profile_add_faded(profile, feed->newest));
	if (feed->newest != feed->taken)
		profile_destroy(feed->newest);
	feed->newest = TAKE(profile);
	feed->feed.has_news = true;
	return NULL;
}

static struct error *wait_a_moment(struct feed *base, int fd)
{
	struct live_feed *feed = container_of(base, struct live_feed, feed);
	uint64_t now = clock_now_ms(CLOCK_MONOTONIC), left = feed->due_ms - MIN(now, feed->due_ms);
	struct wakeup wakeup;

	TRY(live_wait(feed->live, fd, (int)MIN(left, LONGEST_WAIT_MS), &wakeup));
	if (wakeup.target_ended) {
		base->has_ended = true;
		TRY(live_stop(feed->live));
	}
	return base->has_ended || clock_now_ms(CLOCK_MONOTONIC) >= feed->due_ms ? end_interval(feed)
										: NULL;
}

/* The viewer gets no profile of the new session until that has an interval to show. */
static struct error *restart(struct live_feed *feed)
{
	live_feed_close(feed);
	feed->capture.notifier = NULL;
	TRY(open_live(feed));
	TRY(start_session(feed));
	feed->due_ms = MIN(feed->due_ms, feed->started_ms + 2 * LONGEST_WAIT_MS);
	for (feed->feed.has_news = false; !feed->feed.has_news;)
		TRY(wait_a_moment(&feed->feed, -1));
	return NULL;
}

static struct error *take(struct feed *base, bool may_restart, const struct profile **profile)
{
	struct live_feed *feed = container_of(base, struct live_feed, feed);

	if (may_restart && !base->has_ended && feed->size_limit &&
	    session_size(feed) > feed->size_limit) {
		notify(session_options(feed->session)->notifier, NOTICE_DETAIL,
		       "starting afresh, to forget the processes that have gone");
		TRY(restart(feed));
	}
	drop_taken(feed);
	*profile = feed->taken = feed->newest;
	base->has_news = false;
	return NULL;
}

static void describe(const struct feed *base, struct text *out)
{
	const struct live_feed *feed = container_of(base, const struct live_feed, feed);

	if (base->has_ended) {
		text_puts(out, "the target has exited");
		return;
	}
	text_put_unsigned(out, feed->samples_per_second, 0);
	text_printf(out, " samples/s, %.1f%% kernel", feed->kernel_percent);
	if (feed->lost)
		text_printf(out, ", %llu lost", (unsigned long long)feed->lost);
	if (base->forgets)
		text_puts(out, ", last interval only");
}

struct error *live_feed_open(struct live_feed *feed, const struct capture_options *capture)
{
	*feed = (struct live_feed){ { wait_a_moment, take, describe }, *capture };
	return open_live(feed);
}

struct error *live_feed_start(struct live_feed *feed, const struct table_plan *plan,
			      uint64_t interval_ms)
{
	feed->plan = plan;
	feed->interval_ms = interval_ms;
	return start_session(feed);
}
