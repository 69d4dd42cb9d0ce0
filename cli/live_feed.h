/*
 * The running machine as a feed of fading profiles.
 *
 * A session keeps every thread, object and frame that it has seen. So that memory stays flat while
 * processes come and go, one that has grown a little is renewed.
 */
#pragma once

#include "cli/flags/table.h"
#include "cli/tui/feed.h"
#include "record/live/live.h"

/* A zeroed one is closed. */
struct live_feed {
	struct feed feed;
	const struct table_plan *plan;
	uint64_t interval_ms;

	struct live *live;
	struct session *session;
	uint64_t size_limit, rested_ms; /* the session is renewed once both are passed */

	struct profile *interval;	/* being counted, or NULL */
	struct profile *newest, *taken; /* may be the same */
	uint64_t started_ms, due_ms;	/* of this interval */
	uint64_t samples_per_second, lost_before, lost;
	double kernel_percent;
};

/* Two steps, since the plan depends on the events: `live` has them after the first. */
MUST_CHECK struct error *live_feed_open(struct live_feed *feed,
					const struct capture_options *capture);
MUST_CHECK struct error *live_feed_start(struct live_feed *feed,
					 const struct common_options *common,
					 const struct table_plan *plan, uint64_t interval_ms);
/* Suits AUTO(). */
void live_feed_close(struct live_feed *feed);
