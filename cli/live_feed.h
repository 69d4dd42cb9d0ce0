/*
 * The running machine as a feed of fading profiles, for top.
 *
 * A session keeps every thread, object and frame that it has seen. So that memory stays flat while
 * processes come and go, a session that has grown a little is replaced by a new one.
 *
 * Only the thread that opened a feed may call it. Workers run only within those calls, so the
 * viewer may read the profile that it has taken without a lock.
 */
#pragma once

#include "cli/flags/table.h"
#include "cli/tui/feed.h"
#include "record/live/live.h"

/* A zeroed feed is closed. */
struct live_feed {
	struct profile_feed feed;
	const struct table_plan *plan;
	uint64_t interval_ms;
	pthread_t owner;

	struct live *live;
	struct session *session;
	uint64_t size_limit, rested_ms; /* the session is renewed once both are passed */

	struct profile *interval;	/* being counted, or NULL */
	struct profile *newest, *taken; /* may be the same profile; the viewer reads `taken` */
	uint64_t started_ms, due_ms;	/* of this interval */
	uint64_t samples_per_second, lost_before, lost;
	double kernel_percent;
};

/*
 * Opening and starting are two steps, because the plan depends on the events, which `live` has
 * after the first. The plan must outlive the feed. Close the feed even after a failure.
 */
MUST_CHECK struct error *live_feed_open(struct live_feed *feed,
					const struct capture_options *capture);
MUST_CHECK struct error *live_feed_start(struct live_feed *feed,
					 const struct common_options *common,
					 const struct table_plan *plan, uint64_t interval_ms);
void live_feed_close(struct live_feed *feed);
