#include "cli/live_feed.h"

#include <malloc.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/settings.h"
#include "profile/rewrite.h"

enum {
	LONGEST_WAIT_MS = 100,
};

/* How far memory may grow past twice its size after the first interval of a session. */
#define GROWTH_ALLOWED (32 * MIB)

/* Measured, since the tables of one program can outweigh those of a thousand others. */
static uint64_t resident_size(void)
{
	struct setting sizes;
	uint64_t pages = 0;

	if (setting_read(&sizes, NULL, "/proc/self/statm")) {
		struct slice rest = slice_of(sizes.text), total;

		scan_word(&rest, &total);
		scan_decimal(&rest, &pages);
	}
	return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

/* The first profile holds next to nothing, but takes in the threads and maps that exist. */
static struct error *start_session(struct live_feed *feed)
{
	struct session_options options =
		common_session_options(&feed->plan->common, feed->plan->resolve);

	TRY(session_create(live_source(feed->live), &options, &feed->session));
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
	feed->size_limit = feed->lost_before = 0;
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
		feed->size_limit = 2 * resident_size() + GROWTH_ALLOWED;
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
	malloc_trim(0);
	feed->capture.notifier = NULL;
	TRY(live_open(&feed->capture, &feed->live));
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
	    resident_size() > feed->size_limit) {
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
	return live_open(&feed->capture, &feed->live);
}

struct error *live_feed_start(struct live_feed *feed, const struct table_plan *plan,
			      uint64_t interval_ms)
{
	feed->plan = plan;
	feed->interval_ms = interval_ms;
	return start_session(feed);
}
