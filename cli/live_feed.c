#include "cli/live_feed.h"

#include <assert.h>
#include <malloc.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/scan.h"
#include "capture/settings.h"
#include "profile/rewrite.h"
#include "record/live/renewal.h"

enum {
	FEED_LONGEST_WAIT_MS = 100,
	RENEWAL_REST = 20, /* the pause after a renewal, as a multiple of its CPU time */
};

/* A session is renewed when memory has grown by an eighth and this much since it settled. */
#define GROWTH_ALLOWED (2 * MIB)

/* Measured, since the tables of one program can outweigh those of a thousand others. */
static uint64_t resident_size(void)
{
	struct kernel_setting sizes;
	uint64_t pages = 0;

	if (kernel_setting_read(&sizes, NULL, "/proc/self/statm")) {
		struct slice rest = slice_of(sizes.text), total;

		scan_word(&rest, &total);
		scan_decimal(&rest, &pages);
	}
	return pages * (uint64_t)sysconf(_SC_PAGESIZE);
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
	profile_destroyp(&feed->newest);
	profile_destroyp(&feed->interval);
	session_destroyp(&feed->session);
	live_closep(&feed->live);
}

static void take_stock(struct live_feed *feed, const struct profile *interval)
{
	uint64_t now = clock_now_ms(CLOCK_MONOTONIC), samples = 0, in_kernel = 0;
	uint64_t lost = session_totals(feed->session).lost_records;

	vec_for_each(row, &interval->rows) {
		samples += row->weight.samples;
		in_kernel +=
			mode_is_kernel(row->stack->leaf->function->mode) ? row->weight.samples : 0;
	}
	feed->samples_per_second = samples * 1000 / MAX(now - feed->started_ms, 1);
	feed->kernel_percent = percent_of(in_kernel, samples);
	feed->lost = lost - feed->lost_before;
	feed->lost_before = lost;
	feed->started_ms = now;
	feed->due_ms = now + feed->interval_ms;
	if (!feed->size_limit)
		feed->size_limit = resident_size() / 8 * 9 + GROWTH_ALLOWED;
}

static struct error *end_interval(struct live_feed *feed)
{
	AUTO(profile_destroyp) struct profile *profile = TAKE(feed->interval);

	TRY(table_plan_finish(feed->plan, profile));
	take_stock(feed, profile);
	if (!feed->feed.forgets)
		TRY(profile_add_faded(profile, feed->newest));
	if (feed->newest != feed->taken)
		profile_destroy(feed->newest);
	feed->newest = TAKE(profile);
	feed->feed.has_news = true;
	return NULL;
}

static struct error *wait_a_moment(struct profile_feed *base, int fd)
{
	struct live_feed *feed = container_of(base, struct live_feed, feed);
	uint64_t now = clock_now_ms(CLOCK_MONOTONIC), left = feed->due_ms - MIN(now, feed->due_ms);
	struct capture_wakeup wakeup;

	assert(pthread_equal(feed->owner, pthread_self()));
	TRY(live_wait(feed->live, fd, (int)MIN(left, FEED_LONGEST_WAIT_MS), &wakeup));
	if (wakeup.target_ended) {
		base->has_ended = true;
		TRY(live_stop(feed->live));
	}
	if (!feed->interval)
		TRY(profile_create(feed->session, &feed->plan->profile, &feed->interval));
	/* At once, while the sampled programs are still there, and so that no records pile up. */
	TRY(profile_count(feed->interval));
	if (base->has_ended || clock_now_ms(CLOCK_MONOTONIC) >= feed->due_ms)
		return end_interval(feed);
	return NULL;
}

static bool renewal_is_due(const struct live_feed *feed)
{
	/* Only the newest profile is carried over, so no later interval may have begun. */
	return !feed->feed.has_ended && !feed->interval && feed->size_limit &&
	       clock_now_ms(CLOCK_MONOTONIC) >= feed->rested_ms &&
	       resident_size() > feed->size_limit;
}

static struct error *renew(struct live_feed *feed)
{
	uint64_t began = clock_now_ms(CLOCK_PROCESS_CPUTIME_ID);

	/* The old session ends here, so no profile but the newest may still point into it. */
	assert(!feed->taken && !feed->interval);
	notify(session_options(feed->session)->notifier, NOTICE_DETAIL,
	       "forgetting the processes that have gone");
	TRY(session_renew(&feed->session, live_source(feed->live), feed->newest));
	malloc_trim(0);
	feed->size_limit = feed->lost_before = 0;
	feed->rested_ms = clock_now_ms(CLOCK_MONOTONIC) +
			  RENEWAL_REST * (clock_now_ms(CLOCK_PROCESS_CPUTIME_ID) - began);
	return NULL;
}

static struct error *take(struct profile_feed *base, bool may_renew, const struct profile **profile)
{
	struct live_feed *feed = container_of(base, struct live_feed, feed);

	assert(pthread_equal(feed->owner, pthread_self()));
	drop_taken(feed);
	if (may_renew && renewal_is_due(feed))
		TRY(renew(feed));
	*profile = feed->taken = feed->newest;
	base->has_news = false;
	return NULL;
}

static void describe(const struct profile_feed *base, struct text *out)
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
	/* Left to adjust this, malloc would keep the large blocks of every earlier session. */
	mallopt(M_MMAP_THRESHOLD, 128 * KIB);
	*feed = (struct live_feed){ { wait_a_moment, take, describe }, .owner = pthread_self() };
	return live_open(capture, &feed->live);
}

struct error *live_feed_start(struct live_feed *feed, const struct common_options *common,
			      const struct table_plan *plan, uint64_t interval_ms)
{
	struct session_options options = table_session_options(common, plan);

	TRY(session_create(live_source(feed->live), &options, &feed->session));
	feed->plan = plan;
	feed->interval_ms = interval_ms;
	feed->started_ms = clock_now_ms(CLOCK_MONOTONIC);
	feed->due_ms = feed->started_ms + MIN(interval_ms, 1000);
	/* The first profile is empty, but takes in the threads and maps that exist. */
	return table_plan_collect(plan, feed->session, &feed->newest);
}
